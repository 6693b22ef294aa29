"""Runs agtsbx under a tracer that can meddle at any system call of any of its processes.

strace counts each process's calls apart but injects into all of them, so the supervisor's fault would hide init's.
"""

import os
import signal
from contextlib import suppress

from . import kernel, ptrace
from .place import Finished, Place, read_result
from .ptrace import Call, Tracee
from .trial import PATIENCE_SECONDS

WAIT_ALL = 0x40000000
CRASHES = {signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGILL, signal.SIGFPE, signal.SIGSYS}
LAUNCHER = "0"
CANARY_DESCRIPTOR = 77


class Tracer:
    """For one run, in a process with no other child. Subclasses override the hooks."""

    def __init__(self) -> None:
        self.tracees: dict[int, Tracee] = {}
        self.complaints: list[str] = []
        self.launcher = 0
        self.status = 0
        self.has_lost_process = False

    def wants_calls(self, _tracee: Tracee) -> bool:
        return True

    def entering(self, _tracee: Tracee, _call: Call) -> bool:
        """Returns whether the process goes on."""
        return True

    def leaving(self, _tracee: Tracee, _call: Call) -> None:
        pass

    def executed(self, _tracee: Tracee) -> None:
        pass

    def run(self, place: Place, *arguments: str) -> Finished:
        """Returns when every process of the run has ended."""
        place.result_file.unlink(missing_ok=True)
        kernel.call("prctl", kernel.PR_SET_CHILD_SUBREAPER, 1)
        self.launcher = self.start(place, [str(place.binary), "--result", str(place.result_file), *arguments])
        handler = signal.signal(signal.SIGALRM, self.end_hang)
        remaining = signal.alarm(PATIENCE_SECONDS)
        with suppress(ChildProcessError):
            self.follow()
        signal.signal(signal.SIGALRM, handler)
        signal.alarm(remaining)
        output, errors = ((place.folder / name).read_text(errors="replace") for name in ("output", "errors"))
        return Finished(self.status, output, errors, read_result(place.result_file))

    def start(self, place: Place, argv: list[str]) -> int:
        gate, opener = os.pipe()
        if (pid := os.fork()) == 0:
            try:
                os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
                for descriptor, name in ((1, "output"), (2, "errors")):
                    os.dup2(os.open(place.folder / name, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), descriptor)
                os.dup2(os.open(place.home, os.O_RDONLY), CANARY_DESCRIPTOR)
                os.chdir(place.work)
                signal.signal(signal.SIGPIPE, signal.SIG_DFL)
                os.read(gate, 1)
                os.execve(argv[0], argv, place.environment)
            finally:
                os._exit(99)
        self.tracees[pid] = Tracee(pid, LAUNCHER)
        self.tracees[pid].request(ptrace.SEIZE, 0, ptrace.OPTIONS)
        os.write(opener, b".")
        os.close(gate)
        os.close(opener)
        return pid

    def end_hang(self, *_: object) -> None:
        alive = [f"{tracee.lineage} in {tracee.call and tracee.call.name}" for tracee in self.tracees.values()]
        self.complaints.append(f"still there after {PATIENCE_SECONDS} s: process {', '.join(alive)}")
        for pid in self.tracees:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    def follow(self) -> None:
        unannounced: set[int] = set()  # A child can stop before its parent tells of it.
        while True:
            pid, status = os.waitpid(-1, WAIT_ALL)
            if not os.WIFSTOPPED(status):
                self.note_end(pid, status)
                # A killed parent never tells.
                for orphan in unannounced if os.WIFSIGNALED(status) else ():
                    self.tracees[orphan] = Tracee(orphan, "orphan")
                    with suppress(ProcessLookupError):
                        self.resume(self.tracees[orphan])
                unannounced -= {pid, *self.tracees}
            elif pid not in self.tracees and not self.has_lost_process:
                unannounced.add(pid)
            else:
                with suppress(ProcessLookupError):  # It was killed while it was stopped.
                    self.handle_stop(self.tracees.setdefault(pid, Tracee(pid, "orphan")), status, unannounced)

    def note_end(self, pid: int, status: int) -> None:
        tracee = self.tracees.pop(pid, None)
        self.has_lost_process |= os.WIFSIGNALED(status)
        if pid == self.launcher:
            self.status = os.waitstatus_to_exitcode(status)
        if tracee and os.WIFSIGNALED(status) and os.WTERMSIG(status) in CRASHES:
            self.complaints.append(f"process {tracee.lineage} died of {signal.Signals(os.WTERMSIG(status)).name}")

    def handle_stop(self, tracee: Tracee, status: int, unannounced: set[int]) -> None:
        number, event = os.WSTOPSIG(status), status >> 16
        if number == signal.SIGTRAP | 0x80:
            left, tracee.call = tracee.call, tracee.entered_call()
            if tracee.call and not self.entering(tracee, tracee.call):
                return
            if left and not tracee.call:
                self.leaving(tracee, left)
        elif event in (ptrace.EVENT_FORK, ptrace.EVENT_VFORK, ptrace.EVENT_CLONE):
            tracee.children += 1
            pid = tracee.fetch(ptrace.GETEVENTMSG)
            child = self.tracees.setdefault(pid, Tracee(pid, ""))
            child.lineage = f"{tracee.lineage}.{tracee.children}"
            child.is_borrowed = event == ptrace.EVENT_VFORK and tracee.lineage == LAUNCHER
            if pid in unannounced:
                unannounced.remove(pid)
                with suppress(ProcessLookupError):
                    self.resume(child)
        elif event == ptrace.EVENT_EXEC:
            tracee.execs += 1
            self.executed(tracee)
        self.resume(tracee, 0 if event or number & 0x80 else number)

    def resume(self, tracee: Tracee, signal_number: int = 0) -> None:
        tracee.request(ptrace.SYSCALL if self.wants_calls(tracee) else ptrace.CONT, 0, signal_number)
