"""The file through which the checker hands findings to the plugin; see docs/formats.md."""

import json
import os
import struct
import tempfile
from contextlib import suppress
from typing import TypedDict

_HEADER = struct.Struct("=II1016s")  # the phase, whether to ignore findings, and the test's name


class Finding(TypedDict):
    id: str  # equal for repeats of one mistake
    fails: bool  # under --fail-on
    text: str


class Inbox:
    """This process and all that it starts append their findings, one line of JSON each."""

    def __init__(self) -> None:
        descriptor, self.path = tempfile.mkstemp(prefix="streamsan-inbox.")
        self._file = open(descriptor, "r+b", buffering=0)
        self._file.seek(_HEADER.size)
        self._unfinished_line = b""
        self._phase = 0
        self.begin_phase()

    def begin_phase(self, test: str = "", ignored: bool = False) -> None:
        """From here on, a mistake that was met before comes again."""
        self._phase += 1
        header = _HEADER.pack(self._phase, ignored, test.encode(errors="backslashreplace"))
        os.pwrite(self._file.fileno(), header, 0)

    def take(self) -> list[Finding]:
        """The findings that have come since the last call."""
        *lines, self._unfinished_line = (self._unfinished_line + self._file.readall()).split(b"\n")
        findings: list[Finding] = [json.loads(line) for line in lines]
        # Several processes or call paths may meet one mistake, and only some of them prove it.
        return list({(each["id"], each["fails"]): each for each in findings}.values())

    def remove(self) -> None:
        """Tells the launcher that what came need not be shown again. It can still be taken."""
        with suppress(FileNotFoundError):
            os.remove(self.path)

    def close(self) -> None:
        """Leaves the file if pytest stopped before it could show what is there."""
        if not self.take():
            self.remove()
        self._file.close()
