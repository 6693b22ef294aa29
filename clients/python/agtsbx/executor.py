"""The one entrance to both ways."""

import os
from typing import Any, Mapping, Optional, Sequence, Union

from .config import Limit, Path, SandboxConfig, updated
from .errors import BadInput
from .job import Job
from .local import Local
from .remote import Remote
from .result import Result, result_from


class SandboxExecutor:
    """Runs through the server at `url`, or without one through the local binary. Threads may share it.

    `config` is a profile's name, the file of a profile or of a configuration, a SandboxConfig, or a mapping
    with its keys. Keywords are those keys too, and win.
    """

    def __init__(self, config: Union[SandboxConfig, Mapping[str, Any], Path, None] = None, *,
                 url: Optional[str] = None, token: Optional[str] = None, **settings: Any) -> None:
        base, source = SandboxConfig(), None
        if isinstance(config, SandboxConfig):
            base = config
        elif isinstance(config, Mapping):
            base = updated(base, config)
        elif isinstance(config, (str, os.PathLike)):
            source = config
        elif config is not None:
            raise BadInput("config has to be a name, a path, a SandboxConfig or a mapping")
        base = updated(base, {"url": url, "token": token, **settings})
        self._way: Union[Local, Remote] = Local(base, source) if base.url is None else Remote(base, source)

    def execute(self, language: Optional[str] = None, code: Optional[str] = None, agent_id: Optional[str] = None, *,
                command: Union[str, Sequence[str], None] = None, stdin: Optional[str] = None,
                files: Optional[Mapping[str, str]] = None, action: Optional[str] = None,
                timeout: Limit = None, memory: Limit = None, cpu: Limit = None, max_processes: Limit = None,
                max_open_files: Limit = None, tmp_size: Limit = None, max_file_size: Limit = None) -> Result:
        """Runs `code` or `command`, and waits for its end, and for an approval if it needs one.

        Raises a SandboxError if it was not run. Limits can only be lowered.
        """
        settings = {"agent_id": agent_id, "timeout": timeout, "memory": memory, "cpu": cpu,
                    "max_processes": max_processes, "max_open_files": max_open_files, "tmp_size": tmp_size,
                    "max_file_size": max_file_size}
        job = Job(language, code, command, stdin, files, action)
        return result_from(self._way.run(job, {name: value for name, value in settings.items() if value is not None}))
