"""Usage: cupy_reuse.py bug|fix main|later_thread|earlier_thread. It never mentions streamsan."""

import sys
from concurrent.futures import ThreadPoolExecutor

import standin


def reuse_a_block():
    standin.enter_context()
    block, old_users, new_users = standin.new_buffer(), standin.new_stream(), standin.new_stream()
    cupy.cuda.malloc(block, standin.SIZE)
    standin.fill(block, old_users)
    cupy.cuda.free(block, standin.SIZE)
    cupy.cuda.malloc(block, standin.SIZE)
    if sys.argv[1] == "fix":
        standin.wait_for(old_users)
    standin.fill(block, new_users)


with ThreadPoolExecutor(1) as threads:
    if sys.argv[2] == "earlier_thread":
        threads.submit(print).result()
    import cupy

    if sys.argv[2] == "main":
        reuse_a_block()
    else:
        threads.submit(reuse_a_block).result()
