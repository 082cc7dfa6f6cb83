"""What the Python workloads share.

A workload is correct when run with no argument. An argument names a fault to plant, and a comment
"planted: NAME" stands above the line that the checker must then point to.
"""

import hashlib
import sys


def chosen_fault(*names):
    """Returns the fault named on the command line, or None."""
    arguments = sys.argv[1:]
    if not arguments:
        return None
    if len(arguments) > 1 or arguments[0] not in names:
        sys.exit(f"usage: {sys.argv[0]} [{' | '.join(names)}]")
    return arguments[0]


def show(label, *arrays):
    """Prints a digest of NumPy arrays, so that two runs compare bit for bit."""
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(array.tobytes())
    print(label, digest.hexdigest()[:16])
