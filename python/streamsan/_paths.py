"""Where the package keeps the checker."""

import os

PREFIX = os.path.join(os.path.dirname(os.path.abspath(__file__)), "native")
"""The folder that holds bin/, lib/ and include/, as `make install` lays them out."""

LIBRARY = os.path.join(PREFIX, "lib", "libstreamsan.so")
"""The library to name in LD_PRELOAD."""
