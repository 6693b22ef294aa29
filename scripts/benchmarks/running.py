"""What a sandbox costs a command while it runs."""

import os
import subprocess
import sys
import time
from pathlib import Path

from .timing import Command, interleave, medians, peak_megabytes, status_number

GIGABYTE = 1 << 30
SOURCE_FILES = 4
SOURCE = "#include <iostream>\n#include <map>\nvoid f{0}() {{ std::cout << std::map<int, int>{{{{1, 2}}}}.size(); }}"
MAKEFILE = """
$(OUT)/main: $(patsubst %.cpp,$(OUT)/%.o,$(wildcard *.cpp)); g++ $^ -o $@
$(OUT)/%.o: %.cpp; g++ -O2 -c $< -o $@
"""
# Both sides build in memory, and without the gateway.
BUILD = 'export TMPDIR=$(mktemp -d -p /dev/shm); make -s -j2 -C ../project OUT=$TMPDIR && rm -r "$TMPDIR"'
UNLIMITED = ["--cpu", "unlimited", "--memory", "2g", "--ro", "../project"]


def write_project() -> None:
    os.makedirs("../project", exist_ok=True)
    Path("../project/Makefile").write_text(MAKEFILE)
    for number in range(SOURCE_FILES):
        Path(f"../project/{number}.cpp").write_text(SOURCE.format(number) + ("\nint main() {}" if number == 0 else ""))


def report_work(agtsbx: str, rounds: int) -> None:
    write_project()
    jobs = {
        "a C++ build": ["sh", "-c", BUILD],
        "1,000 execs": ["sh", "-c", "for _ in $(seq 1000); do /usr/bin/true; done"],
        "2,000,000 reads and writes of 4 KiB": "dd if=/dev/zero of=/dev/null bs=4k count=2000000 status=none".split(),
    }
    for name, job in jobs.items():
        bare, own = medians(interleave({"bare": job, "agtsbx": [agtsbx, *UNLIMITED, "--", *job]}, 1 + rounds // 20))
        print(f"{name}: {bare:.0f} ms with no sandbox, {own:.0f} ms inside, {own / bare:.2f}")


def report_trace(agtsbx: str, rounds: int) -> None:
    write_project()
    job = [*UNLIMITED, "--", "g++", "../project/0.cpp", "-o", "/tmp/main"]
    commands = {"plain": [agtsbx, *job], "traced": [agtsbx, "--trace", *job]}
    plain, traced = medians(interleave(commands, 1 + rounds // 30))
    print(f"compiling a small C++ program: {plain:.0f} ms, {traced:.0f} ms with --trace, {traced / plain:.2f}")


def megabytes_a_second(command: Command) -> float:
    start, block = time.perf_counter(), bytearray(1 << 18)
    with subprocess.Popen(command, stdout=subprocess.PIPE) as writer:
        assert writer.stdout is not None
        pipe = writer.stdout.fileno()
        received = sum(iter(lambda: os.readv(pipe, [block]), 0))
    if received != GIGABYTE:
        sys.exit(f"bench: {' '.join(command)} wrote {received} bytes")
    return received / 1e6 / (time.perf_counter() - start)


def report_output(agtsbx: str, rounds: int) -> None:
    job = ["dd", "if=/dev/zero", "bs=64k", f"count={GIGABYTE >> 16}", "status=none"]
    commands = {"bare": job, "agtsbx": [agtsbx, "--cpu", "unlimited", "--", *job]}
    bare, own = medians(interleave(commands, 1 + rounds // 20, megabytes_a_second))
    print(f"a gigabyte through standard output: {bare:.0f} MB/s in a plain pipe, {own:.0f} MB/s, {own / bare:.2f}")


def report_supervisor(agtsbx: str, _rounds: int) -> None:
    seconds = 3
    command = [agtsbx, "-c", "echo started; read -r; true"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        assert run.stdout is not None
        run.stdout.readline()
        time.sleep(0.5)
        watched = [run.pid, int(Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text())]
        before = [status_number(pid, "voluntary_ctxt_switches") for pid in watched]
        time.sleep(seconds)
        own, inits = ((status_number(pid, "voluntary_ctxt_switches") - count) / seconds
                      for pid, count in zip(watched, before))
        print(f"the supervisor: {peak_megabytes(run.pid):.1f} MB resident at the peak, {own:.0f} wake-ups a second;"
              f" init: {inits:.0f}")
