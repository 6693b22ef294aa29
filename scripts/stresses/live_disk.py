"""A disk under the state that fills while sandboxes live."""

from collections import Counter

from .disks import empty, expect_refusal, expect_success, fill
from .enclosure import SMALL_DISK
from .leftovers import Baseline
from .live_sandbox import AS_AGENT, LiveSandbox, check_aftermath, count_running, make_place, reap_orphans
from .place import Finished
from .trial import Trial

MOST_FREE_PAGES = 24
JOB = ["--", "echo", "ran"]


def judge_record(finished: Finished, types: list[str], is_agent: bool) -> tuple[str, bool]:
    """What became of a command with little room for its events, and whether that is allowed."""
    ran = finished.output == "ran\n"
    if types == ["command_started", "command_finished"]:
        return "recorded", ran and finished.status == 0
    if not is_agent:
        return "anonymous and unrecorded", ran and finished.status == 0 and "audit trail" in finished.errors
    if ran:
        return "agents' with no room for the end", finished.status == 125 and "command_started" in types
    return "refused", finished.status == 125 and bool(finished.errors)


def fill_state(trial: Trial) -> None:
    disk, place, baseline = trial.scratch / SMALL_DISK, make_place(trial, "full"), Baseline()
    place.state = disk / "state"
    place.environment["AGTSBX_STATE_DIR"] = str(place.state)
    boxes = LiveSandbox(place, "agents", *AS_AGENT), LiveSandbox(place, "anonymous")
    for box in boxes:
        place.prepare("exec", box.name, "--detach", "--", "sleep", "600")
    rooms = [0, *trial.dice("disk").sample(range(1, MOST_FREE_PAGES),
                                           min(MOST_FREE_PAGES - 1, trial.scaled(MOST_FREE_PAGES, least=3)))]
    commands = []
    for room in rooms:
        for box in boxes:
            (disk / "filler").unlink(missing_ok=True)
            fill(disk, room)
            commands.append((box.exec_with_result(place.result_file, *JOB), box is boxes[0]))
    (disk / "filler").unlink()
    for box in boxes:
        expect_success(trial, f"{box.name}, with room again", box.exec(*JOB))
    trial.expect("detached commands that have outlasted a full disk", count_running("sleep"), len(boxes))

    fill(disk)
    expect_refusal(trial, "start on a full disk", place.call("start", "late", *AS_AGENT))
    stop, _ = (box.stop() for box in boxes)
    trial.expect("stop of an agent's sandbox on a full disk: status, and a message",
                 (stop.status, bool(stop.errors)), (125, True))
    trial.expect("processes that outlast stop on a full disk", count_running("sleep"), 0)
    reap_orphans()
    (disk / "filler").unlink()
    place.prepare(*AS_AGENT, "--", "true")  # It records the two as lost.

    events, fates = check_aftermath(trial, "after a full disk", baseline, place), Counter[str]()
    for finished, is_agent in commands:
        types = [event["type"] for event in events
                 if event.get("command_id", "") == finished.result.get("command_id")]
        fate, is_allowed = judge_record(finished, types, is_agent)
        trial.blame("a full disk", [] if is_allowed else [f"{fate}: {finished.ending()}, {types}, {finished.errors}"])
        fates[fate] += 1
    empty(disk)
    trial.blame("the state", [] if fates["refused"] else ["no command met a full disk"])
    trial.report(f"{len(commands)} commands with little room for the state: "
                 f"{', '.join(f'{count} {fate}' for fate, count in sorted(fates.items()))}")
