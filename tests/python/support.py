"""Runs commands, and pytest, from a virtual environment that has the package."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from xml.etree import ElementTree

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BUILD = Path(os.environ["TEST_BUILD"])
DEPS = Path(os.environ["TEST_DEPS"])
VERSION = re.search(r"^VERSION := (\S+)", (ROOT / "Makefile").read_text(), re.MULTILINE)[1]
FINDINGS_STATUS = 66

# What a sample needs to `import standin`.
STANDIN = {
    "PYTHONPATH": HERE / "samples",
    "PYTHONDONTWRITEBYTECODE": 1,
    "STANDIN_DRIVER_PATH": BUILD / "cuda/standin/libcuda.so.1",
    "STANDIN_QUIET": 1,
}


def run(*words, cwd=ROOT, status=None, timeout=600, **variables):
    """Standard error is merged into .stdout, which pytest shows if the test fails."""
    environment = {**os.environ, **{name: str(value) for name, value in variables.items()}}
    result = subprocess.run(
        [str(word) for word in words],
        cwd=cwd,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=timeout,
    )
    print("$", *words, f"\n{result.stdout}[status {result.returncode}]")
    assert status in (None, result.returncode), f"status {result.returncode}, not {status}"
    return result


class Environment:
    """A new virtual environment, into which pip installs `requirement`."""

    def __init__(self, folder, requirement, **variables):
        self.folder = folder
        self.python = folder / "bin/python"
        self.streamsan = folder / "bin/streamsan"
        run(sys.executable, "-m", "venv", "--without-pip", folder, status=0)
        pip = [sys.executable, "-m", "pip", "--python", self.python]
        run(*pip, "install", "--no-cache-dir", requirement, cwd=folder, status=0, **variables)
        # It borrows pytest and xdist from the environment that runs these tests.
        self.packages = next(folder.glob("lib/python*/site-packages"))
        (self.packages / "tools.pth").write_text(sysconfig.get_path("purelib"))
        self.pytest = folder / "bin/pytest"
        shutil.copy(Path(sys.executable).with_name("pytest"), self.pytest)

    def run_pytest(self, folder, sample, *arguments, **variables):
        """Runs a copy of a sample. Adds .failures, the text by test, and .passed to the result."""
        shutil.copy(HERE / "samples" / sample, folder / "test_sample.py")
        junit = folder / "junit.xml"
        words = [self.python, self.pytest, f"--junitxml={junit}", *arguments]
        result = run(*words, **{"cwd": folder, **STANDIN, **variables})
        cases = list(ElementTree.parse(junit).iter("testcase")) if junit.exists() else []
        result.failures = {
            case.get("name"): part.text
            for case in cases
            for part in case
            if part.tag in ("failure", "error")
        }
        result.passed = {case.get("name") for case in cases if not len(case)}
        return result
