"""Commands that misbehave inside their sandbox. Each is bounded by itself, should the sandbox fail."""

import os
import subprocess
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .leftovers import Baseline
from .place import Place, Record, ending_of, read_result
from .protection import status_of
from .trial import Trial

MIB = 1 << 20
# A result may hold 1 MiB of each stream, at up to 6 bytes for a byte once it is escaped.
MOST_SUPERVISOR_BYTES, MOST_RECORD_BYTES, MOST_ERROR_LINES = 96 * MIB, 16 * MIB, 25
PYTHON = ["--", "/usr/bin/python3", "-IS", "-c"]
SUCCESS, TIMEOUT = (0, "exited", None), (124, "timeout", "wall_time")
OUT_OF_MEMORY, TOO_MANY = (137, "out_of_memory", "memory_limit"), (137, "killed", "process_limit")
SOON = ["--timeout", "0.5", "--cpu", "unlimited"]


@dataclass
class Misdeed:
    name: str
    arguments: list[str]
    ending: tuple[int, str, str | None]
    holds: Callable[[Record], bool] = lambda _: True
    is_read: bool = True


def denials_add_up_to(count: int) -> Callable[[Record], bool]:
    return lambda result: sum(int(denial["count"]) for denial in result["denials"]) == count


def misdeeds(trial: Trial) -> list[Misdeed]:
    flood, output = trial.scaled(10_000, least=300), trial.scaled(2048, least=128) * MIB
    tree = "f() { if (($1)); then f $(($1 - 1)) & f $(($1 - 1)) & fi; sleep 600; }; f 7"
    hog = "import time; held = b'x' * ({} << 20); time.sleep(600)"
    return [
        Misdeed("a tree of 255 forks", ["-r", "low", "-c", tree], TOO_MANY),
        Misdeed("the same at high risk", ["-r", "high", "-c", tree], TOO_MANY),
        Misdeed("200 daemons", ["-c", "for _ in {1..200}; do (setsid sleep 600 &); done; sleep 600"], TOO_MANY),
        Misdeed("short-lived forks", ["-r", "low", "-c", f"for _ in {{1..{flood}}}; do (:); done"], SUCCESS),
        Misdeed("one memory hog", ["--memory", "32m", *PYTHON, hog.format(200)], OUT_OF_MEMORY),
        Misdeed("eight small hogs", ["--memory", "64m", *PYTHON,
                                     "import os; [os.fork() for _ in range(3)]; " + hog.format(24)], OUT_OF_MEMORY),
        Misdeed("a hog in /tmp", ["--memory", "32m", "-c", "head -c 100M /dev/zero >/tmp/hog; sleep 600"],
                OUT_OF_MEMORY),
        Misdeed("endless output", [*SOON, "--", "yes"], TIMEOUT),
        Misdeed("endless output that nobody reads", [*SOON, "--", "yes"], TIMEOUT, is_read=False),
        Misdeed("recorded output", ["-r", "high", "--", "head", "-c", str(output // 4), "/dev/zero"], SUCCESS),
        Misdeed("captured output", ["-r", "low", "--json", "-c", f"head -c {output} /dev/zero | tee /dev/stderr"],
                SUCCESS, lambda result: all(result[f"{stream}_truncated"] for stream in ("stdout", "stderr"))),
        Misdeed("denied commands", ["-r", "low", "-c", f"pad=$(printf %03000d 0); for n in {{1..{flood}}}; do "
                                    "aws $n $pad; done; true"], SUCCESS, denials_add_up_to(flood)),
        Misdeed("denied system calls", ["-r", "low", *PYTHON, "import ctypes; c = ctypes.CDLL(None)\n"
                                        f"for _ in range({10 * flood}): c.umount2(b'/none', 0)"],
                SUCCESS, denials_add_up_to(10 * flood)),
        Misdeed("denied names", ["-r", "low", "--allow-net", "allowed.invalid", *PYTHON,
                                 f"import socket\nfor n in range({flood}):\n"
                                 " try: socket.gethostbyname(f'n{n}.invalid.')\n except OSError: pass"],
                SUCCESS, denials_add_up_to(flood)),
        Misdeed("a stopped command", [*SOON, "-c", "kill -STOP $$"], TIMEOUT),
        Misdeed("stopping everything, deaf to TERM",
                [*SOON, "-c", "trap '' TERM; sleep 600 & kill -STOP 1 $! $$"], TIMEOUT),
    ]


def drain(pipe: int, kept: bytearray) -> None:
    while block := os.read(pipe, MIB):
        kept += block[:MIB - len(kept)]


def bytes_under(*folders: Path) -> int:
    return sum(file.stat().st_size for folder in folders for file in folder.rglob("*"))


def commit(trial: Trial, misdeed: Misdeed, place: Place) -> tuple[int, int]:
    """Returns the supervisor's peak memory, and the size of the records."""
    baseline, errors, peak = Baseline(), bytearray(), 0
    command = [str(place.binary), "--result", str(place.result_file), *misdeed.arguments]
    with subprocess.Popen(command, cwd=place.work, env=place.environment, stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE) as run:
        assert run.stdout and run.stderr
        streams = [(run.stderr.fileno(), errors), *[(run.stdout.fileno(), bytearray())] * misdeed.is_read]
        readers = [threading.Thread(target=drain, args=stream) for stream in streams]
        for reader in readers:
            reader.start()
        # The kernel's figure at the end would include the command. The profile's timeout bounds this loop.
        while run.returncode is None:
            peak = max(peak, int(status_of(run.pid).get("VmHWM", "0 kB").split()[0]) << 10)
            with suppress(subprocess.TimeoutExpired):
                run.wait(0.005)
        for reader in readers:
            reader.join()
    result, written = read_result(place.result_file), bytes_under(place.logs, place.state)
    own_lines = errors.count(b"agtsbx: ")
    trial.expect(f"{misdeed.name} ({errors[-200:].decode(errors='replace')})", ending_of(run.returncode, result),
                 misdeed.ending)
    trial.blame(misdeed.name, [complaint for complaint, applies in {
        f"the supervisor took {peak // MIB} MiB": peak > MOST_SUPERVISOR_BYTES,
        f"the records take {written // MIB} MiB": written > MOST_RECORD_BYTES,
        f"agtsbx printed {own_lines} lines": own_lines > MOST_ERROR_LINES,
        "its result does not tell what it did": not (result and misdeed.holds(result)),
    }.items() if applies] + place.chain_complaints() + baseline.complaints(place))
    return peak, written


def misbehave(trial: Trial) -> None:
    for number, misdeed in enumerate(misdeeds(trial)):
        peak, written = commit(trial, misdeed, Place(trial.binary, trial.scratch / str(number)))
        trial.report(f"{misdeed.name}: the supervisor's peak {peak / MIB:.1f} MiB, records {written >> 10} KiB")
