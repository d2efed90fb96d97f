! Calls MPI from a module's procedure.
module halo
    use mpi
contains
    subroutine swap_edges()
        integer :: error
        call MPI_Barrier(MPI_COMM_WORLD, error)
    end subroutine
end module

program ocean
    use halo
    integer :: error
    call MPI_Init(error)
    call swap_edges()
    call MPI_Finalize(error)
end program
