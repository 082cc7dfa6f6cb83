"""Calls the plugin from several Python lines that share one native stack."""

import ctypes
import sys
import threading

run = ctypes.CDLL(sys.argv[1]).plugin_run  # ctypes releases the GIL around the call


def première():
    run()  # in première


class Second:
    def __init__(self):
        for _ in range(100):
            run()  # in __init__


def in_thread():
    run()  # in in_thread


première()
Second()
thread = threading.Thread(target=in_thread)
thread.start()
thread.join()

# Each of these is freed before the next is made, often at the same address.
for number in range(3):
    exec(compile("\n" * number + "run()", "generated.py", "exec"))


def under_a_library():
    library = {"run": run}
    source = "def nest(depth): return nest(depth - 1) if depth else run()"
    exec(compile(source, "/site-packages/deep.py", "exec"), library)
    library["nest"](40)  # in under_a_library


under_a_library()
