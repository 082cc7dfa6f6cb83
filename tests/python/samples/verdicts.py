"""Under --streamsan, exactly the tests named *faulty* fail."""

import multiprocessing
import os
import subprocess
import sys
import threading
import unittest

import pytest
import standin
import streamsan


def run_child(fault):
    environment = {**os.environ, "FAULT": "1" if fault else ""}
    child = subprocess.run([sys.executable, standin.__file__], env=environment, capture_output=True)
    assert child.returncode == 0


def in_a_thread(work):
    thread = threading.Thread(target=lambda: (standin.enter_context(), work()))
    thread.start()
    thread.join()


@pytest.fixture(scope="module")
def worker():
    """One process that outlives the tests that use it."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        yield pool
        pool.close()
        pool.join()


@pytest.fixture
def stream():
    standin.fill(standin.new_buffer(), standin.LEGACY)
    return standin.new_stream()


@pytest.fixture
def unfinished_buffer():
    buffer = standin.new_buffer()
    standin.fill(buffer, standin.new_stream())
    return buffer


@pytest.fixture
def races_at_the_end():
    yield
    standin.fill_on_two_streams(ordered=False)


@pytest.fixture
def open_capture():
    stream = standin.new_stream()
    standin.call("cuStreamBeginCapture_v2", stream, 0)
    yield
    standin.call("cuStreamEndCapture", stream, standin.byref(standin.c_void_p()))


def test_faulty_race():
    standin.fill_on_two_streams(ordered=False)


def test_fixed_race():
    standin.fill_on_two_streams(ordered=True)


@pytest.mark.parametrize("repeat", [1, 2])
def test_faulty_again(repeat):
    standin.fill_on_two_streams(ordered=False)


@pytest.mark.parametrize("repeat", [1, 2])
def test_faulty_late(repeat):
    standin.upload_and_reuse(ordered=False)


def test_after_the_late_one():
    standin.call("cuCtxSynchronize")


def test_fixed_late():
    standin.upload_and_reuse(ordered=True)


def test_faulty_child():
    run_child(fault=True)


def test_fixed_child():
    run_child(fault=False)


@pytest.mark.parametrize("case", ["faulty-1", "fixed", "faulty-2"])
def test_worker(worker, case):
    worker.apply(standin.fill_on_two_streams, [case == "fixed"])


def test_faulty_against_its_fixture(unfinished_buffer):
    standin.fill(unfinished_buffer, standin.new_stream())


def test_faulty_teardown(races_at_the_end):
    pass


def test_faulty_and_wrong():
    standin.fill_on_two_streams(ordered=False)
    assert not streamsan.is_active(), "its own failure"


@pytest.mark.xfail
def test_faulty_xfail():
    standin.fill_on_two_streams(ordered=False)
    raise NotImplementedError


def test_faulty_skip():
    standin.fill_on_two_streams(ordered=False)
    pytest.skip()


class TestCase(unittest.TestCase):
    def test_faulty_unittest(self):
        standin.fill_on_two_streams(ordered=False)


def test_capture_outlives_the_call(open_capture):
    pass


@pytest.mark.streamsan(ignore=True)
def test_left_out(races_at_the_end):
    standin.fill_on_two_streams(ordered=False)
    standin.upload_and_reuse(ordered=False)
    in_a_thread(lambda: standin.fill_on_two_streams(ordered=False))
    run_child(fault=True)


@pytest.mark.streamsan(expect="non-default")
def test_faulty_policy():
    in_a_thread(lambda: standin.fill(standin.new_buffer(), standin.LEGACY))


@pytest.mark.streamsan(expect="non-default")
def test_fixed_policy(stream):
    standin.fill(standin.new_buffer(), stream)


def test_policy_has_ended():
    standin.fill(standin.new_buffer(), standin.LEGACY)


@pytest.mark.streamsan(expect_fixture="stream")
def test_faulty_stream(stream):
    standin.fill(standin.new_buffer(), standin.new_stream())


@pytest.mark.streamsan(expect_fixture="stream")
def test_fixed_stream(stream):
    standin.fill(standin.new_buffer(), stream)


@pytest.mark.streamsan(expect=standin.PER_THREAD)
def test_faulty_handle():
    standin.fill(standin.new_buffer(), standin.LEGACY)


@pytest.mark.streamsan(expect="perthread")
def test_faulty_marker_value():
    pass


@pytest.mark.streamsan(skip=True)
def test_faulty_marker_name():
    pass


@pytest.mark.streamsan(expect_fixture="steam")
def test_faulty_marker_fixture(stream):
    pass


def test_warning():
    standin.mix_default_streams()
