"""Prints how many errors each use of the package's calls adds."""

import json
from types import SimpleNamespace

import standin
import streamsan

chosen, other, added = standin.new_stream(), standin.new_stream(), {}


def count(name, work, *arguments):
    before = streamsan.error_count()
    work(*arguments)
    added[name] = streamsan.error_count() - before


def fill_expecting(expected, used):
    with streamsan.expect(expected):
        standin.fill(standin.new_buffer(), used)


def leave_by_exception():
    try:
        with streamsan.expect(chosen):
            raise KeyError
    except KeyError:
        standin.fill(standin.new_buffer(), other)


def use_block(stream):
    block = standin.new_buffer()
    streamsan.pool_alloc(block, standin.SIZE, chosen)
    standin.wait_for(chosen)
    standin.fill(block, stream)
    streamsan.pool_free(block, standin.SIZE, chosen)


for form, stream in {
    "handle": chosen,
    "protocol": SimpleNamespace(__cuda_stream__=lambda: (0, chosen)),
    "property": SimpleNamespace(__cuda_stream__=(0, chosen)),
    "torch": SimpleNamespace(cuda_stream=chosen),
    "cupy": SimpleNamespace(ptr=chosen),
}.items():
    count(f"fixed {form}", fill_expecting, stream, chosen)
    count(f"faulty {form}", fill_expecting, stream, other)
count("fixed zero", fill_expecting, 0, standin.LEGACY)
count("fixed exception", leave_by_exception)
count("fixed ignored", streamsan.ignore()(standin.fill_on_two_streams), False)
count("faulty after ignored", standin.fill_on_two_streams, False)
count("fixed block", use_block, chosen)
count("faulty block", use_block, other)
print(json.dumps({"active": streamsan.is_active(), "added": added}))
