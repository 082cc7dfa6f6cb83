"""Starts the package's native commands."""

import os
import signal
import sys
from collections.abc import Mapping, Sequence
from typing import NoReturn

from streamsan._paths import PREFIX


def program(name: str) -> str:
    return os.path.join(PREFIX, "bin", name)


def become(words: Sequence[str], environment: Mapping[str, str]) -> NoReturn:
    """Replaces this process, so that signals and the exit status need no passing on."""
    # Python ignores these two, and an ignored signal stays ignored in the checked program.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execve(words[0], list(words), environment)


def _run(name: str) -> NoReturn:
    # os.environ will not do: in the C locale, Python adds LC_CTYPE to it.
    with open("/proc/self/environ", "rb") as file:
        settings = (os.fsdecode(entry).partition("=") for entry in file.read().split(b"\0"))
    environment = {variable: value for variable, _, value in settings if variable}
    become([program(name), *sys.argv[1:]], environment)


def main() -> NoReturn:
    _run("streamsan")


def main_ctest() -> NoReturn:
    _run("streamsan-ctest")
