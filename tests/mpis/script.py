"""mpi4py calls the large-count forms, and persistent collectives, wherever it finds them."""

import sys
from array import array

from mpi4py import MPI

world = MPI.COMM_WORLD
values = array("i", [world.rank + 1] * 3)
world.Allreduce(MPI.IN_PLACE, values)
world.Sendrecv_replace(values, 1 - world.rank, source=1 - world.rank)
try:
    request = world.Barrier_init()
except NotImplementedError:
    request = None
else:
    request.Start()
    request.Wait()
    request.Free()
if world.rank == 0:
    sys.stdout.write(f"{list(values)} persistent={request is not None}\n")
