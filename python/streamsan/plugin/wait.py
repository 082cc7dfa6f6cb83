"""Waits for a test's device work, so that what shows only at its end fails the right test."""

import threading

from streamsan._checker import Interface

_MOMENT = 0.05


class DeviceWait:
    """Waits on another thread and with a limit, since the work may itself wait for a teardown."""

    def __init__(self, checker: Interface, seconds: float) -> None:
        self._checker = checker
        self._seconds = seconds
        self._thread: threading.Thread | None = None

    def times_out(self) -> bool:
        """Waits. Work that never ends, such as a persistent kernel, times out only once."""
        if self._thread:
            self._thread.join(_MOMENT)
        if not self._seconds or (self._thread and self._thread.is_alive()):
            return False
        self._thread = threading.Thread(target=self.end_of_test, name="streamsan", daemon=True)
        self._thread.start()
        self._thread.join(self._seconds)
        return self._thread.is_alive()

    def end_of_test(self) -> None:
        """Its name stands in the backtrace of the call that noticed a fault."""
        self._checker.wait_for_devices()
