"""Makes barriers from all kinds of Python stack, and prints each stack as Python itself sees it."""

import asyncio
import ctypes
import json
import sys
import threading

bridge = ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL)
stacks = []


def note():
    """Notes its caller's stack, and returns the barrier, to be called on the same line."""
    frame, stack = sys._getframe(1), []
    while frame:
        code = frame.f_code
        stack.append([getattr(code, "co_qualname", code.co_name), code.co_filename, frame.f_lineno])
        frame = frame.f_back
    stacks.append(stack)
    return bridge.barrier


def helper():
    return note()()


def recurse(depth):
    return recurse(depth - 1) if depth else helper()


def generate():
    yield helper()
    yield helper()


def delegate():
    yield from generate()


async def wait():
    await asyncio.sleep(0)
    helper()


class Grid:
    def __init__(self):
        helper()

    def __getitem__(self, index):
        return helper()


def handle():
    try:
        raise ValueError
    except ValueError:
        helper()
    finally:
        helper()


def größe_λ():
    helper()


def ignore(frame, event, argument):
    return ignore


def main():
    # Often enough for the interpreter to specialise the bytecode.
    for step in range(150):
        note()()
        helper()
        Grid()[step]
    for depth in (0, 3, 1, 3, 40, 600):
        recurse(depth)
    list(delegate())
    [helper() for _ in range(2)]
    sorted([1, 2], key=lambda _: helper())
    asyncio.run(wait())
    handle()
    größe_λ()
    # Each code object is freed at once, and the next one takes its address.
    for number in range(200):
        exec(compile("\n" * (number % 7) + "helper()", f"made{number}.py", "exec"))
    for name in ("é.py", "格子.py", "🧊.py"):
        exec(compile("helper()" + "\n" * 70000 + "x = [0] * 2\n" * 300 + "helper()", name, "exec"))
    sys.settrace(ignore)
    recurse(2)
    sys.settrace(None)
    bridge.call_back(ctypes.CFUNCTYPE(ctypes.c_int)(helper))


def work():
    for _ in range(150):
        recurse(1)


bridge.start()
main()
thread = threading.Thread(target=work)
thread.start()
thread.join()
bridge.finish()
print(json.dumps(stacks))
