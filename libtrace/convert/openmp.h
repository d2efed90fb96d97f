/* Writes the steps of OpenMP's threads as Score-P does: a fork, a team with its region, a join. */
#ifndef TLOG_CONVERT_OPENMP_H
#define TLOG_CONVERT_OPENMP_H

#include "libtrace/convert/table.h"
#include "libtrace/format/records.h"

struct definitions;
struct location;
struct process;

/* A shape of a construct, with its numbers turned into definitions. */
struct construct {
    uint32_t region;
    uint32_t site;         /* may be NO_ID */
    uint32_t team;         /* these two only for a team */
    uint32_t last_barrier; /* its region */
    uint8_t kind;
};

struct open_construct {
    struct construct construct;
    uint8_t step; /* that began it */
    bool is_entered;
};

struct openmp_thread {
    uint32_t depth;
    bool is_worker;     /* its outermost team was forked by another thread */
    int64_t last_step;  /* the time */
    int64_t held_start; /* of the tracer's own work, after a step that may have been the last */
    int64_t held_end;
    uint32_t held_region; /* plus 1; 0: there is none */
    struct open_construct open[TLOG_OPENMP_NESTING];
};

/* Returns its region. */
uint32_t define_construct(struct definitions *definitions, uint8_t kind, uint32_t site);

/* Returns false if the record is damaged. */
bool openmp_step(struct location *location, const struct tlog_record *record);
/* Returns whether it will write the tracer's own work itself, later. */
bool openmp_holds_work(struct location *location, int64_t start, int64_t end, uint32_t region);
/* At the end of a log, with nothing held back and no call open. */
void openmp_finish(struct location *location, int64_t time);

/* Once all threads are translated, gives each team's definition its members. */
void openmp_define_teams(struct process *process);

#endif
