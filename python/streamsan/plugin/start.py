"""Gets pytest under the checker, which only a new process can preload."""

import importlib
import os
import shlex
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from streamsan import _command
from streamsan._checker import checker
from streamsan.plugin.options import launcher_options
from streamsan.plugin.run import CheckedRun
from streamsan.plugin.wait import DeviceWait

# The options that a restarted pytest was given. Its xdist workers inherit the variable.
_RESTARTED_WITH = "STREAMSAN_PYTEST_OPTIONS"


def start(config: pytest.Config) -> None:
    options = launcher_options(config)
    restarted = os.environ.get(_RESTARTED_WITH) == shlex.join(options)
    # Plugin objects given to pytest.main would not survive a restart.
    if restarted or config.invocation_params.plugins:
        config.pluginmanager.register(_checked_run(config), "streamsan-run")
    elif _pytest_is_the_program(config):
        sys.stdout.flush()
        _command.become(*_launch(options, sys.orig_argv[1:]))
    else:
        config.pluginmanager.register(_RunInChild(options), "streamsan-run")


def _checked_run(config: pytest.Config) -> CheckedRun:
    if not checker or not checker.is_whole():
        raise pytest.UsageError(
            "--streamsan cannot restart this pytest with the checker loaded; "
            "run the program that starts it as `python -m streamsan [options] -- PROGRAM...`"
        )
    importlib.import_module("_streamsan_startup")  # `pip install --target` leaves the .pth unread
    return CheckedRun(config, checker, DeviceWait(checker, _seconds_to_wait(config)))


def _seconds_to_wait(config: pytest.Config) -> float:
    with suppress(TypeError, ValueError):
        seconds = float(config.getini("streamsan_wait"))
        if 0 <= seconds <= threading.TIMEOUT_MAX:
            return seconds
    raise pytest.UsageError("streamsan_wait must be a number of seconds, or 0 for no wait")


def _pytest_is_the_program(config: pytest.Config) -> bool:
    """Whether running the command line again repeats nothing but pytest's start-up."""
    main = Path(getattr(sys.modules["__main__"], "__file__", ""))
    is_pytest = main.name in ("pytest", "py.test") or main.match("pytest/__main__.py")
    return is_pytest and list(config.invocation_params.args) == sys.argv[1:]


def _launch(options: list[str], python_arguments: list[str]) -> tuple[list[str], dict[str, str]]:
    """The words and the environment that run Python under the launcher."""
    return [_command.program("streamsan"), *options, "--", sys.executable, *python_arguments], {
        **os.environ,
        _RESTARTED_WITH: shlex.join(options),
        # The processes print nothing; after pytest's summary the launcher adds notes and totals.
        "STREAMSAN_OPTIONS": os.environ.get("STREAMSAN_OPTIONS", "") + "\nlog_only",
    }


class _RunInChild:
    """For a program that calls pytest.main, and goes on when that returns."""

    def __init__(self, options: list[str]) -> None:
        self.options = options

    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> int:
        if hasattr(config, "workerinput"):
            raise pytest.UsageError("--streamsan cannot check xdist workers on another machine")
        arguments = ["-m", "pytest", *config.invocation_params.args]
        words, environment = _launch(self.options, arguments)
        sys.stdout.flush()
        return subprocess.run(words, env=environment).returncode
