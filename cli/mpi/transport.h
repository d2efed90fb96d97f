/* What `tlog report --mpi` needs of MPI. A module for each ABI defines it, so that tlog itself is
 * linked to none. An error in MPI ends the job. */
#ifndef TLOG_CLI_MPI_TRANSPORT_H
#define TLOG_CLI_MPI_TRANSPORT_H

#define TLOG_TRANSPORT_MODULE "analysis"
#define TLOG_TRANSPORT_SYMBOL "tlog_transport"

struct tlog_transport {
    /* Gives this process's rank, the number of processes, and how many share its host. */
    void (*start)(int *rank, int *size, int *on_host);
    /* Returns at once, with a copy of the data on its way. 0 if there is no memory for that. */
    int (*send)(int to, int tag, const void *data, int size);
    void (*wait_for_sends)(void);
    /* Waits for a message from `*from`, or from anyone if that is negative. Sets `*from`, and
     * returns the size. */
    int (*probe)(int *from, int tag);
    void (*receive)(int from, int tag, void *data, int size);
    void (*finish)(void);
    void (*abort)(int status);
};

#endif
