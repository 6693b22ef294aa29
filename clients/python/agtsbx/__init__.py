"""Runs code in an agtsbx sandbox, through the local binary or a server."""

from .config import SandboxConfig
from .errors import BadInput, Refused, SandboxError, Throttled, Unauthorized, Unavailable
from .executor import SandboxExecutor
from .result import Denial, Result, Usage

__all__ = ["BadInput", "Denial", "Refused", "Result", "SandboxConfig", "SandboxError", "SandboxExecutor",
           "Throttled", "Unauthorized", "Unavailable", "Usage"]
