"""Two threads call, yield, and make and free code, so that samples find frames in every state."""

import ctypes
import sys
import threading
import time

bridge = ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL)


def leaf(number):
    return number + 1


def numbers():
    for number in range(200):
        yield leaf(number)


def churn(seconds):
    bridge.barrier()
    until = time.thread_time() + seconds
    while time.thread_time() < until:
        for line in range(1, 20):
            source = "\n" * (line - 1) + "sum(numbers())"
            exec(compile(source, f"made{line}.py", "exec"))


bridge.start()
thread = threading.Thread(target=churn, args=[float(sys.argv[2])])
thread.start()
churn(float(sys.argv[2]))
thread.join()
bridge.finish()
