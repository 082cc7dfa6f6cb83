"""Tells the checker of the blocks in CuPy's memory pools, through CuPy's memory hooks.

A pool gives a freed block only to the stream that was current at its allocation, and does not wait
for the other streams that used it. So a free promises nothing, and the checker judges the reuse.
"""

import sys
import threading

from streamsan._checker import checker


def hook_pools(hook_class: type) -> None:
    if not checker or not checker.is_whole():
        return
    # Held here, because arrays are still freed after Python has emptied its modules at exit.
    allocated, freed = checker.cache_alloc, checker.cache_free

    class BlockHook(hook_class):  # type: ignore[misc]
        name = "streamsan"

        def malloc_postprocess(self, mem_ptr: int, mem_size: int, **others: int) -> None:
            if mem_ptr:  # 0 if the allocation failed, or is empty
                allocated(mem_ptr, mem_size)

        def free_preprocess(self, mem_ptr: int, **others: int) -> None:
            freed(mem_ptr)

    # CuPy keeps its hooks per thread. A profile function is the only way to run code in another
    # thread; this one runs once there, and then gives way to the program's own.
    programs_profile = threading.getprofile()

    def hook_this_thread(*event: object) -> None:
        sys.setprofile(programs_profile)
        BlockHook().__enter__()

    if sys.version_info >= (3, 12) and not programs_profile and not sys.getprofile():
        threading.setprofile_all_threads(hook_this_thread)
    else:
        threading.setprofile(hook_this_thread)
        BlockHook().__enter__()
