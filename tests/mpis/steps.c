/* Twenty barriers and a message. With an argument, a session outlives MPI_Finalize. */
#include <mpi.h>

enum { STEPS = 20 };

int main(int argc, char **argv)
{
    int rank, token = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#ifdef MPI_SESSION_NULL
    MPI_Session session = MPI_SESSION_NULL;
    MPI_Comm comm = MPI_COMM_NULL;
    if (argc > 1) {
        MPI_Group group;
        MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
        MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
        MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
        MPI_Group_free(&group);
    }
#endif
    for (int step = 0; step < STEPS; step++)
        MPI_Barrier(MPI_COMM_WORLD);
    MPI_Sendrecv_replace(&token, 1, MPI_INT, 1 - rank, 0, 1 - rank, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
    MPI_Finalize();
#ifdef MPI_SESSION_NULL
    if (argc > 1) {
        MPI_Bcast(&token, 1, MPI_INT, 0, comm);
        MPI_Comm_free(&comm);
        MPI_Session_finalize(&session);
    }
#endif
    return 0;
}
