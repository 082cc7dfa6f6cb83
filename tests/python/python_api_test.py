"""The package's command, its forms of streamsan.h's calls, and its CuPy hooks."""

import json
import re

import pytest

from support import FINDINGS_STATUS, HERE, ROOT, STANDIN, run


@pytest.mark.parametrize("active", [True, False])
def test_the_headers_calls(installed, active):
    launcher = [installed.streamsan] if active else []
    result = run(*launcher, installed.python, HERE / "samples/header_calls.py", **STANDIN)
    seen = json.loads(re.search(r'^\{"active".*', result.stdout, re.MULTILINE)[0])
    assert seen["active"] == active
    assert seen["added"] == {name: int(active and "faulty" in name) for name in seen["added"]}


def test_what_is_no_stream_is_refused(installed):
    result = run(installed.python, "-c", "import streamsan\nwith streamsan.expect(None): pass")
    assert "TypeError: None is not a CUDA stream" in result.stdout


@pytest.mark.parametrize("thread", ["main", "later_thread", "earlier_thread"])
def test_cupys_blocks_are_seen_with_no_change_to_the_program(installed, thread):
    program = [installed.streamsan, installed.python, HERE / "samples/cupy_reuse.py"]
    variables = {**STANDIN, "PYTHONPATH": HERE / "fake_cupy"}
    faulty = run(*program, "bug", thread, status=FINDINGS_STATUS, **variables)
    assert "error: use-after-free" in faulty.stdout
    assert "0 errors, 0 warnings" in run(*program, "fix", thread, status=0, **variables).stdout


def test_python_starts_with_next_to_nothing_more(installed):
    program = [installed.python, "-c", "import sys; print(*sys.modules)"]
    bare = set(run(*program).stdout.split())
    checked = set(run(installed.streamsan, "--quiet", *program).stdout.split())
    assert checked - bare == {"_streamsan_startup"} and "streamsan" not in bare


def test_the_command_leaves_no_trace_of_python(installed):
    look = ["sh", "-c", "grep SigIgn /proc/self/status; echo ${LC_CTYPE-unset}; kill -TERM $$"]
    through = run("env", "-i", installed.streamsan, "--quiet", *look)
    direct = run("env", "-i", *look)
    assert (through.stdout, through.returncode) == (direct.stdout, direct.returncode)


def test_the_table_is_that_of_the_header(installed):
    table = (ROOT / "include/streamsan.h").read_text().split("struct streamsan_interface {")[1]
    entries = re.findall(r"\(\*(\w+)\)", table.split("};")[0])
    script = "from streamsan._checker import Interface; print(*dict(Interface._fields_))"
    assert run(installed.python, "-c", script).stdout.split() == ["size", *entries]
