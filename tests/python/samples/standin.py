"""The few driver calls that the samples make, on the CUDA stand-in."""

import ctypes
import os
from ctypes import byref, c_size_t, c_void_p

LEGACY, PER_THREAD, SIZE = 1, 2, 256
driver = ctypes.CDLL(os.environ["STANDIN_DRIVER_PATH"])


def call(name, *arguments):
    words = [c_size_t(each) if isinstance(each, int) else each for each in arguments]
    assert getattr(driver, name)(*words) == 0, name


def make(name, *arguments):
    handle = c_void_p()
    call(name, byref(handle), *arguments)
    return handle.value


def enter_context():
    call("cuInit", 0)
    call("cuCtxSetCurrent", make("cuDevicePrimaryCtxRetain", 0))


def new_stream():
    return make("cuStreamCreate", 1)


def new_buffer():
    return make("cuMemAlloc_v2", SIZE)


def fill(buffer, stream):
    call("cuMemsetD8Async", buffer, 0, SIZE, stream)


def wait_for(stream):
    call("cuStreamSynchronize", stream)


def fill_on_two_streams(ordered, buffer=None):
    buffer, first, second = buffer or new_buffer(), new_stream(), new_stream()
    fill(buffer, first)
    if ordered:
        wait_for(first)
    fill(buffer, second)


def upload_and_reuse(ordered):
    """The fault shows only when the host learns that the copy is done, which is left to others."""
    staging, stream = make("cuMemAllocHost_v2", SIZE), new_stream()
    ctypes.memset(staging, 0, SIZE)
    call("cuMemcpyHtoDAsync_v2", new_buffer(), staging, SIZE, stream)
    if ordered:
        wait_for(stream)
    ctypes.memset(staging, 1, SIZE)


def mix_default_streams():
    """A warning: one library's stream 0 is first the legacy stream, and then the per-thread one."""
    call("cuMemsetD8Async", new_buffer(), 0, SIZE, 0)
    call("cuMemsetD8Async_ptsz", new_buffer(), 0, SIZE, 0)


enter_context()

if __name__ == "__main__":
    fill_on_two_streams(ordered=not os.environ.get("FAULT"))
