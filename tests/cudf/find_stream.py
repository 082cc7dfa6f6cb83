"""Reaches the test stream by pylibcudf's route: the process's maps, nm, then ctypes."""

import ctypes
import subprocess
from pathlib import Path

NAME = "libcudf_identify_stream_usage_mode_testing.so"
LAST_DEFAULT_HANDLE = 2

path = next(word for word in Path("/proc/self/maps").read_text().split() if word.endswith(NAME))
listing = subprocess.check_output(["nm", "-D", "--defined-only", path], text=True)
symbol = next(word for word in listing.split() if "get_default_stream" in word)
function = ctypes.CDLL(path, mode=ctypes.RTLD_GLOBAL)[symbol]
function.restype = ctypes.c_void_p
if function() == function() > LAST_DEFAULT_HANDLE:
    print("one created stream")
