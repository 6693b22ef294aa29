"""A caller's folders, and agtsbx as that caller runs it."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .trial import PATIENCE_SECONDS

Record = dict[str, Any]

# Quotas, quarantine and a busy database would make one run's ending depend on the others.
NO_INTERFERENCE = """
limits: {max_per_hour: unlimited, ring_calls_per_minute: {1: unlimited, 2: unlimited, 3: unlimited}}
quarantine: {violations: unlimited}
lock_timeout: 100s
"""
NO_QUOTA = "rate_limits: {max_executions_per_hour: unlimited, max_cpu_time_per_hour: unlimited}\n"


def read_result(file: Path) -> Record:
    """Empty if agtsbx wrote none."""
    try:
        result: Record = json.loads(file.read_text())
        return result
    except (FileNotFoundError, json.JSONDecodeError):
        return {}


def ending_of(status: int | None, result: Record) -> tuple[int | None, str | None, str | None]:
    return status, result.get("outcome"), result.get("reason")


@dataclass
class Finished:
    status: int
    output: str
    errors: str
    result: Record

    def ending(self) -> tuple[int | None, str | None, str | None]:
        return ending_of(self.status, self.result)


class Place:
    def __init__(self, binary: Path, folder: Path, config: str = NO_INTERFERENCE) -> None:
        self.binary, self.folder = binary, folder
        self.home, self.work, self.temporary = folder / "home", folder / "work", folder / "tmp"
        self.logs, self.state, self.result_file = folder / "log", folder / "state", folder / "result.json"
        self.environment = {"PATH": "/usr/bin:/bin", "HOME": str(self.home), "TMPDIR": str(self.temporary),
                            "AGTSBX_LOG_DIR": str(self.logs), "AGTSBX_STATE_DIR": str(self.state)}
        self.write("home/.config/agtsbx/config.yaml", config)
        self.work.mkdir(exist_ok=True)
        self.temporary.mkdir(exist_ok=True)

    def write(self, name: str, text: str) -> None:
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    def call(self, *arguments: str, inherited: tuple[int, ...] = ()) -> Finished:
        done = subprocess.run([self.binary, *arguments], cwd=self.work, env=self.environment, pass_fds=inherited,
                              stdin=subprocess.DEVNULL, capture_output=True, errors="replace",
                              timeout=PATIENCE_SECONDS, check=False)
        return Finished(done.returncode, done.stdout, done.stderr, {})

    def run(self, *arguments: str, result_file: Path | None = None, inherited: tuple[int, ...] = ()) -> Finished:
        file = result_file or self.result_file
        finished = self.call("--result", str(file), *arguments, inherited=inherited)
        finished.result = read_result(file)
        file.unlink(missing_ok=True)
        return finished

    def prepare(self, *arguments: str) -> None:
        if (finished := self.call(*arguments)).status != 0:
            raise RuntimeError(f"agtsbx {' '.join(arguments)}: {finished.status}: {finished.errors}")

    def events(self) -> list[Record]:
        return [json.loads(line) for line in self.call("audit", "export").output.splitlines()]

    def chain_complaints(self) -> list[str]:
        verdict = self.call("audit", "verify")
        return [] if verdict.status == 0 else [f"audit verify: {(verdict.output + verdict.errors).strip()}"]
