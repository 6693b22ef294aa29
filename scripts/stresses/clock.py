"""Sets the wall clock back, for agtsbx's processes alone."""

import time
from datetime import datetime

from . import ptrace
from .leftovers import Baseline
from .place import Finished, Place
from .ptrace import Call, Tracee
from .tracing import LAUNCHER, Tracer
from .trial import Trial

AT_IGNORE, AT_SYSINFO_EHDR = 1, 33
WALL_CLOCKS = (0, 5)  # CLOCK_REALTIME, and its coarse twin
WORD, HOUR = 8, 3600
SETBACKS = {"ten minutes": 600, "two days": 48 * HOUR, "ten years": 87_600 * HOUR}


class Turner(Tracer):
    """The binary is static, so nothing can be preloaded, and a time namespace leaves the wall clock alone."""

    def __init__(self, seconds: int, midway: bool = False) -> None:
        super().__init__()
        self.seconds, self.is_back = seconds, not midway

    def executed(self, tracee: Tracee) -> None:
        if tracee.lineage != LAUNCHER:
            self.is_back = True
            return
        # Without the vDSO, the C library asks the kernel. Its address lies beyond the arguments and variables.
        address = tracee.fetch(ptrace.PEEKUSER, ptrace.RSP)
        address += WORD * (tracee.fetch(ptrace.PEEKDATA, address) + 2)
        while tracee.fetch(ptrace.PEEKDATA, address):
            address += WORD
        address += WORD
        while kind := tracee.fetch(ptrace.PEEKDATA, address):
            if kind == AT_SYSINFO_EHDR:
                tracee.request(ptrace.POKEDATA, address, AT_IGNORE)
            address += 2 * WORD

    def wants_calls(self, tracee: Tracee) -> bool:
        return tracee.lineage == LAUNCHER

    def leaving(self, tracee: Tracee, call: Call) -> None:
        first, second = call.arguments[:2]
        address = (second if call.name == "clock_gettime" and first in WALL_CLOCKS
                   else first if call.name in ("gettimeofday", "time") else 0)
        if self.is_back and address:
            tracee.request(ptrace.POKEDATA, address, tracee.fetch(ptrace.PEEKDATA, address) - self.seconds)
        if self.is_back and call.name == "time":
            tracee.request(ptrace.POKEUSER, ptrace.RAX, tracee.fetch(ptrace.PEEKUSER, ptrace.RAX) - self.seconds)


def set_back(trial: Trial, name: str, seconds: int) -> int:
    place, baseline = Place(trial.binary, trial.scratch / name), Baseline()
    runs: list[Finished] = []

    def run(case: str, arguments: str, wanted: tuple[int, str, str | None], midway: bool = False) -> Finished:
        turner = Turner(seconds, midway)
        runs.append(turner.run(place, *arguments.split()))
        trial.blame(f"{name} back, {case}", turner.complaints)
        trial.expect(f"{name} back, {case} ({runs[-1].errors.strip()})", runs[-1].ending(), wanted)
        trial.blame(f"{name} back, {case}", [] if 0 <= runs[-1].result["usage"]["wall_seconds"] < 600 else ["its time"])
        return runs[-1]

    place.write("once.yaml", "extends: medium\nrate_limits: {max_executions_per_hour: 1}\n")
    counted = "--profile ../once.yaml --agent-id counted -- true"
    place.prepare(*counted.split())
    place.prepare("quarantine", "culprit")
    place.prepare("elevate", "raised", "--ring", "2", "--ttl", "5m", "--reason", "a trial")

    before = time.time()
    started = datetime.fromisoformat(run("a run", "-- true", (0, "exited", None)).result["started_at"]).timestamp()
    trial.blame(name, [] if before - 1 <= started + seconds <= time.time() + 1 else ["the clock was not set back"])
    run("during a run", "--agent-id busy -- true", (0, "exited", None), midway=True)
    run("before a timeout", "--timeout 0.3 --cpu unlimited -- sleep 600", (124, "timeout", "wall_time"), midway=True)
    run("a quarantine", "--agent-id culprit -- true", (125, "refused", "quarantined"))
    # A quota is not reset by a small step, and does not shut the agent out for the length of a large one.
    run("a quota", counted, (125, "refused", "rate_limit") if seconds < HOUR else (0, "exited", None))
    trial.expect(f"{name} back, the ring from an elevation that has not begun",
                 run("an elevation", "--agent-id raised -- true", (0, "exited", None)).result["ring"], 3)

    place.prepare("--agent-id", "busy", "--", "true")
    closed = [event["run_id"] for event in place.events() if event["type"] in ("run_finished", "run_refused")]
    trial.expect(f"{name} back, closing events", [closed.count(one.result["run_id"]) for one in runs], [1] * len(runs))
    trial.blame(f"{name} back", place.chain_complaints() + baseline.complaints(place))
    return len(runs)


def set_clock_back(trial: Trial) -> None:
    runs = sum(set_back(trial, name, seconds) for name, seconds in SETBACKS.items())
    trial.report(f"{runs} runs with the clock set back by {', '.join(SETBACKS)}")
