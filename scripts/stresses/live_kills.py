"""Kills a live sandbox's supervisor at seeded moments. A moment is a count of its system calls."""

import os
import signal
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from .leftovers import Baseline
from .live_sandbox import AS_AGENT, STOPPED, LiveSandbox, check_aftermath, make_place, reap_orphans
from .place import Place
from .ptrace import Call, Tracee
from .tracing import LAUNCHER, Tracer
from .trial import Trial
from .workers import WORKERS, share_out

KILLS = 300
WAYS = ["--profile busy-low", f"--profile busy-medium {' '.join(AS_AGENT)}"]
# Each step with the status that it has in a sandbox that stands.
LIFE = {
    'start victim "$@"': 0,
    "exec victim -c 'sleep 600 & setsid sleep 600 & exit 3'": 3,
    "exec victim --detach -- sleep 600": 0,
    "exec victim --context kept -c '(exit 4)'": 4,
    "cp ../note victim:/tmp/note": 0,
    "stop victim": 0,
}
SCRIPT = "".join(f'"$0" {step} >/dev/null 2>../{number}.errors; echo $?\n' for number, step in enumerate(LIFE))
SUPERVISOR = f"{LAUNCHER}.1.1"  # The shell's first child is `start`.


class SupervisorKiller(Tracer):
    def __init__(self, moment: int | None = None) -> None:
        super().__init__()
        self.moment = moment
        self.calls = 0

    def start(self, place: Place, argv: list[str]) -> int:
        return super().start(place, ["/bin/bash", "-c", SCRIPT, *argv])

    def wants_calls(self, tracee: Tracee) -> bool:
        return tracee.lineage == SUPERVISOR

    def entering(self, tracee: Tracee, _call: Call) -> bool:
        self.calls += 1
        if self.calls == self.moment:
            os.kill(tracee.pid, signal.SIGKILL)
        return True

    def live(self, place: Place, way: str) -> list[int]:
        """The status of each step. It returns only once every process has ended."""
        place.write("note", "text")
        return [int(status) for status in self.run(place, *way.split()).output.split()]


@dataclass
class Verdict:
    case: str
    first_failure: str
    complaints: list[str]


def kill_once(place: Place, way: str, moment: int) -> Verdict:
    killer = SupervisorKiller(moment)
    statuses = killer.live(place, way)
    complaints = killer.complaints + place.chain_complaints()
    failures: list[str] = []
    for number, ((step, usual), status) in enumerate(zip(LIFE.items(), statuses, strict=True)):
        errors = (place.folder / f"{number}.errors").read_text()
        if status != usual or failures:
            failures.append(step.split()[0])
            if status != 125 or not errors:
                complaints.append(f"{step}: {status}: {errors}")
    again = LiveSandbox(place, "victim")
    if (following := (again.exec("--", "echo", "ran").output, again.stop().ending())) != ("ran\n", STOPPED):
        complaints.append(f"the next sandbox of that name: {following}")
    reap_orphans()
    return Verdict(f"{way}, at call {moment}", failures[0] if failures else "", complaints)


def kill_some(trial: Trial, worker: int, moments: Sequence[tuple[str, int]]) -> list[Verdict]:
    place = make_place(trial, f"killer-{worker}")
    return [kill_once(place, way, moment) for way, moment in moments]


def kill_supervisors(trial: Trial) -> None:
    baseline, dice, moments = Baseline(), trial.dice("kills"), []
    rehearsal, each = make_place(trial, "rehearsal"), trial.scaled(KILLS // len(WAYS), least=3)
    rehearsal.prepare("--", "true")
    for way in WAYS:
        counter = SupervisorKiller()
        trial.expect(f"{way}, not killed", counter.live(rehearsal, way), list(LIFE.values()))
        # One moment from each of as many equal stretches of its life.
        moments += [(way, 1 + int((index + dice.random()) * counter.calls / each)) for index in range(each)]
    dice.shuffle(moments)
    verdicts = share_out(partial(kill_some, trial), moments)
    for verdict in verdicts:
        trial.blame(verdict.case, verdict.complaints)

    places = [make_place(trial, f"killer-{worker}") for worker in range(WORKERS)]
    for place in places:
        place.prepare("--", "true")  # Another worker's supervisor may have been killed since this one's last.
    events = check_aftermath(trial, "after killed supervisors", baseline, *places)
    steps = Counter(verdict.first_failure for verdict in verdicts)
    missed = steps.pop("", 0)
    trial.blame("the moments", [] if 2 * missed < len(verdicts) else ["most sandboxes had ended before theirs"])
    trial.report(f"{steps.total()} supervisors killed, first noticed by: "
                 f"{', '.join(f'{step} {count}' for step, count in sorted(steps.items()))}; {missed} had ended; "
                 f"{sum(event['type'] == 'run_lost' for event in events)} runs recorded as lost")
