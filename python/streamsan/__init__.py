"""Lets a Python program talk to the checker, as streamsan.h lets a C program.

Every call does nothing when the checker is absent.

A program may import it before it starts pytest, which must not warn of that: PYTEST_DONT_REWRITE
"""

from collections.abc import Iterator
from contextlib import contextmanager

from streamsan._checker import checker
from streamsan._paths import LIBRARY, PREFIX
from streamsan._streams import handle_of

__all__ = [
    "LIBRARY",
    "PREFIX",
    "error_count",
    "expect",
    "ignore",
    "is_active",
    "pool_alloc",
    "pool_free",
]

# A Python stream whose handle is 0 is the legacy one; the per-thread stream has its own handle.
_ZERO_IS_PER_THREAD = 0


def is_active() -> bool:
    """Whether the checker is loaded in this process."""
    return checker is not None


@contextmanager
def expect(stream: object) -> Iterator[None]:
    """Inside the block, this thread may use only `stream`. Blocks nest.

    `stream` is PyTorch's, CuPy's or RMM's, any other with `__cuda_stream__`, or a handle.
    """
    handle = handle_of(stream)
    if checker:
        checker.expect_push(handle, _ZERO_IS_PER_THREAD)
    try:
        yield
    finally:
        if checker:
            checker.expect_pop()


@contextmanager
def ignore() -> Iterator[None]:
    """Inside the block, this thread's calls raise no finding. They still order other work."""
    if checker:
        checker.ignore_begin()
    try:
        yield
    finally:
        if checker:
            checker.ignore_end()


def error_count() -> int:
    """The errors in this process so far, repeats included."""
    return int(checker.error_count()) if checker else 0


def pool_alloc(pointer: int, size: int, stream: object) -> None:
    """A sub-allocator has handed out this block, for use from this point in `stream`."""
    handle = handle_of(stream)
    if checker:
        checker.pool_alloc(pointer, size, handle, _ZERO_IS_PER_THREAD)


def pool_free(pointer: int, size: int, stream: object) -> None:
    """The block goes back to its sub-allocator at this point in `stream`."""
    handle = handle_of(stream)
    if checker:
        checker.pool_free(pointer, size, handle, _ZERO_IS_PER_THREAD)
