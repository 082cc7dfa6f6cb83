"""The calls to the hooks that CuPy's pool makes, for a block of the caller's choice."""

from cupy.cuda.memory_hook import get_memory_hooks


def malloc(block, size):
    for hook in get_memory_hooks().values():
        hook.malloc_postprocess(device_id=0, size=size, mem_size=size, mem_ptr=block, pmem_id=1)


def free(block, size):
    for hook in get_memory_hooks().values():
        hook.free_preprocess(device_id=0, mem_size=size, mem_ptr=block, pmem_id=1)
