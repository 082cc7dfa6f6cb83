"""As in CuPy, each thread has its own hooks."""

import threading

_thread = threading.local()


def get_memory_hooks():
    return vars(_thread)


class MemoryHook:
    def __enter__(self):
        assert self.name not in get_memory_hooks()
        get_memory_hooks()[self.name] = self
