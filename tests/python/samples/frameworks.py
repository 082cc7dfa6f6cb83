"""Needs a GPU. Exactly the tests named *faulty* fail; those with kernels need =thorough."""

import cupy
import pytest
import streamsan
import torch

COUNT = 1 << 20
cases = pytest.mark.parametrize("case", ["faulty", "fixed"])


def use_on_a_side_stream(case, produce, consume):
    values, side = produce(), torch.cuda.Stream()
    if case == "fixed":
        side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        consume(values)
    values.record_stream(side)


def read_a_dropped_array(case, read):
    owner, reader = cupy.cuda.Stream(non_blocking=True), cupy.cuda.Stream(non_blocking=True)
    with owner:
        values = cupy.zeros(COUNT)
    reader.wait_event(owner.record())
    with reader:
        result = read(values)
    if case == "fixed":
        owner.wait_event(reader.record())
    del values
    with owner:
        cupy.zeros(COUNT)  # takes the dropped array's block
    return result


@cases
def test_torch_copy(case):
    host = torch.ones(COUNT).pin_memory()
    use_on_a_side_stream(case, lambda: host.cuda(non_blocking=True), torch.clone)


# Kernels are recorded only for their first launches, and that must start anew in each test.
@cases
@pytest.mark.parametrize("repeat", range(8))
def test_torch_kernel(case, repeat):
    use_on_a_side_stream(case, lambda: torch.ones(COUNT, device="cuda"), torch.Tensor.neg_)


@cases
def test_torch_unfinished_upload(case):
    host = torch.zeros(1024).pin_memory()
    host.cuda(non_blocking=case == "faulty")
    host.fill_(1)


@cases
def test_torch_expected_stream(case):
    values, side = torch.empty(COUNT, device="cuda"), torch.cuda.Stream()
    with streamsan.expect(side), torch.cuda.stream(side if case == "fixed" else None):
        values.fill_(1)


@cases
def test_cupy_copy(case):
    def copy(values):
        result = cupy.empty_like(values)
        result.data.copy_from_device_async(values.data, values.nbytes)
        return result

    read_a_dropped_array(case, copy)


@cases
def test_cupy_kernel(case):
    read_a_dropped_array(case, cupy.negative)


@cases
def test_cupy_expected_stream(case):
    side = cupy.cuda.Stream()
    with streamsan.expect(side), side if case == "fixed" else cupy.cuda.Stream.null:
        cupy.zeros(COUNT)
