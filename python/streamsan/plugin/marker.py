"""Reads @pytest.mark.streamsan."""

from dataclasses import dataclass

import pytest

from streamsan._streams import handle_of


@dataclass(frozen=True)
class Marker:
    expect: object = None  # a value of --expect, or a stream
    expect_fixture: str | None = None
    ignore: bool = False

    @staticmethod
    def of(item: pytest.Item) -> "Marker":
        mark = item.get_closest_marker("streamsan")
        if mark is None:
            return Marker()
        if mark.args or len(mark.kwargs) != 1 or set(mark.kwargs) - set(vars(Marker())):
            pytest.fail(
                "@pytest.mark.streamsan takes one of expect=, expect_fixture= and ignore=",
                pytrace=False,
            )
        return Marker(**mark.kwargs)

    def stream(self, item: pytest.Item) -> int | None:
        """The handle of the one stream that the test may use. Its fixtures must be set up."""
        if self.expect_fixture is None:
            return None if self.expect is None else handle_of(self.expect)
        fixtures = getattr(item, "funcargs", {})
        if self.expect_fixture not in fixtures:
            pytest.fail(
                f"@pytest.mark.streamsan: the test uses no fixture named {self.expect_fixture!r}",
                pytrace=False,
            )
        return handle_of(fixtures[self.expect_fixture])
