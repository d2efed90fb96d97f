// MPI that ends in a static destructor, an error handler that throws, and a thread that unwinds.
#include <cstdio>
#include <mpi.h>
#include <pthread.h>
#include <stdexcept>

namespace
{

struct Environment {
    Environment() { MPI_Init(nullptr, nullptr); }
    ~Environment() { MPI_Finalize(); }
} environment;

struct Witness {
    ~Witness() { std::puts("unwound"); }
};

void throwError(MPI_Comm *, int *, ...)
{
    throw std::runtime_error("MPI failed");
}

void *exitEarly(void *)
{
    Witness witness;
    pthread_exit(nullptr);
}

} // namespace

int main()
{
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(throwError, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    try {
        MPI_Send(nullptr, 0, MPI_INT, 99, 0, MPI_COMM_WORLD);
    } catch (const std::runtime_error &) {
        std::puts("caught");
    }
    MPI_Barrier(MPI_COMM_WORLD); // @barrier
    pthread_t thread;
    pthread_create(&thread, nullptr, exitEarly, nullptr);
    pthread_join(thread, nullptr);
}
