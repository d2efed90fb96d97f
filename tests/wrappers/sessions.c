/* Never calls MPI_Init. With the argument "long", rank 1 makes many calls. */
#include <mpi.h>
#include <string.h>

int main(int argc, char **argv)
{
    int calls = argc > 1 && strcmp(argv[1], "long") == 0 ? 500000 : 0;
#if defined(MPI_SESSION_NULL)
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    int rank, value = 0;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Comm_rank(comm, &rank);
    MPI_Sendrecv_replace(&value, 1, MPI_INT, 1 - rank, 0, 1 - rank, 0, comm, MPI_STATUS_IGNORE);
    for (int call = 0; rank == 1 && call < calls; call++)
        MPI_Send(&value, 1, MPI_INT, MPI_PROC_NULL, 0, comm);
    MPI_Barrier(comm);
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    MPI_Session_finalize(&session);
#endif
    (void)calls;
    return 0;
}
