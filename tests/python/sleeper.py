"""Sleeps in a function until the tracer has surely seen that."""

import ctypes
import sys
import time

bridge = ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL)


def load():
    time.sleep(0.8)


bridge.start()
load()
bridge.finish()
