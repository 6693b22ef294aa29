"""Calls the agtsbx binary."""

import contextlib
import json
import os
import subprocess
from typing import Any, Iterator, Mapping

from .config import Path
from .errors import BadInput, Unavailable

Done = subprocess.CompletedProcess[bytes]


@contextlib.contextmanager
def starting(binary: Path) -> Iterator[None]:
    """Explains why a process of the binary could not be started."""
    try:
        yield
    except ValueError as error:
        raise BadInput(f"a setting cannot be passed to agtsbx: {error}") from None
    except OSError as error:
        raise Unavailable(f"cannot run {binary}: {error.strerror}; put agtsbx on PATH, or give binary or url",
                          "no_binary") from None


def call(binary: Path, arguments: list[str], stdin: bytes = b"") -> Done:
    with starting(binary):
        return subprocess.run([binary, *arguments], input=stdin, capture_output=True)


def complaint_of(done: Done) -> str:
    return done.stderr.decode(errors="replace").strip().removeprefix("agtsbx: ")


def answer_of(done: Done) -> dict[str, Any]:
    with contextlib.suppress(ValueError):
        if isinstance(answer := json.loads(done.stdout), dict):
            return answer
    raise Unavailable(f"{done.args[0]} ended with {done.returncode} and no result: {complaint_of(done)}", "no_result")


def option_name(setting: str) -> str:
    return "--config" if setting == "config_file" else "--" + setting.rstrip("_").replace("_", "-")


def options(settings: Mapping[str, Any]) -> list[str]:
    """With "=", no value can be taken for an option."""
    return [f"{option_name(name)}={os.fspath(value) if isinstance(value, os.PathLike) else value}"
            for name, value in settings.items() if value is not None]


def start_in_workspace(settings: Mapping[str, Any]) -> list[str]:
    """The option for that, unless the settings name no workspace or the current folder is in it already."""
    workspace = settings.get("workspace")
    if not isinstance(workspace, (str, os.PathLike)) or settings.get("workdir") is not None:
        return []
    folder = os.path.realpath(os.path.expanduser(workspace))
    if settings.get("workspace_mode") == "none" or os.path.commonpath([folder, os.getcwd()]) == folder:
        return []
    return options({"workdir": folder})
