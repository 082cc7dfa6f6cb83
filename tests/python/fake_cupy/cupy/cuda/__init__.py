from cupy.cuda.memory_hook import MemoryHook  # isort: skip
from cupy.cuda.memory import free, malloc

__all__ = ["MemoryHook", "free", "malloc"]
