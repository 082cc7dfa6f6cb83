"""The installed package that the tests share, and result lines for tests/support/run-tests.sh."""

import collections
import sys

import pytest

from support import BUILD, Environment, run

collect_ignore = ["samples", "fake_cupy"]


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """A virtual environment with a wheel of this build, which takes no compiling."""
    folder = tmp_path_factory.mktemp("installed")
    tree = folder / "tree"
    # -o all: the outputs are in use by other tests and must not be rebuilt.
    run("make", "-o", "all", "install", f"BUILD={BUILD}", f"PREFIX={tree}", status=0)
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    run(*build, STREAMSAN_WHEEL_TREE=tree, status=0)
    return Environment(folder / "two words", next(folder.glob("*.whl")))


def pytest_terminal_summary(terminalreporter):
    counts = collections.Counter()
    # Failures come first, since the runner shows what stands just above each.
    results = {"failed": "FAIL", "error": "FAIL", "passed": "PASS", "skipped": "SKIP"}
    for outcome, result in results.items():
        for report in terminalreporter.stats.get(outcome, []):
            counts[result] += 1
            reason = f": {report.longrepr[2].removeprefix('Skipped: ')}" if report.skipped else ""
            terminalreporter.line(f"{result} {report.nodeid.split('::')[-1]}{reason}")
    terminalreporter.line("Pass: {PASS}, fail: {FAIL}, skip: {SKIP}.".format_map(counts))
