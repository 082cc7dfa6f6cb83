"""Python at a download's bytes, with faulthandler on. Usage: LIBRARY bug|fix|crash"""

import ctypes
import faulthandler
import sys
import tempfile

library, variant = ctypes.CDLL(sys.argv[1]), sys.argv[2]
library.Java_GuardedJvm_download.restype = ctypes.c_void_p


def use_result(values):
    return sum(values[:64])


page = (ctypes.c_int * 1024).from_address(library.Java_GuardedJvm_download())
faulthandler.enable()
with tempfile.TemporaryFile(buffering=0) as file:
    file.write(memoryview(page)[64:])
    file.seek(0)
    file.readinto(memoryview(page)[64:])
if variant == "crash":
    ctypes.string_at(16)
if variant == "fix":
    library.Java_GuardedJvm_finish()
use_result(page)
print("ok")
