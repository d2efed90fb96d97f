"""react.c in Python: the last rank does three times the work in the lesser function."""

import importlib
import math

MPI = importlib.import_module("mpi4py.MPI")


def diffuse(heat: float) -> float:
    for _ in range(20_000):
        heat = 0.999 * heat + 0.001
    return heat


def chemistry(heat: float, times: int) -> float:
    for _ in range(1_500 * times):
        heat += 0.001 * math.exp(-heat)
    return heat


def main() -> None:
    world = MPI.COMM_WORLD
    times = 3 if world.rank == world.size - 1 else 1
    heat = 0.0
    for _ in range(2000):
        heat = world.allreduce(chemistry(diffuse(heat), times), op=MPI.MAX)


if __name__ == "__main__":
    main()
