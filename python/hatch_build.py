"""Puts the checker into the wheel, as the tree that `make install` writes."""

import importlib.metadata
import os
import platform
import subprocess
import tempfile
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CheckerHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            raise RuntimeError("streamsan has no editable install; leave out -e")
        self.scratch = tempfile.TemporaryDirectory()
        # `make wheel` names a tree that it has built for old systems, and the tag that says so.
        tree = os.environ.get("STREAMSAN_WHEEL_TREE") or self.build_for_this_machine()
        system = os.environ.get("STREAMSAN_WHEEL_SYSTEM", "linux")
        build_data["force_include"][tree] = "streamsan/native"
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-{system}_{platform.machine()}"

    def build_for_this_machine(self) -> str:
        # pip must not install system packages, so what is missing goes to .deps/ in the sources.
        self.make("deps", "APT=no")
        sanitizer_api = importlib.metadata.distribution("nvidia-cuda-sanitizer-api")
        self.make(
            f"-j{len(os.sched_getaffinity(0))}",
            "install",
            "DESTDIR=",
            f"PREFIX={self.scratch.name}",
            f"SANITIZER_HOME={sanitizer_api.locate_file('nvidia/cu13/compute-sanitizer')}",
            "SANITIZER_FALLBACK=",
        )
        return self.scratch.name

    def make(self, *arguments: str) -> None:
        # pip isolates a build through PYTHONPATH, which would hide pip itself from `make deps`.
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        subprocess.run(["make", *arguments], cwd=self.root, env=environment, check=True)

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
