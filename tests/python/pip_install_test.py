"""pip installs the package from the wheel, the source archive and a git URL."""

import os
import sys
import time

import pytest

from support import BUILD, DEPS, FINDINGS_STATUS, HERE, ROOT, STANDIN, VERSION, Environment, run

SAMPLE = HERE / "samples/standin.py"


def assert_it_checks(environment):
    program = [environment.python, SAMPLE]
    for command in [[environment.streamsan], [environment.python, "-m", "streamsan"]]:
        assert run(*command, "--version", cwd="/").stdout == f"streamsan {VERSION}\n"
        run(*command, *program, cwd="/", status=0, **STANDIN)
        faulty = run(*command, "--thorough", *program, cwd="/", FAULT=1, **STANDIN)
        assert faulty.returncode == FINDINGS_STATUS
        assert "error: race" in faulty.stdout and "standin.py:" in faulty.stdout


def run_thorough(environment):
    """Returns the output, which ends with the files that the checked process has mapped."""
    script = "import standin; print(open('/proc/self/maps').read())"
    words = [environment.streamsan, "--thorough", environment.python, "-c", script]
    no_hints = {"LD_LIBRARY_PATH": "", "STREAMSAN_SANITIZER_API": ""}
    return run(*words, cwd="/", status=0, **STANDIN, **no_hints).stdout


def assert_it_loads_nvidias_wheel(environment):
    output = run_thorough(environment)
    assert f"{environment.packages}/nvidia/" in output and "libstreamsan-exact.so" in output


@pytest.fixture(scope="module")
def from_source(tmp_path_factory):
    """make's variables for a quick build."""
    if run(sys.executable, "-m", "pip", "index", "versions", "hatchling").returncode:
        pytest.skip("pip cannot reach an index")
    objects = tmp_path_factory.mktemp("objects")
    return {"BUILD": objects, "DEPS": DEPS, "CFLAGS": "-O0", "EXACT_ARCHITECTURES": "-arch=sm_75"}


def test_from_the_source_archive(tmp_path, from_source):
    run(sys.executable, "-m", "hatchling", "build", "-t", "sdist", "-d", tmp_path, status=0)
    archive = tmp_path / f"streamsan-{VERSION}.tar.gz"
    environment = Environment(tmp_path / "environment", f"{archive}[thorough]", **from_source)
    assert_it_checks(environment)
    assert_it_loads_nvidias_wheel(environment)


def test_from_a_git_url(tmp_path, from_source):
    if run("git", "rev-parse", "HEAD").returncode:
        pytest.skip("not a git checkout")
    # The archive's objects spare a second compilation. install_test compiles a clone.
    later = time.time() + 3600
    for made in from_source["BUILD"].glob("obj/**/*.*"):
        os.utime(made, (later, later))
    environment = Environment(tmp_path, f"streamsan[thorough] @ git+{ROOT.as_uri()}", **from_source)
    assert_it_checks(environment)
    assert_it_loads_nvidias_wheel(environment)


def test_from_the_wheel(tmp_path):
    if not (DEPS / "dist/bin/gcc").exists():
        pytest.skip("needs the toolchain from `make dist-deps`")
    # The tarball's test builds in the same folder, so the checker is compiled once for both.
    folder = BUILD / "tests"
    run("flock", folder, "make", "wheel", f"BUILD={folder}", f"DEPS={DEPS}", status=0)
    (wheel,) = folder.glob(f"streamsan-{VERSION}-py3-none-manylinux_2_28_*.whl")
    environment = Environment(tmp_path, wheel)
    assert_it_checks(environment)
    native = environment.packages / "streamsan/native"
    assert (native / "lib/streamsan/libdw.so.1").exists()
    assert list(native.glob("share/doc/streamsan/licenses/elfutils*"))
    assert "--test-dir" in run(tmp_path / "bin/streamsan-ctest", "--help", status=0).stdout

    # Without the extra it uses the machine's toolkit, or says what to install.
    assert (native / "lib/streamsan/libstreamsan-exact.so").exists()
    output = run_thorough(environment)
    assert "libstreamsan-exact.so\n" in output or "pip install 'nvidia-cuda-sanitizer" in output
