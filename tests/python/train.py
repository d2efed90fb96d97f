"""An mpi4py script whose last rank spends longer in `augment`. `gradient` is hotter, but even."""

import sys
from array import array

from mpi4py import MPI

world = MPI.COMM_WORLD


def gradient():
    return sum(index * index for index in range(20000))


def augment(count):
    total = 0
    for index in range(count):
        total += index % 7
    return total


def average(weights):
    world.Allreduce(MPI.IN_PLACE, weights)  # @allreduce


def train(steps):
    weights = array("d", [0.0] * 8)
    for _ in range(steps):
        gradient()
        augment(16000 if world.rank == world.size - 1 else 1000)
        average(weights)  # @step
    world.bcast({"steps": steps})  # @bcast


train(int(sys.argv[1]))  # @train
