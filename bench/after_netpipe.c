/* Preloaded into NetPIPE, this runs the probe of `tlog bench network` in the same processes, right
 * after it. A virtual machine's cores move between two jobs, and with them a message's time.
 * bench/probes.py builds the probe's sources with their main, start and end renamed. */
#include <mpi.h>
#include <stdlib.h>

int probe_main(int argc, char **argv);
int probe_init(int *argc, char ***argv, int wanted, int *provided);

int probe_init(int *argc, char ***argv, int wanted, int *provided)
{
    (void)argc, (void)argv, (void)wanted;
    return MPI_Query_thread(provided);
}

int MPI_Finalize(void)
{
    char *arguments[] = {"probe", getenv("PROBE_1"), getenv("PROBE_2"), getenv("PROBE_3"), NULL};
    return probe_main(4, arguments);
}
