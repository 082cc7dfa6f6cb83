"""pip installs the package from the wheel, the source archive and a git URL."""

import sys
import tarfile

import pytest

from support import BUILD, DEPS, FINDINGS_STATUS, HERE, ROOT, STANDIN, VERSION, Environment, run


def assert_it_checks(environment):
    program = [environment.python, HERE / "samples/standin.py"]
    for command in [[environment.streamsan], [environment.python, "-m", "streamsan"]]:
        assert run(*command, "--version", cwd="/").stdout == f"streamsan {VERSION}\n"
        run(*command, *program, cwd="/", status=0, **STANDIN)
        faulty = run(*command, "--thorough", *program, cwd="/", FAULT=1, **STANDIN)
        assert faulty.returncode == FINDINGS_STATUS
        assert "error: race" in faulty.stdout and "standin.py:" in faulty.stdout
    native = environment.packages / "streamsan/native"
    assert (native / "lib/streamsan/libstreamsan-exact.so").exists()


@pytest.fixture(scope="module")
def from_source(tmp_path_factory):
    """make's variables for a quick build, whose objects the second route finds up to date."""
    if run(sys.executable, "-m", "pip", "index", "versions", "hatchling").returncode:
        pytest.skip("pip cannot reach an index")
    objects = tmp_path_factory.mktemp("objects")
    return {"BUILD": objects, "DEPS": DEPS, "CFLAGS": "-O0", "EXACT_ARCHITECTURES": "-arch=sm_75"}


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


def test_from_a_git_url(tmp_path, from_source):
    if run("git", "rev-parse", "HEAD").returncode:
        pytest.skip("not a git checkout")
    assert_it_checks(Environment(tmp_path, f"git+{ROOT.as_uri()}", **from_source))


def test_from_the_source_archive(tmp_path, from_source):
    run(sys.executable, "-m", "hatchling", "build", "-t", "sdist", "-d", tmp_path, status=0)
    archive = tmp_path / f"streamsan-{VERSION}.tar.gz"
    # Objects from the git route would hide a source that the archive lacks.
    with tarfile.open(archive) as contents:
        packed = {name.partition("/")[2] for name in contents.getnames()}
    sources = [path for top in ("src", "interpose") for path in (ROOT / top).rglob("*.*")]
    assert {str(path.relative_to(ROOT)) for path in sources} <= packed
    assert not any(name.startswith(("build/", ".deps")) for name in packed)
    assert_it_checks(Environment(tmp_path / "environment", archive, **from_source))
