! The loop of MPI_Allreduce for calls.c, in the binding that is chosen with -DF08, -DMODULE or neither.
subroutine fortran_loop(calls) bind(c)
    use iso_c_binding, only: c_long
#if defined(F08)
    use mpi_f08
#elif defined(MODULE)
    use mpi
#else
    include 'mpif.h'
#endif
    integer(c_long), value :: calls
    integer(c_long) :: made
    integer :: error
    double precision :: own(1), total(1)
    own = 1
    do made = 1, calls
        call MPI_Allreduce(own, total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, error)
    end do
end subroutine
