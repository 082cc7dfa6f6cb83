"""RMM's buffers, made in Python, pass between two streams on each of its resources."""

import ctypes

import rmm
from rmm.pylibrmm.stream import CudaStreamFlags, Stream
from workload import chosen_fault

BYTES = 1 << 16

fault = chosen_fault("no-wait-before-free")
driver = ctypes.CDLL("libcuda.so.1")
own, other = (Stream(flags=CudaStreamFlags.NON_BLOCKING) for _ in range(2))


def fill(buffer, stream):
    words = buffer.ptr, 7, buffer.size, stream.__cuda_stream__()[1]
    assert driver.cuMemsetD8Async(*map(ctypes.c_uint64, words)) == 0


def hand_off(resource):
    buffer = rmm.DeviceBuffer(size=BYTES, stream=own, mr=resource)
    own.synchronize()
    fill(buffer, other)
    if fault != "no-wait-before-free":
        other.synchronize()
    del buffer
    other.synchronize()
    print(type(resource).__name__)


# planted: no-wait-before-free
hand_off(rmm.mr.CudaAsyncMemoryResource())
# planted: no-wait-before-free
hand_off(rmm.mr.PoolMemoryResource(rmm.mr.CudaMemoryResource(), 1 << 24))
# planted: no-wait-before-free
hand_off(rmm.mr.ArenaMemoryResource(rmm.mr.CudaMemoryResource(), 1 << 26))
# planted: no-wait-before-free
hand_off(rmm.mr.PoolMemoryResource(rmm.mr.ManagedMemoryResource(), 1 << 20))
