"""A live sandbox as its caller sees it, and the processes behind it."""

import json
import os
import subprocess
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from .leftovers import Baseline
from .place import NO_INTERFERENCE, NO_QUOTA, Finished, Place, Record, read_result
from .trial import PATIENCE_SECONDS, Trial

AS_AGENT = ["--agent-id", "agent", "--trust-score", "0.9"]
STOPPED = (0, "stopped", "manual")


def make_place(trial: Trial, name: str) -> Place:
    place = Place(trial.binary, trial.scratch / name,
                  NO_INTERFERENCE.replace("limits: {", "limits: {max_concurrent: unlimited, "))
    for level in ("low", "medium"):
        place.write(f"home/.config/agtsbx/profiles/busy-{level}.yaml", f"extends: {level}\n{NO_QUOTA}")
    return place


def comes_true(condition: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.01)
    return True


def reap_orphans() -> None:
    """A supervisor outlives `start`, and so comes to this process. Nobody else may be waiting for a child."""
    def none_is_left() -> bool:
        try:
            while os.waitpid(-1, os.WNOHANG)[0] != 0:
                pass
        except ChildProcessError:
            return True
        return False

    comes_true(none_is_left)


def status_of(pid: int | str) -> dict[str, str]:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return {label: value.strip() for label, _, value in (line.partition(":") for line in lines)}


def living_processes() -> list[dict[str, str]]:
    found = []
    for name in filter(str.isdigit, os.listdir("/proc")):
        with suppress(FileNotFoundError, ProcessLookupError):
            found.append(status_of(name))
    return [status for status in found if not status["State"].startswith("Z")]


def count_running(program: str) -> int:
    return sum(status["Name"] == program for status in living_processes())


def kibibytes(pid: int, label: str) -> int:
    return int(status_of(pid)[label].split()[0])


def supervisor_and_init() -> tuple[int, int]:
    """Of the only sandbox, which has no gateway."""
    init, = (status for status in living_processes() if status["NSpid"].split()[1:] == ["1"])
    return int(init["PPid"]), int(init["Pid"])


def check_aftermath(trial: Trial, case: str, baseline: Baseline, *places: Place) -> list[Record]:
    """For when every sandbox has ended. Returns the events."""
    reap_orphans()
    trial.blame(case, baseline.complaints(*places))
    events = [event for place in places for event in place.events()]
    started = Counter(event["run_id"] for event in events if event["type"] == "run_started")
    closed = Counter(event["run_id"] for event in events if event["type"] in ("run_finished", "run_lost"))
    trial.expect(f"{case}: runs that were not closed exactly once", (started - closed) + (closed - started), Counter())
    trial.blame(case, [complaint for place in places for complaint in place.chain_complaints()])
    return events


class LiveSandbox:
    def __init__(self, place: Place, name: str, *options: str, level: str = "medium") -> None:
        self.place, self.name = place, name
        place.prepare("start", name, "--profile", f"busy-{level}", *options)

    def exec(self, *arguments: str) -> Finished:
        return self.place.call("exec", self.name, *arguments)

    def exec_with_result(self, file: Path, *arguments: str) -> Finished:
        finished = self.exec("--result", str(file), *arguments)
        finished.result = read_result(file)
        file.unlink(missing_ok=True)
        return finished

    def client(self, *arguments: str) -> subprocess.Popen[bytes]:
        """An `exec` that nobody waits for or reads yet."""
        return subprocess.Popen([self.place.binary, "exec", self.name, *arguments], cwd=self.place.work,
                                env=self.place.environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                                stderr=subprocess.DEVNULL)

    def stop(self) -> Finished:
        finished = self.place.call("stop", self.name, "--json")
        finished.result = json.loads(finished.output or "{}")
        return finished
