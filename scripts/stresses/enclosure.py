"""Runs a part as the first process of its own PID, mount and network namespaces, so that all in them is its own."""

import fcntl
import os
import signal
import socket
import struct
import sys
import traceback
from collections.abc import Callable
from pathlib import Path

from . import cgroups, kernel
from .trial import Trial

NEW_NAMESPACES = 0x20000000 | 0x20000 | 0x40000000  # PID, mount and network
MS_RDONLY, MS_REC, MS_PRIVATE, MS_SHARED = 1, 1 << 14, 1 << 18, 1 << 20
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
# Folders in a trial's scratch folder. They are mounted here, because a plain user could not.
SMALL_DISK, READ_ONLY_DISK = "small", "read-only"


def mount_disk(folder: Path, flags: int, owner: int) -> None:
    folder.mkdir()
    options = f"size=4m,nr_inodes=2000,mode=755,uid={owner},gid={owner}"
    kernel.call("mount", b"tmpfs", bytes(folder), b"tmpfs", flags, options.encode())


def furnish(scratch: Path, user: int | None) -> None:
    kernel.call("mount", None, b"/", None, MS_REC | MS_PRIVATE, None)
    # Cut off from the host, and then shared as under systemd, so that a sandbox's mount could leak to here.
    kernel.call("mount", None, b"/", None, MS_REC | MS_SHARED, None)
    kernel.call("mount", b"proc", b"/proc", b"proc", 0, None)
    mount_disk(scratch / SMALL_DISK, 0, user or 0)
    mount_disk(scratch / READ_ONLY_DISK, MS_RDONLY, user or 0)
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    scratch.chmod(0o755)
    os.chdir(scratch)
    if user is not None:
        os.chown(scratch, user, user)
        os.setgroups([])
        os.setgid(user)
        os.setuid(user)
        kernel.call("prctl", kernel.PR_SET_DUMPABLE, 1)


def succeeds_in_child(work: Callable[[], bool]) -> bool:
    sys.stdout.flush()
    if (child := os.fork()) == 0:
        status = 1
        try:
            kernel.call("prctl", kernel.PR_SET_PDEATHSIG, signal.SIGKILL)
            status = 0 if work() else 1
        except Exception:
            traceback.print_exc()
        finally:
            os._exit(status)
    # Ctrl-C ends the part, whose cgroups can be removed only afterwards.
    interrupts = []
    before = signal.signal(signal.SIGINT, lambda *_: interrupts.append(True))
    status = os.waitpid(child, 0)[1]
    signal.signal(signal.SIGINT, before)
    if interrupts:
        raise KeyboardInterrupt
    return status == 0


def passes(part: Callable[[Trial], None], trial: Trial, user: int | None, seconds: int) -> bool:
    def give_up(number: int, _frame: object) -> None:
        trial.report(f"VIOLATION: not done within {seconds} s" if number == signal.SIGALRM else "interrupted")
        os._exit(1)  # The kernel then ends every process in the namespace.

    def first_process() -> bool:
        furnish(trial.scratch, user)
        kernel.call("prctl", kernel.PR_SET_PDEATHSIG, signal.SIGKILL)  # A change of user clears it.
        signal.signal(signal.SIGALRM, give_up)
        signal.signal(signal.SIGINT, give_up)
        signal.alarm(seconds)
        part(trial)
        if trial.violations:
            trial.report(f"{trial.violations} violations")
        return trial.violations == 0

    def enter() -> bool:
        for folder in folders:
            (folder / "cgroup.procs").write_text("0")
        kernel.call("unshare", NEW_NAMESPACES)
        return succeeds_in_child(first_process)

    with cgroups.own_folders() as folders:
        return succeeds_in_child(enter)
