"""Live sandboxes: many at once, and one with a long life. The other live_ files have the rest of this part."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

from . import live_clients, live_disk, live_kills
from .leftovers import Baseline
from .live_sandbox import (AS_AGENT, STOPPED, LiveSandbox, check_aftermath, comes_true, count_running, kibibytes,
                           living_processes, make_place, status_of, supervisor_and_init)
from .place import Finished
from .trial import Trial

SANDBOXES, CALLERS = 200, 20
COMMANDS, CLIENTS = 100_000, 3
# Each with its status. The first is the quickest, and so makes up most of a long life.
DAILY_WORK = [
    (["--", "true"], 0),
    (["-c", "echo out; echo error >&2; exit 3"], 3),
    (["--json", "-c", "true &"], 0),
    (["--code", "../job.sh"], 4),
    (["--context", "kept", "-c", "echo out"], 0),
    (["--", "no-such-program"], 127),
    (["--", "aws"], 126),
]
# SQLite's cache in the supervisor takes up to 2 MiB as the audit trail lengthens.
MOST_GROWTH_KIB = {"the supervisor": 2560, "init": 128}


def hold_many(trial: Trial) -> None:
    place, baseline, dice = make_place(trial, "many"), Baseline(), trial.dice("many")
    levels = [dice.choice(("low", "medium")) for _ in range(trial.scaled(SANDBOXES, least=4))]

    def start(number: int) -> LiveSandbox:
        return LiveSandbox(place, f"box-{number}", *(AS_AGENT if number % 2 else []), level=levels[number])

    def leave_traces(box: LiveSandbox) -> Finished:
        return box.exec("-c", f"echo {box.name} >>/tmp/name; sleep 3000 &")

    def read_back(box: LiveSandbox) -> Finished:
        return box.exec("--", "cat", "/tmp/name")

    with ThreadPoolExecutor(CALLERS) as pool:
        boxes = list(pool.map(start, range(len(levels))))
        written = list(pool.map(leave_traces, boxes))
        listed = sorted(run.get("name", "") for run in json.loads(place.call("ps", "--json").output))
        trial.expect("the sandboxes that ps lists", listed, sorted(box.name for box in boxes))
        read = list(pool.map(read_back, boxes))
        comes_true(lambda: count_running("sleep") >= len(boxes))
        trial.expect("processes that outlast their commands", count_running("sleep"), len(boxes))
        stops = list(pool.map(LiveSandbox.stop, boxes))
    trial.expect("processes that outlast stop", count_running("sleep"), 0)
    for box, first, second, stop in zip(boxes, written, read, stops):
        trial.expect(f"{box.name}: its two commands, and its end",
                     (first.status, second.status, second.output, first.errors + second.errors, stop.ending()),
                     (0, 0, f"{box.name}\n", "", STOPPED))
    events = check_aftermath(trial, "after many sandboxes", baseline, place)
    trial.expect("finished runs, and summaries",
                 (sum(event["type"] == "run_finished" for event in events), len(list(place.logs.glob("*.log")))),
                 (len(boxes), len(boxes)))
    trial.report(f"{len(boxes)} sandboxes at once")


def count_descriptors(pid: int) -> int:
    try:
        return len(os.listdir(f"/proc/{pid}/fd"))
    except PermissionError:
        # A plain user may not list them. Linux 6.2 gives their number as the size, and before that the table grows.
        return os.stat(f"/proc/{pid}/fd").st_size or int(status_of(pid)["FDSize"])


def live_long(trial: Trial) -> None:
    place, baseline, dice = make_place(trial, "long"), Baseline(), trial.dice("long")
    place.write("job.sh", "exit 4\n")
    box = LiveSandbox(place, "old", "--cpu", "unlimited")
    watched = dict(zip(MOST_GROWTH_KIB, supervisor_and_init()))

    def work(count: int) -> None:
        jobs = DAILY_WORK + dice.choices(DAILY_WORK, [100] + [1] * (len(DAILY_WORK) - 1), k=count - len(DAILY_WORK))
        with ThreadPoolExecutor(CLIENTS) as pool:
            for (arguments, wanted), status in zip(jobs, pool.map(lambda job: box.exec(*job[0]).status, jobs)):
                trial.expect(f"in a long life, {' '.join(arguments)}", status, wanted)
        # This process, the supervisor, init, and the context's monitor and shell.
        trial.blame("in a long life", [] if comes_true(lambda: len(living_processes()) <= 5) else ["processes pile up"])

    def descriptors() -> dict[str, int]:
        return {name: count_descriptors(pid) for name, pid in watched.items()}

    count = trial.scaled(COMMANDS, least=100)
    work(count // 10)
    memory, opened = {name: kibibytes(pid, "RssAnon") for name, pid in watched.items()}, descriptors()
    work(count - count // 10)
    # The last command's are closed a moment after its client has its answer.
    if not comes_true(lambda: all(now <= opened[name] for name, now in descriptors().items())):
        trial.blame("after a long life", [f"descriptors have grown from {opened} to {descriptors()}"])
    for name, pid in watched.items():
        now = kibibytes(pid, "RssAnon")
        figures = f"{name} went from {memory[name]} to {now} KiB of its own"
        trial.blame("after a long life", [figures] if now - memory[name] > MOST_GROWTH_KIB[name] else [])
        trial.report(f"in {count} commands {figures}, and from {opened[name]} to {count_descriptors(pid)} descriptors")
    trial.expect("the end of a long life", box.stop().ending(), STOPPED)
    events = check_aftermath(trial, "after a long life", baseline, place)
    trial.expect("commands with a closing event",
                 sum(event["type"] in ("command_finished", "command_refused") for event in events), count)


def strain_live_sandboxes(trial: Trial) -> None:
    hold_many(trial)
    live_clients.crowd_one(trial)
    live_clients.lose_clients(trial)
    live_kills.kill_supervisors(trial)
    live_disk.fill_state(trial)
    live_long(trial)
