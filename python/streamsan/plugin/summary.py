"""The findings that failed no test, for the end of pytest's output."""

from typing import Any

import pytest

from streamsan.plugin.inbox import Finding

_MOST_NAMED = 5
_OUTSIDE = "outside any test"
_SPELLING = "Here --thorough is --streamsan=thorough, and other options go in --streamsan-options."


class Summary:
    def __init__(self) -> None:
        self.outside_tests: list[Finding] = []
        self._of_tests: list[tuple[str, Finding]] = []

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._of_tests += [(report.nodeid, each) for each in getattr(report, "streamsan", [])]

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        """An xdist worker has ended. One that crashed has no output."""
        self.outside_tests += getattr(node, "workeroutput", {}).get("streamsan", [])

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        mistakes: dict[tuple[str, bool], tuple[Finding, dict[str, None]]] = {}
        for place, finding in [*self._of_tests, *((_OUTSIDE, each) for each in self.outside_tests)]:
            mistakes.setdefault((finding["id"], finding["fails"]), (finding, {}))[1][place] = None
        if mistakes:
            terminalreporter.section("streamsan summary", yellow=True)
        for finding, places in mistakes.values():
            lines = list(places)[:_MOST_NAMED]
            if len(places) > _MOST_NAMED:
                lines.append(f"and {len(places) - _MOST_NAMED} more tests")
            terminalreporter.line("\n".join([*lines, finding["text"]]))
        if any("--" in finding["text"] for finding, _ in mistakes.values()):
            terminalreporter.line(_SPELLING)
