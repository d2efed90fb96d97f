"""Computes in Python and in the library that it is given, between MPI_Init and MPI_Finalize."""

import ctypes
import sys
import time

library = ctypes.CDLL(sys.argv[1])
process = ctypes.CDLL(None)


def interpret():
    end = time.thread_time() + 0.2
    while time.thread_time() < end:
        sum(number * number for number in range(2000))


def delegate():
    library.native(ctypes.c_double(0.1))


process.MPI_Init(None, None)
interpret()
delegate()
process.MPI_Finalize()
