"""react.c in Python: the last rank does three times the work in the lesser function."""

import importlib
import math
import time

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
    heat = in_diffuse = in_chemistry = 0.0
    for _ in range(2000):
        start = time.perf_counter()
        heat = diffuse(heat)
        middle = time.perf_counter()
        heat = chemistry(heat, times)
        in_diffuse += middle - start
        in_chemistry += time.perf_counter() - middle
        heat = world.allreduce(heat, op=MPI.MAX)
    print(f"rank {world.rank}: {in_diffuse:.4f} s in diffuse, {in_chemistry:.4f} s in chemistry")


if __name__ == "__main__":
    main()
