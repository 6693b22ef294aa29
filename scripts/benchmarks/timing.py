"""Timing of commands side by side."""

import os
import random
import statistics
import sys
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

Command = list[str]
Times = dict[str, list[float]]


def launch_milliseconds(command: Command) -> float:
    start = time.perf_counter()
    _, status = os.waitpid(os.posix_spawnp(command[0], command, os.environ), 0)
    elapsed = time.perf_counter() - start
    if status != 0:
        sys.exit(f"bench: {' '.join(command)} failed")
    return elapsed * 1000


def take_turns(ways: Mapping[str, Callable[[], float]], rounds: int) -> Times:
    """Shuffles each round, so that no way always inherits the same one's clean-up."""
    warm_up = 1 + rounds // 15
    times: Times = {name: [] for name in ways}
    trials = list(ways.items())
    shuffler = random.Random(0)
    for _ in range(warm_up + rounds):
        shuffler.shuffle(trials)
        for name, trial in trials:
            times[name].append(trial())
    return {name: values[warm_up:] for name, values in times.items()}


def interleave(commands: dict[str, Command], rounds: int,
               measure: Callable[[Command], float] = launch_milliseconds) -> Times:
    return take_turns({name: partial(measure, command) for name, command in commands.items()}, rounds)


def medians(times: Times) -> list[float]:
    return [statistics.median(values) for values in times.values()]


def status_number(pid: int, label: str) -> int:
    """From /proc/PID/status; 0 once the process has ended."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next((int(line.split()[1]) for line in lines if line.startswith(label + ":")), 0)


def peak_megabytes(pid: int) -> float:
    return status_number(pid, "VmHWM") * 1024 / 1e6
