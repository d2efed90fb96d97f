/* What the probes share. `tlog bench` launches them, and reads the lines of rank 0 that begin with
 * PROBE_TAG: a key, and words. Both are built together, so these lines are no public format. */
#pragma once

#include "probes/cores.h"

#include <stdbool.h>

struct job {
    int rank;
    int ranks;
    int partner; /* of rank 0: on another host if there is one */
    struct cores cores;
};

extern struct job job;

/* The probes, as probes/start.c finds them. */
__attribute__((visibility("default"))) int probe_network(int argc, char **argv);
__attribute__((visibility("default"))) int probe_overlap(int argc, char **argv);

/* Starts MPI and describes the job. Returns whether threads may run beside MPI. */
bool start_probe(int *argc, char ***argv, int thread_level, int least_arguments);
int finish_probe(void);

__attribute__((format(printf, 1, 2))) void say(const char *format, ...);
void say_samples(const char *key, const double *samples, int count);

/* Collective. Whether every host has the memory for this many bytes in each of its ranks. */
bool fits_memory(double bytes);
/* Zeroed, with every page in place. Ends the job if there is no memory. */
void *allocate(size_t count, size_t size);

/* Seconds. Unlike MPI_Wtime, it serves every thread and leaves nothing in a trace. */
double now(void);
