"""The preloaded checker's table of functions."""

import ctypes
from ctypes import CFUNCTYPE, PYFUNCTYPE, c_char_p, c_int, c_size_t, c_void_p


class Interface(ctypes.Structure):
    """`struct streamsan_interface` of streamsan.h.

    A PYFUNCTYPE call keeps the GIL, so it does not change when the program's threads switch. The
    wait must release it, since it may be waiting for a host function that is written in Python.
    """

    _fields_ = [
        ("size", c_size_t),
        ("expect_push", PYFUNCTYPE(None, c_void_p, c_int)),
        ("expect_pop", PYFUNCTYPE(None)),
        ("ignore_begin", PYFUNCTYPE(None)),
        ("ignore_end", PYFUNCTYPE(None)),
        ("error_count", PYFUNCTYPE(c_size_t)),
        ("pool_alloc", PYFUNCTYPE(None, c_void_p, c_size_t, c_void_p, c_int)),
        ("pool_free", PYFUNCTYPE(None, c_void_p, c_size_t, c_void_p, c_int)),
        ("set_policy", c_void_p),
        ("open_inbox", PYFUNCTYPE(c_int, c_char_p)),
        ("set_expect", PYFUNCTYPE(c_char_p, c_char_p)),
        ("wait_for_devices", CFUNCTYPE(None)),
        ("report_held_back", PYFUNCTYPE(None)),
        ("cache_alloc", PYFUNCTYPE(None, c_void_p, c_size_t)),
        ("cache_free", PYFUNCTYPE(None, c_void_p)),
    ]

    def is_whole(self) -> bool:
        """False for release 0.1's checker, whose table ends at `set_policy`."""
        return bool(self.size >= ctypes.sizeof(self))


def _find() -> Interface | None:
    try:
        return Interface.in_dll(ctypes.CDLL(None), "streamsan_interface_v1")
    except ValueError:
        return None


checker = _find()
