// Calls MPI from a function whose whole name fills more than a line.
#include <map>
#include <mpi.h>
#include <string>
#include <vector>

namespace ocean::dynamics
{

template <class Field>
struct Stepper {
    void exchange_ghost_layers(const Field &) { MPI_Barrier(MPI_COMM_WORLD); }
};

} // namespace ocean::dynamics

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    ocean::dynamics::Stepper<std::map<std::string, std::vector<double>>>().exchange_ghost_layers(
        {});
    MPI_Finalize();
}
