"""Runs code in an agtsbx sandbox, through the local binary or a server."""

from .config import SandboxConfig
from .errors import BadInput, FileError, Refused, SandboxError, Stopped, Throttled, Unauthorized, Unavailable
from .executor import SandboxExecutor
from .files import FileEntry, Files
from .result import Denial, Result, Usage, Value
from .sandbox import Command, Sandbox

__all__ = ["BadInput", "Command", "Denial", "FileEntry", "FileError", "Files", "Refused", "Result", "Sandbox",
           "SandboxConfig", "SandboxError", "SandboxExecutor", "Stopped", "Throttled", "Unauthorized", "Unavailable",
           "Usage", "Value"]
