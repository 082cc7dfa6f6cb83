"""Tests that pass unless options, or the variable WHEN, make a fault of them."""

import os

import pytest
import standin

WHEN = os.environ.get("WHEN")
if WHEN == "import":
    standin.upload_and_reuse(ordered=False)


@pytest.fixture
def blocked_stream():
    stream, flag = standin.new_stream(), standin.make("cuMemAllocHost_v2", 4)
    standin.ctypes.c_int.from_address(flag).value = 0
    if WHEN == "blocked":
        standin.call("cuStreamWaitValue32_v2", stream, flag, 1, 0)
    yield
    standin.ctypes.c_int.from_address(flag).value = 1


def test_on_the_legacy_stream(blocked_stream):
    standin.fill(standin.new_buffer(), standin.LEGACY)
    if WHEN == "warning":
        standin.mix_default_streams()
    if WHEN == "crash":
        standin.fill_on_two_streams(ordered=False)
        os._exit(3)
