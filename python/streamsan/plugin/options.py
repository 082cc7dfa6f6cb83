"""The launcher's options, from pytest's configuration file and command line."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from streamsan import _command


def launcher_options(config: pytest.Config) -> list[str]:
    given = config.known_args_namespace
    try:
        configured = _one_word_each(config.getini("streamsan_options"))
        typed = _one_word_each(shlex.split(given.streamsan_options))
    except (TypeError, ValueError) as error:
        raise pytest.UsageError(f"cannot read streamsan's options: {error}") from error
    if configured and config.inipath:
        configured = _with_paths_from(config.inipath.parent, configured)
    return [*configured, *typed, *given.streamsan]


def _one_word_each(words: list[str]) -> list[str]:
    """Joins `--name value`, and refuses what the launcher would take for the command to run."""
    options: list[str] = []
    for word in words:
        if word.startswith("-") and word.strip("-"):
            options.append(word)
        elif options and "=" not in options[-1] and word != "--":
            options[-1] += f"={word}"
        else:
            raise ValueError(f"'{word}' is no option; write each as --name or --name=value")
    return options


def _with_paths_from(folder: Path, options: list[str]) -> list[str]:
    """A configuration file must mean the same wherever pytest is started."""
    usage = subprocess.check_output([_command.program("streamsan"), "--help"], text=True)
    takes_path = re.findall(r"(--[a-z-]+)=(?:FILE|DIR)\b", usage)

    def resolve(option: str) -> str:
        name, _, value = option.partition("=")
        is_path = name.lower().replace("_", "-") in takes_path and value not in ("", "-")
        return f"{name}={os.path.join(folder, value)}" if is_path else option

    return [resolve(option) for option in options]
