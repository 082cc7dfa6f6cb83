"""Usage: conda_install.py FOLDER PACKAGE...

Installs conda-forge packages with py-rattler, on a machine that has pip but no conda client.
"""

import asyncio
import os
import sys

from rattler import VirtualPackage, install, solve


async def create(folder, packages):
    records = await solve(["conda-forge"], packages, virtual_packages=VirtualPackage.detect())
    await install(records, folder, show_progress=False)


asyncio.run(create(sys.argv[1], sys.argv[2:]))
os._exit(0)  # rattler's worker threads can crash while the interpreter shuts down
