/* The definitions in one raw log, as far as exchanges need them. */
#ifndef TLOG_REFERENCE_LOGS_H
#define TLOG_REFERENCE_LOGS_H

#include "reference_runs/patterns.h"

#define TLOG_KEPT_COMMS 16384

enum tlog_function_trait {
    TLOG_TRAIT_SYNCHRONOUS = TLOG_MODE_SYNCHRONOUS,
    TLOG_TRAIT_UNSUPPORTED = TLOG_MODE_UNSUPPORTED,
    TLOG_TRAIT_COMPLETES = 16, /* a wait or a test */
    TLOG_TRAIT_PROBES = 32,
};

struct tlog_log_definitions {
    struct tlog_slot {
        struct tlog_shape shape;
        /* Made from the shape when they are first needed. */
        bool is_resolved;
        uint8_t count;
        struct tlog_transfer transfers[2];
        struct tlog_pattern *blocking;
    } slots[TLOG_SHAPE_SLOTS];
    uint8_t traits[TLOG_FUNCTION_SLOTS];
    struct tlog_kept_comm {
        uint32_t index;
        bool is_inter;
        const struct tlog_group *peers;
    } comms[TLOG_KEPT_COMMS]; /* a later one takes an earlier one's place */
};

/* As in layout.h, which needs MPI. */
uint32_t tlog_layout_of_half(uint32_t layout, bool is_send);

void tlog_log_define(struct tlog_log_definitions *definitions, struct tlog_patterns *patterns,
                     const struct tlog_record *record);
void tlog_log_resolve(const struct tlog_log_definitions *definitions, struct tlog_slot *slot);

/* Reads this rank's logs until they end or the time is up. NULL without memory. */
struct tlog_patterns *tlog_find_patterns(uint64_t deadline);

#endif
