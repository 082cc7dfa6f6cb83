"""The pytest plugin's options and start-up. Without --streamsan, nothing else is imported."""

from collections.abc import Iterator

import pytest

_MARKER = (
    "streamsan(expect=None, expect_fixture=None, ignore=False): under --streamsan, the stream or "
    "--expect policy that the test must keep to, or the fixture that gives the stream; or leave "
    "the test unchecked"
)


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("streamsan", "CUDA stream checks")
    # Each spelling is a flag: an optional value would swallow the path in `--streamsan tests`.
    for flag, level, meaning in [
        ("--streamsan", [], "check how the tests use CUDA streams; a finding fails its test"),
        ("--streamsan=thorough", ["--thorough"], "the same, with streamsan's --thorough"),
        ("--streamsan=off", None, "undo an earlier --streamsan, such as one in addopts"),
    ]:
        group.addoption(flag, dest="streamsan", action="store_const", const=level, help=meaning)
    group.addoption(
        "--streamsan-options",
        default="",
        metavar="OPTIONS",
        help="options of the streamsan command, after those of the configuration file",
    )
    parser.addini("streamsan_options", "options of the streamsan command", type="args")
    # pytest's own TOML table insists on the type, and pytest 7 has none for numbers.
    parser.addini(
        "streamsan_wait",
        "the most seconds to wait for a test's device work, or 0 for no wait",
        type="float" if pytest.version_tuple >= (8, 4) else "string",
        default=10,
    )


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Iterator[None]:
    """Comes before pytest captures output, and before a conftest.py can use CUDA."""
    if early_config.known_args_namespace.streamsan is not None:
        from streamsan.plugin.start import start

        start(early_config)
    yield


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", _MARKER)
    if config.option.streamsan is not None and not config.pluginmanager.has_plugin("streamsan-run"):
        raise pytest.UsageError(
            "--streamsan: a conftest.py is too late to load the plugin; use `-p streamsan`"
        )
