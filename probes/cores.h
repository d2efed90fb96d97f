/* How many cores the ranks of a job have. The probes and the threaded examples refuse to time more
 * threads than that. Include this first. */
#pragma once

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <mpi.h>
#include <omp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

struct cores {
    int own;        /* that this rank may run on */
    int host;       /* that the ranks of this host may run on between them */
    int host_ranks; /* ranks on this host */
    int each_rank;  /* what every rank of the job can have to itself; 0 if some must share one */
};

/* With OMP_PROC_BIND the runtime has already confined this thread, and its places name the rest. */
static inline void allowed_cores(cpu_set_t *allowed)
{
    if (sched_getaffinity(0, sizeof *allowed, allowed) != 0) {
        CPU_ZERO(allowed);
        for (int core = 0; core < omp_get_num_procs(); core++)
            CPU_SET(core, allowed);
    }
    for (int place = 0; place < omp_get_num_places(); place++) {
        int ids[CPU_SETSIZE];
        const int count = omp_get_place_num_procs(place);
        if (count > CPU_SETSIZE)
            continue;
        omp_get_place_proc_ids(place, ids);
        for (int i = 0; i < count; i++)
            CPU_SET(ids[i], allowed);
    }
}

/* A container may see every core and be allowed the time of a few. */
static inline int within_quota(int cores)
{
    char line[64] = "", *rest;
    FILE *file = fopen("/sys/fs/cgroup/cpu.max", "r");
    if (!file)
        return cores;
    const double quota = strtod(fgets(line, sizeof line, file) ? line : "", &rest);
    const double period = strtod(rest, NULL);
    fclose(file);
    if (quota <= 0 || period <= 0 || quota / period >= cores)
        return cores;
    return quota < period ? 1 : (int)(quota / period);
}

/* Collective over MPI_COMM_WORLD. */
static inline struct cores count_cores(void)
{
    struct cores cores;
    cpu_set_t allowed;
    MPI_Comm host;
    allowed_cores(&allowed);
    cores.own = CPU_COUNT(&allowed);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_size(host, &cores.host_ranks);
    MPI_Allreduce(MPI_IN_PLACE, &allowed, sizeof allowed, MPI_BYTE, MPI_BOR, host);
    MPI_Comm_free(&host);
    cores.host = within_quota(CPU_COUNT(&allowed));
    const int share = cores.host / cores.host_ranks;
    cores.each_rank = share < cores.own ? share : cores.own;
    MPI_Allreduce(MPI_IN_PLACE, &cores.each_rank, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    return cores;
}
