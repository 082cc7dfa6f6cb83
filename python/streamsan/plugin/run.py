"""Gives each finding to the test that caused it."""

import os
from collections.abc import Generator, Iterator
from contextlib import ExitStack
from typing import Any

import pytest

import streamsan
from streamsan._checker import Interface
from streamsan.plugin.inbox import Finding, Inbox
from streamsan.plugin.marker import Marker
from streamsan.plugin.summary import Summary
from streamsan.plugin.wait import DeviceWait

_STILL_BUSY = Finding(
    id="still-busy",
    fails=False,
    text="streamsan: note: the device was still busy when `streamsan_wait` ran out, so a finding "
    "in that work may fail a later test\n",
)


class CheckedRun:
    """The hooks of a pytest process, or an xdist worker, that has the checker loaded."""

    def __init__(self, config: pytest.Config, checker: Interface, wait: DeviceWait) -> None:
        self.config = config
        self.checker = checker
        self.wait = wait
        self.marker = Marker()
        self.expectation = ExitStack()
        self.timed_out = False
        self.summary = Summary()
        config.pluginmanager.register(self.summary)
        self.inbox = Inbox()
        config.add_cleanup(self.inbox.close)
        if failure := checker.open_inbox(os.fsencode(self.inbox.path)):
            raise pytest.UsageError(f"--streamsan: {self.inbox.path}: {os.strerror(failure)}")
        os.environ["STREAMSAN_INBOX"] = self.inbox.path

    def wait_for_devices(self) -> None:
        self.timed_out |= self.wait.times_out()

    def take_findings(self) -> list[Finding]:
        notes = [_STILL_BUSY] if self.timed_out else []
        self.timed_out = False
        return self.inbox.take() + notes

    def pytest_collection_finish(self) -> None:
        self.wait_for_devices()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self) -> Iterator[None]:
        self.summary.outside_tests += self.take_findings()
        yield
        self.inbox.begin_phase()

    # No wait follows the setup: it would hide a race between a fixture's work and the test's.
    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        self.marker = Marker()  # for the teardown, if the next line refuses the test's
        self.marker = Marker.of(item)
        self.inbox.begin_phase(item.nodeid, self.marker.ignore)

    # The expectation starts only now, since fixtures commonly work on the default stream.
    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_call(self, item: pytest.Item) -> None:
        self.inbox.begin_phase(item.nodeid, self.marker.ignore)
        if isinstance(self.marker.expect, str):
            if problem := self.checker.set_expect(self.marker.expect.encode()):
                pytest.fail(f"@pytest.mark.streamsan: {problem.decode()}", pytrace=False)
            self.expectation.callback(self.checker.set_expect, None)
        elif (stream := self.marker.stream(item)) is not None:
            self.expectation.enter_context(streamsan.expect(stream))

    @pytest.hookimpl(hookwrapper=True, specname="pytest_runtest_call")
    def pytest_runtest_call_ends(self) -> Iterator[None]:
        yield
        self.expectation.close()
        self.wait_for_devices()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Iterator[None]:
        self.inbox.begin_phase(item.nodeid, self.marker.ignore)
        yield
        self.wait_for_devices()

    # The outermost wrapper has the last word, so xfail and skip cannot hide a finding.
    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self) -> Generator[None, Any, None]:
        report = (yield).get_result()
        findings = self.take_findings()
        # xdist sends a report's extra attributes to the process that prints the summary.
        report.streamsan = [finding for finding in findings if not finding["fails"]]
        if failing := [finding for finding in findings if finding["fails"]]:
            _fail(report, failing)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        self.checker.report_held_back()
        self.inbox.remove()
        self.summary.outside_tests += self.take_findings()
        if hasattr(self.config, "workeroutput"):
            self.config.workeroutput["streamsan"] = self.summary.outside_tests


def _fail(report: pytest.TestReport, findings: list[Finding]) -> None:
    text = "\n".join(finding["text"] for finding in findings).rstrip()
    if not report.failed:
        report.longrepr = text
    elif hasattr(report.longrepr, "addsection"):
        report.longrepr.addsection("streamsan", text)  # type: ignore[union-attr]
    else:
        report.longrepr = f"{report.longrepr}\n\n{text}"
    report.outcome = "failed"
    vars(report).pop("wasxfail", None)
