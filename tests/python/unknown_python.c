/* Passes for the version of Python that its argument names, but has none of its data. */
#include <mpi.h>

static const char *version;

const char *Py_GetVersion(void)
{
    return version;
}

int _PyEval_EvalFrameDefault(void) /* NOLINT(bugprone-reserved-identifier) */
{
    return MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    version = argv[argc - 1];
    MPI_Init(&argc, &argv);
    _PyEval_EvalFrameDefault();
    return MPI_Finalize();
}
