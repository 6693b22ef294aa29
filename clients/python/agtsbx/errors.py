"""Why a run did not take place. A command that fails, times out or is denied is a result instead."""

from typing import Any, Mapping, Optional


class SandboxError(Exception):
    """`reason` is a stable word, and `raw` is agtsbx's answer if it gave one."""

    def __init__(self, message: str, reason: Optional[str] = None, raw: Optional[Mapping[str, Any]] = None) -> None:
        super().__init__(message)
        self.reason = reason
        self.raw = raw or {}


class BadInput(SandboxError, ValueError):
    """A setting or an argument is malformed, or cannot be honoured."""

    def __init__(self, message: str, reason: str = "bad_input", raw: Optional[Mapping[str, Any]] = None) -> None:
        super().__init__(message, reason, raw)


class Refused(SandboxError):
    """Policy does not allow the run."""


class Unauthorized(Refused):
    """The server does not know the token."""


class Throttled(Refused):
    """A quota is used up, or the server is full. `retry_after` is in seconds, if it is known."""

    retry_after: Optional[float] = None


class Unavailable(SandboxError):
    """The binary, the server or the host's sandboxing is missing or broken."""


class Stopped(SandboxError):
    """The live sandbox has ended, or there never was one of that name."""


class FileError(SandboxError):
    """A file in a live sandbox is missing or out of reach, or there is no room for it."""


def error_for(answer: Mapping[str, Any], retry_after: Optional[float] = None) -> SandboxError:
    """Goes by the reason and not by an HTTP status, so that both ways raise the same."""
    reason = str(answer.get("error") or answer.get("reason"))
    message = answer.get("message") or reason
    if answer.get("retry_after_seconds") is not None:
        retry_after = answer["retry_after_seconds"]
    if reason in ("rate_limit", "busy"):
        throttled = Throttled(message, reason, answer)
        throttled.retry_after = retry_after
        return throttled
    if reason in ("bad_input", "too_large"):
        return BadInput(message, reason, answer)
    if reason in ("no_sandbox", "init_lost") and answer.get("outcome") != "setup_failed":
        return Stopped(message, reason, answer)
    if reason == "unauthorized":
        return Unauthorized(message, reason, answer)
    if reason in ("host_error", "missing_layer", "state_unavailable", "stopping", "not_found", "wrong_method"):
        return Unavailable(message, reason, answer)
    return Refused(message, reason, answer)
