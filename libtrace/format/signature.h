/* Which operations form an exchange, and the hash that identifies it. The tracer applies these
 * rules to its raw logs and the analysis to the archive, so a change here needs a new
 * TLOG_REFERENCES_VERSION. */
#ifndef TLOG_FORMAT_SIGNATURE_H
#define TLOG_FORMAT_SIGNATURE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Completion calls that follow each other within this time end one exchange, if the last request
 * of one and the first of the next are both messages, or both the same kind of collective. */
#define TLOG_SAME_EXCHANGE_NS 5000
/* Only the latest blocking sends may answer a receive. */
#define TLOG_RECENT_SENDS 64
/* Stands for the OTF2_CollectiveOp of any neighbourhood collective. */
#define TLOG_NEIGHBORHOOD 255

static inline uint64_t tlog_mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15) + 1;
    hash = (hash ^ (hash >> 32)) * UINT64_C(0xd6e8feb86659fd93);
    return hash ^ (hash >> 29);
}

static inline uint64_t tlog_mix_bytes(uint64_t hash, const void *data, size_t size)
{
    for (size_t i = 0; i < size; i++)
        hash = tlog_mix(hash, ((const unsigned char *)data)[i]);
    return hash;
}

static inline uint64_t tlog_pair(int32_t high, int32_t low)
{
    return (uint64_t)(uint32_t)high << 32 | (uint32_t)low;
}

/* An exchange's signature is the sum of its operations' terms, blocking or not. Ranks are those of
 * MPI_COMM_WORLD. */
static inline uint64_t tlog_message_term(bool is_send, int32_t peer, uint64_t bytes)
{
    return tlog_mix(tlog_mix(1, tlog_pair(is_send, peer)), bytes);
}

/* An intercommunicator's group is 0. */
static inline uint64_t tlog_group_term(uint32_t size, int32_t first, int32_t last)
{
    return tlog_mix(tlog_mix(2, size), tlog_pair(first, last));
}

/* `operation` is an OTF2_CollectiveOp. `root` is -1 without one, and in an intercommunicator. */
static inline uint64_t tlog_collective_term(int32_t operation, uint64_t group, int32_t root,
                                            uint64_t sent, uint64_t received)
{
    return tlog_mix(tlog_mix(tlog_mix(group, tlog_pair(operation, root)), sent), received);
}

struct tlog_envelope {
    uint64_t order; /* grows with the time of the starting call */
    uint64_t bytes;
    uint32_t comm;
    int32_t peer;
    int32_t tag;
};

/* An exchange with more receives than sends takes blocking sends, the earliest first, until the
 * numbers are equal: in round 0 those with the tag of a receive, in round 1 its peer or size. */
#define TLOG_ANSWER_ROUNDS 2
static inline bool tlog_answers(const struct tlog_envelope *send,
                                const struct tlog_envelope *receive, int round)
{
    if (send->comm != receive->comm || send->order <= receive->order)
        return false;
    return round == 0 ? send->tag == receive->tag
                      : send->peer == receive->peer || send->bytes == receive->bytes;
}

#endif
