"""Many launches at once, with every kind of ending."""

import os
import re
import select
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from .leftovers import Baseline
from .place import NO_QUOTA, Finished, Place, Record
from .trial import Trial

LAUNCHES, AT_ONCE, AGENTS = 20_000, 50, 10
LEVELS = ("low", "medium", "high")


@dataclass
class Kind:
    name: str
    weight: int
    arguments: list[str]
    ending: tuple[int, str, str | None]
    levels: tuple[str, ...] = LEVELS


KINDS = [
    Kind("success", 30, ["--", "true"], (0, "exited", None)),
    Kind("Landlock back end", 5, ["--backend", "landlock", "--", "true"], (0, "exited", None), LEVELS[1:]),
    # Among them are the statuses that agtsbx also gives of itself.
    *(Kind("exit status", 3, ["-c", f"exit {status}"], (status, "exited", None))
      for status in (1, 42, 124, 125, 126, 137, 255)),
    *(Kind("signal", 3, ["-c", f"kill -{number} $$"], (128 + number, "signalled", None)) for number in (6, 9, 11, 15)),
    Kind("orphan", 5, ["-c", "sleep 600 & exit 3"], (3, "exited", None), LEVELS[:2]),
    Kind("timeout", 5, ["--timeout", "0.2", "--cpu", "unlimited", "--", "sleep", "600"], (124, "timeout", "wall_time"),
         LEVELS[:2]),
    # It fills 48 MiB and then waits, because without a cgroup memory is only sampled.
    Kind("out of memory", 3, ["--memory", "16m", "-c", "dd if=/dev/zero bs=48M count=1 | sleep 600"],
         (137, "out_of_memory", "memory_limit"), LEVELS[:2]),
    Kind("process limit", 4, ["--max-processes", "3", "-c", "for _ in {1..6}; do sleep 600 & done; wait"],
         (137, "killed", "process_limit")),
    Kind("denied", 4, ["--", "aws"], (126, "refused", "command_denied")),
    Kind("denied inside", 4, ["-c", "aws; exit"], (126, "exited", None)),
    Kind("not found", 4, ["--", "no-such-program"], (127, "setup_failed", "not_found")),
    Kind("refused", 3, ["--ring", "2", "--network", "host", "--", "true"], (125, "refused", "ring_breach"), LEVELS[:1]),
]


@dataclass
class Launch:
    number: int
    kind: Kind
    level: str
    agent: str | None

    def arguments(self) -> list[str]:
        standing = ["--agent-id", self.agent, "--trust-score", "0.9"] if self.agent else []
        return ["--profile", f"busy-{self.level}", *standing, *self.kind.arguments]


def draw_launches(trial: Trial) -> list[Launch]:
    dice, count = trial.dice(), trial.scaled(LAUNCHES, least=2 * AT_ONCE)
    kinds = KINDS + dice.choices(KINDS, [kind.weight for kind in KINDS], k=count - len(KINDS))
    return [Launch(number, kind, dice.choice(kind.levels),
                   f"agent-{dice.randrange(AGENTS)}" if dice.random() < 0.5 else None)
            for number, kind in enumerate(kinds)]


def summaries_by_run(place: Place) -> dict[str, list[str]]:
    """For each run id, the status in each of its summaries."""
    summaries = defaultdict(list)
    for file in place.logs.glob("*.log"):
        text = file.read_text()
        run = re.search(r"^Run (\w+) ", text, re.MULTILINE)
        summaries[run[1] if run else file.name].append(" ".join(re.findall(r"^Exit Code: (\d+)$", text, re.MULTILINE)))
    return summaries


def closings_by_run(events: list[Record]) -> dict[str, list[str]]:
    closings = defaultdict(list)
    for event in events:
        if event["type"] in ("run_finished", "run_refused", "run_lost"):
            closings[event["run_id"]].append(str(event.get("exit_code", event["type"])))
    return closings


def launch_many(trial: Trial) -> None:
    place, baseline, launches = Place(trial.binary, trial.scratch / "caller"), Baseline(), draw_launches(trial)
    for level in LEVELS:
        place.write(f"home/.config/agtsbx/profiles/busy-{level}.yaml", f"extends: {level}\n{NO_QUOTA}")
    # Every launcher inherits this pipe, which reads as ended only when no copy is open anywhere.
    witness, inherited = os.pipe()

    def launch(one: Launch) -> Finished:
        finished = place.run(*one.arguments(), result_file=place.folder / f"{one.number}.json", inherited=(inherited,))
        finished.result = {key: finished.result.get(key) for key in ("run_id", "outcome", "reason", "exit_code")}
        return finished

    with ThreadPoolExecutor(AT_ONCE) as pool:
        endings = list(pool.map(launch, launches))
    os.close(inherited)
    trial.blame("afterwards", baseline.complaints(place) + place.chain_complaints())
    trial.blame("afterwards", [] if select.select([witness], [], [], 0)[0] else ["an inherited descriptor is open"])

    events = place.events()
    summaries, closings = summaries_by_run(place), closings_by_run(events)
    for one, finished in zip(launches, endings):
        case, run = f"{' '.join(one.arguments())} ({finished.errors.strip()})", finished.result["run_id"]
        trial.expect(case, finished.ending(), one.kind.ending)
        trial.expect(f"{case}: the status in its result, summaries and closing events",
                     (finished.result["exit_code"], summaries.get(run), closings.get(run)),
                     (finished.status, [str(finished.status)], [str(finished.status)]))
    trial.expect("runs with a summary, and with a closing event", (len(summaries), len(closings)), (len(launches),) * 2)
    trial.report(f"{len(launches)} launches, {AT_ONCE} at once, {sum(bool(one.agent) for one in launches)} by agents; "
                 f"{len(summaries)} summaries, {len(closings)} closing events among {len(events)}")
    trial.report(", ".join(f"{name} {count}" for name, count in Counter(one.kind.name for one in launches).items()))
