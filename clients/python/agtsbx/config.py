"""The settings of an executor."""

import os
from dataclasses import dataclass, field, fields, replace
from typing import Any, Mapping, Optional, Union

from .errors import BadInput

Path = Union[str, "os.PathLike[str]"]
Limit = Union[int, float, str, None]

LIMITS = ("timeout", "memory", "cpu", "max_processes", "max_open_files", "tmp_size", "max_file_size")
# What both a request and the command line can say.
SHARED = ("agent_id", "risk_level", "ring", "network", "workspace_mode") + LIMITS
# What only an operator can say.
LOCAL_ONLY = ("profile", "config_file", "trust_score", "workspace", "backend", "log_dir")


@dataclass(frozen=True)
class SandboxConfig:
    """Each is as the option of that name in agtsbx(1); `config_file` is --config."""

    agent_id: Optional[str] = None
    risk_level: Optional[str] = None
    ring: Optional[int] = None
    network: Optional[str] = None
    workspace_mode: Optional[str] = None
    timeout: Limit = None
    memory: Limit = None
    cpu: Limit = None
    max_processes: Limit = None
    max_open_files: Limit = None
    tmp_size: Limit = None
    max_file_size: Limit = None

    binary: Optional[Path] = None
    profile: Optional[Path] = None
    config_file: Optional[Path] = None
    trust_score: Optional[float] = None
    workspace: Optional[Path] = None
    backend: Optional[str] = None
    log_dir: Optional[Path] = None

    url: Optional[str] = None
    token: Optional[str] = field(default=None, repr=False)
    ca_file: Optional[Path] = None


def given(config: SandboxConfig, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: getattr(config, name) for name in names if getattr(config, name) is not None}


def updated(config: SandboxConfig, settings: Mapping[str, Any]) -> SandboxConfig:
    known = [each.name for each in fields(config)]
    for name in settings:
        if name not in known:
            raise BadInput(f"there is no setting {name!r}; there are {', '.join(known)}")
    return replace(config, **{name: value for name, value in settings.items() if value is not None})
