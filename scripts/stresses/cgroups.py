"""Finds a process's cgroups, and gives a part its own."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

TOP = Path("/sys/fs/cgroup")
CONTROLLERS = {"memory", "cpu", "cpuacct", "pids"}
# These hold even if every sandbox fails.
BOUNDS = {"memory.limit_in_bytes": 4 << 30, "pids.max": 4000}


def is_version_2() -> bool:
    return (TOP / "cgroup.controllers").exists()


def folders_of(process: int | str) -> list[Path]:
    lines = [line.split(":", 2) for line in Path(f"/proc/{process}/cgroup").read_text().splitlines()]
    return [TOP / controllers / path.lstrip("/") for _, controllers, path in lines
            if (not controllers if is_version_2() else CONTROLLERS & set(controllers.split(",")))]


@contextmanager
def own_folders() -> Iterator[list[Path]]:
    """No other agtsbx sweeps in these. On version 2 there are none: agtsbx would make no cgroup in a shared one."""
    folders = [] if is_version_2() else [parent / f"stress-{os.getpid()}" for parent in folders_of("self")]
    try:
        for folder in folders:
            folder.mkdir()
            for name, bound in BOUNDS.items():
                if (folder / name).exists():
                    (folder / name).write_text(str(bound))
        yield folders
    finally:
        for folder in folders:
            for inner, _, _ in os.walk(folder, topdown=False):
                os.rmdir(inner)
