"""What runs have left on the host. In a part's enclosure, all of it is that part's."""

import os
from pathlib import Path

from . import cgroups
from .place import Place


def processes() -> list[str]:
    """Zombies too: the part is PID 1, and reaps only its own children."""
    return [Path(f"/proc/{name}/stat").read_text()[:40] for name in os.listdir("/proc")
            if name.isdigit() and int(name) != os.getpid()]


def mounts() -> set[str]:
    return set(Path("/proc/self/mountinfo").read_text().splitlines())


def run_cgroups() -> set[Path]:
    return {folder for parent in cgroups.folders_of("self") for folder in parent.glob("agtsbx*")}


def files(place: Place) -> list[str]:
    folders = (place.temporary, place.work, place.state / "running", place.state / "sandboxes/v1")
    return [str(file) for folder in folders for file in folder.glob("*")]


class Baseline:
    def __init__(self) -> None:
        self.mounts, self.cgroups = mounts(), run_cgroups()

    def complaints(self, *places: Place) -> list[str]:
        left: dict[str, list[str]] = {
            "processes": processes(),
            "mounts": sorted(mounts() - self.mounts),
            "cgroups": sorted(map(str, run_cgroups() - self.cgroups)),
            "files": [file for place in places for file in files(place)],
        }
        return [f"{len(found)} {kind} left, such as {found[0]}" for kind, found in left.items() if found]
