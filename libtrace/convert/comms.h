/* The communicators, windows and files of one rank. */
#ifndef TLOG_CONVERT_COMMS_H
#define TLOG_CONVERT_COMMS_H

#include "libtrace/convert/definitions.h"

struct comm {
    uint32_t id;
    uint32_t kind;
    uint32_t handle;      /* the id of its window or file */
    uint32_t first_peer;  /* where the group that peers count in starts among all members */
    uint32_t peers;       /* that group's size */
    uint32_t self;        /* among all members */
    uint32_t neighbors;   /* a string, or NO_ID until a neighbourhood collective needs it */
    char *neighbors_text; /* from malloc */

    /* In a window: for each target, the matching id of the transfers under way, or 0. */
    uint64_t *transfers;
    uint32_t busy_targets;
};

struct comms {
    struct definitions *definitions;
    uint32_t world_size;
    struct table by_index; /* each owns its struct comm */
};

/* These take a definition's payload, and return false if it is damaged. */
bool comms_define(struct comms *comms, struct cursor payload);
bool comms_rename(struct comms *comms, struct cursor payload);

/* NULL if it is unknown or reaches outside the job. */
struct comm *comms_find(const struct comms *comms, uint32_t index);
uint32_t comms_neighbors(struct comms *comms, struct comm *comm);
void comms_free(struct comms *comms);

#endif
