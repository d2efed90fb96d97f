! The same calls through each of MPI's Fortran bindings.
#if defined(F08)
#define HANDLE(kind) type(kind)
#else
#define HANDLE(kind) integer
#endif

subroutine exchange() bind(c, name="exchange")
#if defined(F08)
    use mpi_f08
#elif defined(MODULE)
    use mpi
#endif
    implicit none
#if !defined(F08) && !defined(MODULE)
    include 'mpif.h'
#endif
    HANDLE(MPI_Request) :: requests(2)
    HANDLE(MPI_Comm) :: comm
    integer :: rank, error, sent(3), received(3)

    call MPI_Comm_dup(MPI_COMM_WORLD, comm, error)
    call MPI_Comm_rank(comm, rank, error)
    sent = rank + 1
    call MPI_Irecv(received, 3, MPI_INTEGER, 1 - rank, 5, comm, requests(1), error)
    call MPI_Isend(sent, 3, MPI_INTEGER, 1 - rank, 5, comm, requests(2), error) ! @isend
    call MPI_Wait(requests(2), MPI_STATUS_IGNORE, error) ! @wait
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
    call MPI_Barrier(comm, error) ! @barrier
    call MPI_Allreduce(MPI_IN_PLACE, sent, 3, MPI_INTEGER, MPI_SUM, comm, error)
    if (any(sent /= 3)) error stop 'wrong sum'
    call MPI_Comm_free(comm, error)
end subroutine

#if !defined(LIBRARY)
program bindings
#if defined(F08)
    use mpi_f08
#else
    use mpi
#endif
    implicit none
    interface
        subroutine exchange() bind(c, name="exchange")
        end subroutine
    end interface
    integer :: error

    call MPI_Init(error) ! @init
    call exchange()
    call MPI_Finalize(error) ! @finalize
end program
#endif
