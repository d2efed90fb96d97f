! Damped waves on a ring of ranks, in four procedures of unlike cost: mpiexec -n 2 ./waves
module waves
  implicit none
  integer, parameter :: points = 40000
  double precision :: height(0:points + 1), speed(points)
contains
  subroutine accelerate()
    integer :: i, pass
    do pass = 1, 8
      do i = 1, points
        speed(i) = speed(i) + 0.01d0 * (height(i - 1) - 2 * height(i) + height(i + 1))
      end do
    end do
  end subroutine

  subroutine damp()
    integer :: i
    do i = 1, points
      speed(i) = speed(i) / (1 + 1d-3 * sqrt(abs(speed(i)) + 1))
    end do
  end subroutine

  subroutine drive(step)
    integer, intent(in) :: step
    integer :: i
    do i = 1, points, 4
      speed(i) = speed(i) + 1d-4 * sin(1d-3 * (i + step))
    end do
  end subroutine

  subroutine advance()
    height(1:points) = height(1:points) + speed
  end subroutine
end module

program ring
  use mpi
  use waves
  implicit none
  integer :: rank, ranks, step, error, left, right
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
  left = modulo(rank - 1, ranks)
  right = modulo(rank + 1, ranks)
  height = 0
  speed = 0
  do step = 1, 60000
    call MPI_Sendrecv(height(1), 1, MPI_DOUBLE_PRECISION, left, 0, height(points + 1), 1, &
                      MPI_DOUBLE_PRECISION, right, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
    call MPI_Sendrecv(height(points), 1, MPI_DOUBLE_PRECISION, right, 1, height(0), 1, &
                      MPI_DOUBLE_PRECISION, left, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
    call accelerate()
    call damp()
    call drive(step)
    call advance()
  end do
  if (rank == 0) print *, sum(height)
  call MPI_Finalize(error)
end program
