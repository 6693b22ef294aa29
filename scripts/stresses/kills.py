"""Kills the launcher at seeded moments. A moment is a count of system calls, so load does not shift it."""

import os
import signal
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from .leftovers import Baseline
from .place import NO_QUOTA, Place
from .ptrace import Call, Tracee
from .tracing import LAUNCHER, Tracer
from .trial import Trial
from .workers import share_out

KILLS = 500
COMMAND = ["--", "/bin/bash", "-c", "sleep 600 & setsid sleep 600 & /bin/true; exit 3"]
WAYS = [
    "--profile ../low.yaml",
    "--profile ../low.yaml --agent-id victim --trust-score 0.9",
    "--profile ../medium.yaml --agent-id victim --trust-score 0.9",
    "--profile ../medium.yaml --backend landlock",
]
PHASES = ("before the command", "while it ran", "after it")


class Killer(Tracer):
    def __init__(self, moment: int | None = None) -> None:
        super().__init__()
        self.moment = moment
        self.calls = 0
        self.command: Tracee | None = None
        self.phase = ""

    def wants_calls(self, tracee: Tracee) -> bool:
        return not self.phase or tracee is self.command

    def executed(self, tracee: Tracee) -> None:
        if tracee.lineage != LAUNCHER and not self.command:
            self.command = tracee

    def entering(self, tracee: Tracee, call: Call) -> bool:
        if self.phase:
            # The command is held back from ending, so only the launcher's death can end the sandbox.
            return not (tracee is self.command and call.name == "exit_group")
        if self.launcher in self.tracees and self.tracees[self.launcher].execs:
            self.calls += 1
            if self.calls == self.moment:
                self.phase = PHASES[0 if not self.command else 1 if self.command.pid in self.tracees else 2]
                os.kill(self.launcher, signal.SIGKILL)
        return True


@dataclass
class Verdict:
    case: str
    phase: str
    complaints: list[str]


def make_place(trial: Trial, name: str) -> Place:
    place = Place(trial.binary, trial.scratch / name)
    for level in ("low", "medium"):
        place.write(f"{level}.yaml", f"extends: {level}\n{NO_QUOTA}")
    return place


def kill_runs(trial: Trial, worker: int, moments: Sequence[tuple[str, int]]) -> list[Verdict]:
    place, verdicts = make_place(trial, f"worker-{worker}"), []
    for way, moment in moments:
        killer = Killer(moment)
        killer.run(place, *way.split(), *COMMAND)
        complaints = killer.complaints + place.chain_complaints()
        if (following := place.run(*way.split(), "--", "true")).status != 0 or following.errors:
            complaints.append(f"the next run: {following.status}: {following.errors}")
        verdicts.append(Verdict(f"{way}, at call {moment}", killer.phase, complaints))
    return verdicts


def kill_launchers(trial: Trial) -> None:
    baseline, dice, moments = Baseline(), trial.dice(), []
    rehearsal, each = make_place(trial, "rehearsal"), trial.scaled(KILLS // len(WAYS), least=4)
    for way in WAYS:
        rehearsal.prepare(*way.split(), "--", "true")
        counter = Killer()
        trial.expect(f"{way}, not killed", counter.run(rehearsal, *way.split(), *COMMAND).ending(), (3, "exited", None))
        # One moment from each of as many equal stretches of its life.
        moments += [(way, 1 + int((index + dice.random()) * counter.calls / each)) for index in range(each)]
    dice.shuffle(moments)
    verdicts = share_out(partial(kill_runs, trial), moments)
    for verdict in verdicts:
        trial.blame(verdict.case, verdict.complaints)

    places, lost = [make_place(trial, folder.name) for folder in trial.scratch.glob("worker-*")], 0
    for place in places:
        place.prepare("--", "true")  # Another worker's run may have been killed since this one's last.
        events = place.events()
        started = Counter(event["run_id"] for event in events if event["type"] == "run_started")
        closed = Counter(event["run_id"] for event in events if event["type"] in ("run_finished", "run_lost"))
        trial.expect("runs that were not closed exactly once", (started - closed) + (closed - started), Counter())
        trial.blame("afterwards", place.chain_complaints())
        lost += sum(event["type"] == "run_lost" for event in events)
    trial.blame("after the next runs", baseline.complaints(*places))
    phases = Counter(verdict.phase for verdict in verdicts)
    trial.blame("the moments", [] if 2 * phases[""] < len(verdicts) else ["most runs had ended before theirs"])
    trial.report(f"{len(verdicts) - phases['']} launchers killed: "
                 f"{', '.join(f'{phases[phase]} {phase}' for phase in PHASES)}; "
                 f"{phases['']} had ended; {lost} runs recorded as lost")
