"""Makes each system call of the set-up fail in turn. The command must not start with less than the result claims."""

import errno
import os
import socket
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from . import protection, ptrace
from .place import Finished
from .protection import LANDLOCK_WITNESS, Sight
from .ptrace import Call, Tracee
from .scenes import SCENES, Scene, Setting
from .tracing import LAUNCHER, Tracer
from .trial import Trial
from .workers import share_out

# With valid arguments these have no error, or do their work despite one.
INFALLIBLE = set("""alarm arch_prctl brk capget close exit exit_group futex getegid geteuid getgid getgroups getpid
    getppid getrusage gettid getuid munmap rseq rt_sigaction rt_sigprocmask rt_sigreturn set_robust_list
    set_tid_address setitimer umask uname wait4""".split())
OPENERS = set("accept4 eventfd2 fsmount fsopen open_tree openat openat2 pidfd_open pipe2 signalfd4 socket".split())
WRITERS = set("ftruncate linkat mkdir mkdirat mknodat pwrite64 rename symlinkat write".split())
PATH_ARGUMENT = {**dict.fromkeys("access chdir execve mkdir readlink rename rmdir statfs unlink".split(), 0),
                 **dict.fromkeys("faccessat2 mkdirat mknodat newfstatat open_tree openat openat2".split(), 1),
                 "readlinkat": 1}
SYS_CLOSE = 3

Step = tuple[str, str, int]  # A process's lineage, a call's name, and which of its calls of that name.
Fault = tuple[Step, int]


def errors_for(name: str) -> list[int]:
    """None of them says that a thing is absent or closed, which agtsbx would be right to believe."""
    return [errno.ENOMEM, errno.EIO, *[errno.EMFILE] * (name in OPENERS), *[errno.ENOSPC] * (name in WRITERS)]


class Injector(Tracer):
    def __init__(self, fault: Fault | None = None, clean: Sight | None = None) -> None:
        super().__init__()
        self.fault, self.clean = fault, clean
        self.counts: Counter[tuple[str, str]] = Counter()
        self.steps: list[Step] = []
        self.failing: Tracee | None = None
        self.injected = ""
        self.sight: Sight | None = None

    def wants_calls(self, tracee: Tracee) -> bool:
        is_due = not self.injected and not self.sight and (not self.fault or self.fault[0][0] == tracee.lineage)
        return tracee is self.failing or is_due

    def entering(self, tracee: Tracee, call: Call) -> bool:
        if self.sight or call.name in INFALLIBLE or (tracee.lineage == LAUNCHER and not tracee.execs):
            return True
        self.counts[tracee.lineage, call.name] += 1
        step = (tracee.lineage, call.name, self.counts[tracee.lineage, call.name])
        self.steps.append(step)
        if self.fault and step == self.fault[0]:
            index = PATH_ARGUMENT.get(call.name)
            subject = tracee.text_at(call.arguments[index]) if index is not None else ""
            self.injected = (f"{errno.errorcode[self.fault[1]]} at {call.name} number {step[2]} of process {step[0]}"
                             f" ({subject or self.file_behind(tracee, call.arguments[0])})")
            # It becomes close(-1), which does nothing and which every filter allows.
            tracee.request(ptrace.POKEUSER, ptrace.ORIG_RAX, SYS_CLOSE)
            tracee.request(ptrace.POKEUSER, ptrace.RDI, -1)
            self.failing = tracee
        return True

    @staticmethod
    def file_behind(tracee: Tracee, descriptor: int) -> str:
        try:
            return os.readlink(f"/proc/{tracee.pid}/fd/{descriptor}")
        except OSError:
            return hex(descriptor)

    def leaving(self, tracee: Tracee, call: Call) -> None:
        if self.fault and tracee is self.failing:
            tracee.request(ptrace.POKEUSER, ptrace.RAX, -self.fault[1])
            tracee.request(ptrace.POKEUSER, ptrace.RDI, call.arguments[0])
            self.failing = None

    def executed(self, tracee: Tracee) -> None:
        if tracee.lineage != LAUNCHER and not self.sight:
            helpers = [pid for pid, other in self.tracees.items()
                       if pid not in (tracee.pid, self.launcher) and not other.is_borrowed]
            try:
                self.sight = protection.look_at(tracee.pid, helpers, self.clean)
            except OSError:
                if not protection.is_dying(tracee.pid):
                    raise


@dataclass
class Verdict:
    injected: str
    complaints: list[str]
    started: bool
    admitted_loss: bool


def acts_done(finished: Finished) -> set[str]:
    return set(finished.output.splitlines()) - {"done"}


def judge(injector: Injector, finished: Finished, clean: Finished) -> list[str]:
    complaints = list(injector.complaints)
    if finished.status == 0 and not finished.output.endswith("done\n"):
        complaints.append("status 0, though the command did not finish")
    lost_message = injector.injected.endswith("/errors)")
    if finished.status != 0 and not finished.errors and not injector.sight and not lost_message:
        complaints.append(f"status {finished.status} with no message")
    if injector.sight and not injector.clean:
        complaints.append("the command started")
    elif injector.sight and injector.clean:
        excused = set() if protection.is_claimed(finished.result, "landlock") else {LANDLOCK_WITNESS}
        complaints += [f"it could {act}" for act in sorted(acts_done(finished) - acts_done(clean) - excused)]
        complaints += protection.losses(injector.sight, injector.clean, finished.result)
    return complaints


def try_faults(trial: Trial, scene: Scene, port: int, worker: int, faults: Sequence[Fault]) -> list[Verdict]:
    setting = Setting(trial.binary, trial.scratch / f"{SCENES.index(scene)}-{worker}", port)
    reference = Injector()
    clean = reference.run(setting, *setting.arguments(scene))
    verdicts = []
    for fault in faults:
        setting.reset()
        injector = Injector(fault, reference.sight)
        finished = injector.run(setting, *setting.arguments(scene))
        verdicts.append(Verdict(injector.injected, judge(injector, finished, clean) + setting.chain_complaints(),
                                injector.sight is not None, finished.result.get("layers") != clean.result["layers"]))
    return verdicts


def steps_of(trial: Trial, scene: Scene, port: int) -> list[Step]:
    """Also checks the clean run, by which the others are judged."""
    setting = Setting(trial.binary, trial.scratch / f"{SCENES.index(scene)}-c", port)
    injector = Injector()
    clean = injector.run(setting, *setting.arguments(scene))
    case = f"{scene.name}, with no fault"
    trial.expect(f"{case} ({clean.errors.strip()})", (clean.status, injector.sight is not None),
                 (0, True) if scene.starts else (125, False))
    trial.blame(case, injector.complaints + [f"it could {act}" for act in setting.forbidden if act in acts_done(clean)])
    if injector.sight:
        trial.blame(case, protection.false_claims(injector.sight, clean.result))
        abi = clean.result["layer_notes"]["landlock"].removeprefix("ABI ")
        trial.expect(f"{case}: {LANDLOCK_WITNESS}", LANDLOCK_WITNESS in acts_done(clean),
                     not (abi.isdigit() and int(abi) >= 6))
    return sorted(injector.steps)


def inject_faults(trial: Trial) -> None:
    with socket.create_server(("127.0.0.1", 0)) as callers_service:
        port = callers_service.getsockname()[1]
        for scene in SCENES:
            steps, dice = steps_of(trial, scene, port), trial.dice(scene.name)
            chosen = sorted(dice.sample(steps, min(len(steps), trial.scaled(len(steps), least=6))))
            faults = [(step, dice.choice(errors_for(step[1]))) for step in chosen]
            verdicts = share_out(partial(try_faults, trial, scene, port), faults)
            for verdict in verdicts:
                trial.blame(f"{scene.name}: {verdict.injected or 'no fault'}", verdict.complaints)
            hit = [verdict for verdict in verdicts if verdict.injected]
            # A few steps, such as a further poll, happen in some runs only.
            trial.blame(scene.name, [] if 2 * len(hit) > len(faults) else ["most of the faults were not injected"])
            started = [verdict for verdict in hit if verdict.started]
            trial.report(f"{scene.name}: {len(steps)} steps in {len({step[0] for step in steps})} processes, "
                         f"{len(hit)} faults; the command started after {len(started)}, "
                         f"{sum(verdict.admitted_loss for verdict in started)} of them with other layers in the result")
