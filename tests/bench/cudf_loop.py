"""Usage: cudf_loop.py THREADS STEPS

In a step, each thread runs all of the cuDF workload on its own stream, with RMM's pool.
"""

import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

import cudf_steps
import rmm
import rounds

rmm.mr.set_current_device_resource(cudf_steps.RESOURCES["pool"]())
source = cudf_steps.make_table(50_000)
folders = [tempfile.TemporaryDirectory() for _ in range(int(sys.argv[1]))]
streams = [cudf_steps.new_stream() for _ in folders]
workers = [cudf_steps.Steps(source, streams[i], each.name) for i, each in enumerate(folders)]
threads = ThreadPoolExecutor(len(workers))


def run_all(worker):
    for name in cudf_steps.STEPS:
        getattr(worker, name)()
    worker.s.synchronize()


def loop(steps):
    for _ in range(steps):
        list(threads.map(run_all, workers))


rounds.serve(loop, warm_up_steps=1)
workers.clear()  # their buffers go back on the streams, which must outlive them
