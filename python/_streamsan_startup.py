"""Hooks CuPy's memory pools once the program imports CuPy. streamsan.pth imports this module.

Every checked Python process runs it, so it lies outside the package and imports nothing more until
then. It comes before pytest, which must not warn of that: PYTEST_DONT_REWRITE
"""

import sys


class _CupyWatcher:
    """An import finder that finds nothing. CuPy imports many modules after that of its hooks."""

    is_waiting = True

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if self.is_waiting and name.startswith("cupy"):
            self.hook_if_imported()

    def hook_if_imported(self) -> None:
        hook_class = getattr(sys.modules.get("cupy.cuda.memory_hook"), "MemoryHook", None)
        if hook_class:
            self.is_waiting = False
            from streamsan._cupy import hook_pools

            hook_pools(hook_class)


_watcher = _CupyWatcher()
sys.meta_path.insert(0, _watcher)
_watcher.hook_if_imported()
