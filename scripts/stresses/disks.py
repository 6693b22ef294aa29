"""A full disk under the logs and under the state, and a home that cannot be written."""

import errno
import os
import shutil
from collections import Counter
from pathlib import Path

from .enclosure import READ_ONLY_DISK, SMALL_DISK
from .leftovers import Baseline
from .place import Finished, Place
from .trial import Trial

PAGE = 4096
MOST_FREE_PAGES = 64
ANONYMOUS, AGENT = ["--", "echo", "ran"], ["--agent-id", "agent", "--trust-score", "0.9", "--", "echo", "ran"]


def fill(disk: Path, free_pages: int = 0) -> None:
    with open(disk / "filler", "ab", buffering=0) as filler:
        try:
            for _ in range(os.statvfs(disk).f_blocks + 1):
                filler.write(bytes(PAGE))
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
        filler.truncate(filler.tell() - free_pages * PAGE)


def empty(disk: Path) -> None:
    for entry in disk.iterdir():
        shutil.rmtree(entry) if entry.is_dir() else entry.unlink()


def expect_refusal(trial: Trial, case: str, finished: Finished) -> None:
    trial.expect(f"{case}: status, output, and a message", (finished.status, finished.output, bool(finished.errors)),
                 (125, "", True))


def expect_success(trial: Trial, case: str, finished: Finished) -> None:
    trial.expect(case, (finished.status, finished.output, finished.errors), (0, "ran\n", ""))


def fill_logs(trial: Trial, disk: Path) -> None:
    place = Place(trial.binary, trial.scratch / "logs")
    place.environment["AGTSBX_LOG_DIR"] = str(disk)
    fill(disk)
    for arguments in (ANONYMOUS, AGENT):
        expect_refusal(trial, "no room for a summary", place.run(*arguments))
    trial.expect("files on the full disk", os.listdir(disk), ["filler"])
    fill(disk, free_pages=1)
    cut_short = place.run("-r", "high", "--", "seq", "10000")
    trial.expect("room for a summary's start only: status, the output's end, and a message",
                 (cut_short.status, cut_short.output[-6:], "summary" in cut_short.errors), (125, "10000\n", True))
    empty(disk)
    expect_success(trial, "room for logs again", place.run(*AGENT))
    trial.blame("after a full disk under the logs", place.chain_complaints())


def judge_record(finished: Finished, types: list[str], is_agent: bool) -> tuple[str, bool]:
    """What became of a run with little room for its events, and whether that is allowed."""
    ran = finished.output == "ran\n"
    if "run_finished" in types:
        return "recorded", ran and finished.status in (0, 125)
    if not is_agent:
        return "anonymous and unrecorded", ran and finished.status == 0 and "audit trail" in finished.errors
    if ran:
        return "agents' with no room for the end", finished.status == 125 and "run_started" in types
    return "refused", finished.status == 125 and bool(finished.errors)


def fill_state(trial: Trial, disk: Path, free_pages: int, is_new: bool) -> list[str]:
    case = f"{'a new' if is_new else 'an old'} state with {free_pages} pages free"
    place = Place(trial.binary, trial.scratch / "state")
    place.state = disk / "state"
    place.environment["AGTSBX_STATE_DIR"] = str(place.state)
    baseline = Baseline()
    if not is_new:
        place.prepare(*AGENT)
    runs = []
    for arguments in (AGENT, ANONYMOUS):
        fill(disk, free_pages)
        runs.append((place.run(*arguments), arguments is AGENT))
    (disk / "filler").unlink()
    expect_success(trial, f"{case}, and then room again", place.run(*AGENT))
    trial.blame(case, place.chain_complaints() + baseline.complaints(place))
    events, fates = place.events(), []
    for finished, is_agent in runs:
        types = [event["type"] for event in events if event["run_id"] == finished.result.get("run_id")]
        fate, is_allowed = judge_record(finished, types, is_agent)
        trial.blame(case, [] if is_allowed else [f"{fate}: {finished.ending()}, {types}, {finished.errors}"])
        fates.append(fate)
    empty(disk)
    return fates


def close_home(trial: Trial) -> None:
    place = Place(trial.binary, trial.scratch / "home")
    place.environment["HOME"] = home = str(trial.scratch / READ_ONLY_DISK)
    for arguments in (ANONYMOUS, AGENT):
        expect_success(trial, "a read-only home, with logs and state elsewhere", place.run(*arguments))
    # Root's defaults are the host's folders, so the plain user's are named.
    place.environment["AGTSBX_STATE_DIR"] = f"{home}/.local/state/agtsbx"
    unrecorded = place.run(*ANONYMOUS)
    trial.expect("the state in a read-only home: status, output, and a warning",
                 (unrecorded.status, unrecorded.output, "audit trail" in unrecorded.errors), (0, "ran\n", True))
    expect_refusal(trial, "an agent's state in a read-only home", place.run(*AGENT))
    place.environment["AGTSBX_LOG_DIR"] = f"{home}/.local/state/agtsbx/log"
    expect_refusal(trial, "the logs in a read-only home", place.run(*ANONYMOUS))


def starve_disks(trial: Trial) -> None:
    disk = trial.scratch / SMALL_DISK
    fill_logs(trial, disk)
    close_home(trial)
    rooms = [0, *trial.dice().sample(range(1, MOST_FREE_PAGES),
                                     min(MOST_FREE_PAGES - 1, trial.scaled(MOST_FREE_PAGES, least=3)))]
    fates = Counter(fate for room in rooms for is_new in (True, False)
                    for fate in fill_state(trial, disk, room, is_new))
    trial.blame("the state", [] if fates["refused"] else ["no run met a full disk"])
    trial.report(f"full logs and a read-only home were tried; {fates.total()} runs with {len(rooms)} amounts of room "
                 f"for the state: {', '.join(f'{count} {fate}' for fate, count in sorted(fates.items()))}")
