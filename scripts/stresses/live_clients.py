"""The clients of one live sandbox: many at once, and some that are killed or never read."""

import json
import signal
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from .leftovers import Baseline
from .live_sandbox import (AS_AGENT, STOPPED, LiveSandbox, check_aftermath, comes_true, count_running, kibibytes,
                           make_place, supervisor_and_init)
from .place import Finished
from .trial import PATIENCE_SECONDS, Trial

COMMANDS, AT_ONCE, KILLED = 3_000, 30, 300
ROOMY = ["--max-processes", "300", "--memory", "512m", "--cpu", "unlimited"]
FLOOD_BYTES, MOST_GROWTH_KIB = 64 << 20, 16 << 10


@dataclass
class Job:
    arguments: list[str]
    ending: tuple[int, str, str | None]
    output: str = ""
    errors: str | None = None  # None where agtsbx adds a line of its own.


def jobs_for(number: int) -> list[Job]:
    """One of each kind. The number makes each command's output and status its own."""
    say, line, status = f"echo {number}; echo error {number} >&2", f"{number}\n", number % 256
    exited = (status, "exited", None)
    return [
        Job(["--", "echo", str(number)], (0, "exited", None), line, ""),
        Job(["-c", f"{say}; exit {status}"], exited, line, f"error {line}"),
        Job(["-c", f"{say}; sleep 0.2 & exit {status}"], exited, line, f"error {line}"),
        Job(["--context", f"shell-{number % 5}", "-c", f"{say}; (exit {status})"], exited, line, f"error {line}"),
        Job(["-c", f"yes {number} | head -n 50000"], (0, "exited", None), line * 50000, ""),
        *(Job(["-c", f"{say}; kill -{each} $$"], (128 + each, "signalled", None), line) for each in (9, 15)),
        Job(["--timeout", "0.2", "--", "sleep", "600"], (124, "timeout", "wall_time")),
        Job(["-c", f"{say}; aws; exit"], (126, "exited", None), line),
        Job(["--", "aws"], (126, "refused", "command_denied")),
        Job(["--", "no-such-program"], (127, "setup_failed", "not_found")),
        Job(["--timeout", "1h", "--", "true"], (125, "refused", "beyond_ceiling")),
    ]


def crowd_one(trial: Trial) -> None:
    place, baseline, dice = make_place(trial, "crowd"), Baseline(), trial.dice("crowd")
    box, kinds = LiveSandbox(place, "busy", *AS_AGENT, *ROOMY), len(jobs_for(0))
    count = trial.scaled(COMMANDS, least=2 * AT_ONCE)
    jobs = [jobs_for(number)[number % kinds] for number in range(count)]
    dice.shuffle(jobs)

    def run(number: int) -> Finished:
        return box.exec_with_result(place.folder / f"{number}.json", *jobs[number].arguments)

    with ThreadPoolExecutor(AT_ONCE) as pool:
        endings = list(pool.map(run, range(count)))
    trial.expect("the end of a crowded sandbox", box.stop().ending(), STOPPED)
    closings = defaultdict(list)
    for event in check_aftermath(trial, "after many clients", baseline, place):
        if event["type"] in ("command_finished", "command_refused"):
            closings[event["command_id"]].append(event["exit_code"])
    for job, finished in zip(jobs, endings):
        case = f"exec {' '.join(job.arguments)} ({finished.errors.strip()})"
        trial.expect(case, finished.ending(), job.ending)
        trial.expect(f"{case}: its output", finished.output, job.output)
        trial.blame(case, [] if job.errors in (None, finished.errors) else ["that is not its standard error"])
        trial.expect(f"{case}: it has a denial", bool(finished.result.get("denials")), "aws" in job.arguments[-1])
        trial.expect(f"{case}: its closing events", closings[finished.result.get("command_id")], [finished.status])
    trial.report(f"{count} commands of {kinds} kinds in one sandbox, {AT_ONCE} at once")


def is_idle(box: LiveSandbox) -> bool:
    return [run["commands"] for run in json.loads(box.place.call("ps", "--json").output)] == [[]]


def kill_clients(trial: Trial, box: LiveSandbox) -> int:
    dice, count = trial.dice("killed"), trial.scaled(KILLED, least=6)
    for number in range(count):
        with box.client("-c", "sleep 600 & setsid sleep 600 & echo started; wait") as client:
            assert client.stdout is not None
            if number % 2:
                trial.expect("a client's first line", client.stdout.readline(), b"started\n")
            else:
                time.sleep(dice.random() / 100)
            client.kill()
    has_ended = comes_true(lambda: is_idle(box) and count_running("sleep") == 0)
    trial.blame("killed clients", [] if has_ended else ["their commands go on"])
    return count


def stall_clients(trial: Trial, box: LiveSandbox) -> None:
    """It stops the sandbox, since a client that never reads must not hold that up."""
    supervisor, _ = supervisor_and_init()
    peak = kibibytes(supervisor, "VmHWM")
    flood = ["--", "head", "-c", str(FLOOD_BYTES), "/dev/zero"]
    late, never, frozen = [box.client(*flood) for _ in range(3)]
    trial.blame("unread clients", [] if comes_true(lambda: count_running("head") == 3) else ["no command waits"])
    frozen.send_signal(signal.SIGSTOP)
    timed = box.client("--timeout", "0.5", *flood)
    has_timed_out = comes_true(lambda: any(event.get("outcome") == "timeout" for event in box.place.events()))
    trial.blame("an unread client", [] if has_timed_out else ["its timeout does not end its command"])
    trial.expect("a command beside unread clients", box.exec("--", "echo", "ran").output, "ran\n")
    output = late.communicate(timeout=PATIENCE_SECONDS)[0]
    trial.expect("a client that is read late: status and bytes", (late.returncode, len(output)), (0, FLOOD_BYTES))
    growth = kibibytes(supervisor, "VmHWM") - peak
    trial.blame("unread clients", [f"the supervisor grew by {growth} KiB"] if growth > MOST_GROWTH_KIB else [])

    trial.expect("stop, beside unread clients", (box.stop().ending(), count_running("head")), (STOPPED, 0))
    frozen.send_signal(signal.SIGCONT)
    for client in (never, frozen, timed):
        client.communicate(timeout=PATIENCE_SECONDS)
        # The supervisor may have left before the ending could be sent, which is 125.
        trial.blame("an unread client", [] if client.returncode in (124 if client is timed else 137, 125)
                    else [f"its status is {client.returncode}"])


def lose_clients(trial: Trial) -> None:
    place, baseline = make_place(trial, "lost-clients"), Baseline()
    box = LiveSandbox(place, "left", *ROOMY)
    killed = kill_clients(trial, box)
    stall_clients(trial, box)
    events = check_aftermath(trial, "after lost clients", baseline, place)
    started, finished = (sorted(event["command_id"] for event in events if event["type"] == kind)
                         for kind in ("command_started", "command_finished"))
    trial.expect("the lost clients' commands that have a closing event", finished, started)
    trial.report(f"{killed} clients killed, and 4 not read")
