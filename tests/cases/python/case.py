"""Shared by every Python program in the corpus. Exit 64 = bad usage."""

import sys

BACKLOG = 20_000_000  # device clock cycles: roughly 10 ms


def want_bug():
    if sys.argv[1:] not in (["bug"], ["fix"]):
        print(f"usage: {sys.argv[0]} bug|fix", file=sys.stderr)
        sys.exit(64)
    return sys.argv[1] == "bug"
