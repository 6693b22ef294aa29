"""How a run ended."""

import base64
from dataclasses import dataclass, field
from typing import Any, Mapping, Optional

from .errors import Unavailable, error_for

NOT_RUN = 125


@dataclass(frozen=True)
class Denial:
    kind: str
    subject: str
    argv: tuple[str, ...]
    count: int
    rule: str
    hint: Optional[str]


@dataclass(frozen=True)
class Usage:
    wall_seconds: float
    cpu_seconds: float
    peak_memory_bytes: int


@dataclass(frozen=True)
class Value:
    """What code in a context gave: the value of its last expression as text, or a figure."""

    text: Optional[str] = None
    png: Optional[bytes] = field(default=None, repr=False)


@dataclass(frozen=True)
class Result:
    stdout: str
    stderr: str
    stdout_truncated: bool
    stderr_truncated: bool
    exit_code: int
    outcome: str
    reason: Optional[str]
    message: Optional[str]
    success: bool
    denials: tuple[Denial, ...]
    usage: Usage
    ring: Optional[int]
    risk_level: Optional[str]
    agent_id: str
    run_id: str
    raw: Mapping[str, Any] = field(repr=False, compare=False)
    results: tuple[Value, ...] = ()


def _value_from(raw: Mapping[str, str]) -> Value:
    return Value(raw.get("text"), base64.b64decode(raw["png"]) if "png" in raw else None)


def result_from(raw: Mapping[str, Any]) -> Result:
    """Raises if agtsbx did not run it. A command may exit with 125 too, so the outcome decides."""
    if raw.get("outcome") in ("refused", "setup_failed") and raw.get("exit_code") == NOT_RUN:
        raise error_for(raw)
    try:
        usage = raw["usage"]
        return Result(
            stdout=raw["stdout"], stderr=raw["stderr"],
            stdout_truncated=raw["stdout_truncated"], stderr_truncated=raw["stderr_truncated"],
            exit_code=raw["exit_code"], outcome=raw["outcome"], reason=raw["reason"], message=raw["message"],
            success=raw["outcome"] == "exited" and raw["exit_code"] == 0,
            denials=tuple(Denial(each["kind"], each["subject"], tuple(each["argv"]), each["count"], each["rule"],
                                 each["hint"]) for each in raw["denials"]),
            usage=Usage(usage["wall_seconds"], usage["cpu_seconds"], usage["peak_memory_bytes"]),
            ring=raw["ring"], risk_level=raw["risk_level"], agent_id=raw["agent_id"], run_id=raw["run_id"], raw=raw,
            results=tuple(map(_value_from, raw.get("results", ()))))
    except KeyError as missing:
        # As when a server has restarted: it keeps output only in memory.
        raise Unavailable(f"the result of run {raw.get('run_id')} has no {missing}", "result_lost", raw) from None
