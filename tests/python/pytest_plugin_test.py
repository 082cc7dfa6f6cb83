"""pytest --streamsan, on the stand-in."""

import json
import shutil

import pytest

from support import FINDINGS_STATUS, HERE, STANDIN, run

USAGE_STATUS = 4
SMALL_TEST = "test_on_the_legacy_stream"


@pytest.fixture(scope="module", params=["alone", "xdist"])
def verdicts(request, installed, tmp_path_factory):
    workers = ["-n2"] if request.param == "xdist" else []
    folder = tmp_path_factory.mktemp("verdicts")
    arguments = ["--strict-markers", *workers, "--streamsan", "test_sample.py"]
    return installed.run_pytest(folder, "verdicts.py", *arguments, TMPDIR=folder), folder


@pytest.fixture
def small(installed, tmp_path):
    return lambda *words, **more: installed.run_pytest(tmp_path, "small.py", *words, **more)


def test_exactly_the_faulty_tests_fail(verdicts):
    result, _ = verdicts
    assert [name for name in result.failures if "faulty" not in name] == []
    assert [name for name in result.passed if "faulty" in name] == []
    assert (len(result.failures), len(result.passed), result.returncode) == (20, 11, 1)


def test_each_failure_holds_its_own_report(verdicts):
    failures = verdicts[0].failures
    for name, kind in [
        ("test_faulty_race", "race"),
        ("test_faulty_again[1]", "race"),
        ("test_faulty_again[2]", "race"),
        ("test_faulty_late[1]", "host-buffer"),
        ("test_faulty_late[2]", "host-buffer"),
        ("test_faulty_xfail", "race"),
        ("test_faulty_stream", "wrong-stream"),
    ]:
        assert failures[name].count("streamsan: error:") == 1
        assert f"error: {kind}" in failures[name]
        assert name.split("[")[0] in failures[name]
    assert "noticed: the wait at the test's end" in failures["test_faulty_late[2]"]
    assert "error: race" in failures["test_faulty_child"]
    assert "its own failure" in failures["test_faulty_and_wrong"]
    assert "error: race" in failures["test_faulty_and_wrong"]


def test_a_bad_marker_names_the_cause(verdicts):
    failures = verdicts[0].failures
    assert "did you mean 'per-thread'" in failures["test_faulty_marker_value"]
    assert "takes one of expect=" in failures["test_faulty_marker_name"]
    assert "no fixture named 'steam'" in failures["test_faulty_marker_fixture"]


def test_warnings_are_in_the_summary_and_nothing_is_said_twice(verdicts):
    result, folder = verdicts
    summary, after_pytest = result.stdout.split("streamsan summary")[1].split("passed")
    assert "::test_warning\n" in summary and "warning: wrong-stream" in summary
    assert after_pytest.count("streamsan:") == 1 and "calls checked" in after_pytest
    assert list(folder.glob("streamsan*")) == []


def test_without_the_flag_it_does_nothing(installed, tmp_path):
    (tmp_path / "conftest.py").write_text(
        "import streamsan, sys\n"
        "assert not streamsan.is_active() and 'streamsan.plugin.start' not in sys.modules\n"
    )
    (tmp_path / "pytest.ini").write_text("[pytest]\nstreamsan_options = --expect=per-thread\n")
    strict = ["--strict-markers", "--strict-config", "-Werror"]
    result = installed.run_pytest(tmp_path, "verdicts.py", *strict)
    assert (result.returncode, result.failures) == (0, {})
    assert "streamsan:" not in result.stdout


def test_options_in_the_configuration_file(small, tmp_path):
    (tmp_path / "pyproject.toml").write_text(
        "[tool.pytest.ini_options]\n"
        'addopts = "--streamsan"\n'
        'streamsan_options = ["--expect=per-thread", "--json", "out.json"]\n'
    )
    (tmp_path / "known bugs.supp").write_text(f"wrong-stream:{SMALL_TEST}\n")
    (tmp_path / "below").mkdir()
    result = small("../test_sample.py", "--streamsan-options=--sarif=own", cwd=tmp_path / "below")
    assert (tmp_path / "below/own").exists()
    assert "error: wrong-stream" in result.failures[SMALL_TEST]
    (finding,) = json.loads((tmp_path / "out.json").read_text())["findings"]
    assert finding["labels"] == [f"test_sample.py::{SMALL_TEST}"]
    assert small("--streamsan-options=--suppressions='known bugs.supp'").returncode == 0
    assert small("--streamsan=off").returncode == 0


def test_fail_on_decides_what_fails_a_test(small):
    assert small("--streamsan", "-Werror", WHEN="warning").returncode == 0
    strict = small("--streamsan", "--streamsan-options=--fail-on=warning", WHEN="warning")
    assert "warning: wrong-stream" in strict.failures[SMALL_TEST]
    lax = small("--streamsan", STREAMSAN_OPTIONS="expect=per-thread:fail_on=never")
    assert lax.returncode == 0 and "error: wrong-stream" in lax.stdout


@pytest.mark.parametrize(
    ("argument", "status", "cause"),
    [
        ("--streamsan-options=--expekt=any", 2, "did you mean"),
        ("--streamsan-options=expect=any", USAGE_STATUS, "write each as --name"),
        ("--streamsan-options='", USAGE_STATUS, "No closing quotation"),
        ("-ostreamsan_wait=-1", USAGE_STATUS, "number of seconds"),
        ("--streamsan=thorugh", USAGE_STATUS, "thorugh"),
    ],
)
def test_bad_options_stop_the_run(small, argument, status, cause):
    result = small("--streamsan", argument)
    assert (result.returncode, result.passed) == (status, set())
    assert cause in result.stdout


@pytest.mark.parametrize("workers", [0, 1])
def test_an_error_outside_the_tests_fails_the_run(small, workers):
    result = small("--streamsan", f"-n{workers}", WHEN="import")
    assert (result.returncode, result.passed) == (FINDINGS_STATUS, {SMALL_TEST})
    assert "outside any test" in result.stdout
    assert result.stdout.count("error: host-buffer") == 1


@pytest.mark.parametrize("workers", [0, 1])
def test_a_crash_loses_no_report(small, tmp_path, workers):
    result = small("--streamsan", f"-n{workers}", WHEN="crash", TMPDIR=tmp_path)
    assert result.returncode != 0 and "error: race" in result.stdout


def test_a_stream_that_the_teardown_releases_does_not_hang_the_run(small):
    result = small("--streamsan", "-ostreamsan_wait=0.2", WHEN="blocked", timeout=60)
    assert result.returncode == 0 and "still busy" in result.stdout


def test_a_program_that_calls_pytest_main_runs_once(installed, tmp_path):
    shutil.copy(HERE / "samples/small.py", tmp_path / "test_sample.py")
    arguments = ["--streamsan", "--streamsan-options=--expect=per-thread"]
    script = f"import pytest; print('before'); print('status', int(pytest.main({arguments})))"
    result = run(installed.python, "-c", script, cwd=tmp_path, status=0, **STANDIN)
    assert result.stdout.count("before\n") == 1 and "status 1" in result.stdout
    assert "error: wrong-stream" in result.stdout


def test_plugin_objects_need_the_launcher(installed, tmp_path):
    shutil.copy(HERE / "samples/small.py", tmp_path / "test_sample.py")
    script = "import pytest; exit(pytest.main(['--streamsan'], [object()]))"
    program = [installed.python, "-c", script]
    assert "cannot restart" in run(*program, cwd=tmp_path, status=USAGE_STATUS, **STANDIN).stdout
    launcher = [installed.streamsan, "--expect=per-thread"]
    assert "1 failed" in run(*launcher, *program, cwd=tmp_path, status=1, **STANDIN).stdout


@pytest.fixture(scope="module")
def frameworks():
    """The folder from which the machine's Python imports PyTorch and CuPy."""
    script = "import cupy, torch; torch.ones(1).cuda(); print(torch.__path__[0] + '/..')"
    probe = run("sh", "-c", 'python3 -c "$0"', script)
    if probe.returncode:
        pytest.skip("needs a GPU, PyTorch and CuPy")
    return probe.stdout.splitlines()[-1]


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize("flag", ["--streamsan", "--streamsan=thorough"])
def test_real_pytorch_and_cupy(frameworks, installed, tmp_path, flag, workers):
    chosen = [] if "thorough" in flag else ["-k", "not (kernel and faulty)"]
    arguments = ["frameworks.py", flag, f"-n{workers}", *chosen]
    result = installed.run_pytest(tmp_path, *arguments, PYTHONPATH=frameworks)
    assert result.passed and all("fixed" in name for name in result.passed)
    assert all("faulty" in name for name in result.failures)
    assert "error: race" in result.failures["test_torch_copy[faulty]"]
    assert "error: use-after-free" in result.failures["test_cupy_copy[faulty]"]
