#include "reference_runs/hosts.h"

#include <string.h>

/* With more, a repetition measures the scheduler, and setting one up can outlast the time limit. */
enum { MOST_RANKS_A_CORE = 4 };
enum { CORES = 64 * TLOG_CORE_WORDS, MOST_TRIES = 16 };

struct host {
    uint64_t key;
    uint64_t cores[TLOG_CORE_WORDS];
    uint32_t ranks;
    uint32_t threads;
};

/* A core goes to the rank that asked for it in the earliest attempt, and among those to the
 * lowest. */
struct core_request {
    uint64_t key;
    uint64_t order;
};

static void combine_hosts(void *total, const void *record)
{
    struct host *sum = total;
    const struct host *host = record;
    for (int word = 0; word < TLOG_CORE_WORDS; word++)
        sum->cores[word] |= host->cores[word];
    sum->ranks += host->ranks;
    sum->threads += host->threads;
}

static void combine_requests(void *total, const void *record)
{
    struct core_request *first = total;
    const struct core_request *request = record;
    if (request->order < first->order)
        *first = *request;
}

static const struct tlog_record_type host_type = {sizeof(struct host), combine_hosts};
static const struct tlog_record_type request_type = {sizeof(struct core_request), combine_requests};

static bool has_core(const uint64_t *cores, int core)
{
    return core >= 0 && core < CORES && cores[core / 64] >> (core % 64) & 1;
}

/* -1 if the rank may use none that is free. */
static int choose_free_core(const uint64_t *allowed, const uint64_t *taken, uint64_t random)
{
    int16_t free_cores[CORES];
    uint64_t count = 0;
    for (int core = 0; core < CORES; core++)
        if (has_core(allowed, core) && !has_core(taken, core))
            free_cores[count++] = (int16_t)core;
    return count ? free_cores[random % count] : -1;
}

/* Pins ranks to cores. Unbound ranks that wake each other tend to land on one core, and would then
 * measure a reference many times too high. Each keeps its present core, unless another is on it. */
static void spread(const struct tlog_network *network, struct tlog_placement *own, bool asks)
{
    enum { ALL_PLACED, ASKS_AGAIN, FAILED };
    uint64_t order = (uint64_t)network->rank;
    bool succeeded = true;
    for (uint64_t try = 1;; try++) {
        struct core_request request = {tlog_mix(own->host, (uint64_t)own->core), order};
        succeeded &= tlog_reduce_by_key(network, &request_type, &request, own->core >= 0);
        if (request.order != order)
            own->core = -1;
        asks &= own->core < 0;
        int state = network->max(succeeded ? asks : FAILED);
        if (state == FAILED)
            own->core = -1;
        if (state != ASKS_AGAIN || try == MOST_TRIES)
            return;

        struct host taken = {.key = own->host};
        if (own->core >= 0)
            taken.cores[own->core / 64] = UINT64_C(1) << (own->core % 64);
        succeeded = tlog_reduce_by_key(network, &host_type, &taken, 1);
        if (asks) {
            order = try << 32 | (uint64_t)network->rank;
            own->core = choose_free_core(own->cores, taken.cores, tlog_mix(0, order));
            asks = own->core >= 0;
        }
    }
}

enum tlog_reference_outcome tlog_place_ranks(const struct tlog_network *network,
                                             struct tlog_placement *placement)
{
    enum { ALL_SHARE_CORES, HAS_A_CORE_EACH, CROWDED, FAILED };
    struct host host = {.key = placement->host, .ranks = 1, .threads = placement->threads};
    memcpy(host.cores, placement->cores, sizeof host.cores);
    bool succeeded = tlog_reduce_by_key(network, &host_type, &host, 1);
    uint32_t cores = 0;
    for (int word = 0; word < TLOG_CORE_WORDS; word++)
        cores += (uint32_t)__builtin_popcountll(host.cores[word]);
    placement->host_ranks = host.ranks;
    placement->shares_cores = host.threads > cores;
    bool has_a_core_each = host.ranks <= cores;
    if (!has_a_core_each || !has_core(placement->cores, placement->core))
        placement->core = -1;

    int state = network->max(!succeeded                               ? FAILED
                             : host.ranks > MOST_RANKS_A_CORE * cores ? CROWDED
                                                                      : has_a_core_each);
    if (state >= CROWDED)
        return state == CROWDED ? TLOG_REFERENCE_CROWDED : TLOG_REFERENCE_NO_MEMORY;
    if (state == HAS_A_CORE_EACH)
        spread(network, placement, has_a_core_each);
    return TLOG_REFERENCE_MEASURED;
}
