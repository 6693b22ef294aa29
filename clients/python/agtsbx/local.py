"""Runs a job through the binary."""

import os
import tempfile
from dataclasses import replace
from typing import Any, Mapping, Optional

from .binary import Done, answer_of, call, complaint_of, options, start_in_workspace
from .config import LIMITS, LOCAL_ONLY, SHARED, Path, SandboxConfig, given
from .errors import BadInput, Refused, Unavailable
from .job import CODE_FILES, Job


class Local:
    def __init__(self, config: SandboxConfig, source: Optional[Path]) -> None:
        """`source` is a profile's name, or the file of a profile or a configuration."""
        for name in given(config, ("token", "ca_file")):
            raise BadInput(f"{name} is for a server: give url too")
        self._binary = config.binary or "agtsbx"
        if source is not None:
            # As for --profile, so that a file named "high" in the workspace is not taken for that level.
            is_name = isinstance(source, str) and "/" not in source and not source.endswith((".yaml", ".yml"))
            source = source if is_name else os.path.abspath(source)
            kind = "profile" if is_name else self._kind_of(str(source))
            if getattr(config, kind) is not None:
                raise BadInput(f"{kind} is given twice: config is one too")
            config = replace(config, **{kind: source})
        self._config = config

    def run(self, job: Job, settings: Mapping[str, Any]) -> dict[str, Any]:
        ceiling = {**given(self._config, SHARED + LOCAL_ONLY), "action": job.action,
                   **{name: value for name, value in settings.items() if name not in LIMITS}}
        wanted = {**ceiling, **settings}
        with tempfile.TemporaryDirectory(prefix="agtsbx-client-") as private:
            arguments = _job_arguments(job, os.path.join(os.path.realpath(private), "job"))
            arguments = arguments if job.files else start_in_workspace(wanted) + arguments
            if wanted != ceiling:
                self._check_narrower(options(wanted) + arguments, options(ceiling) + arguments)
            return answer_of(self._call(["--json", *options(wanted), *arguments], job.stdin or ""))

    def _check_narrower(self, wanted: list[str], ceiling: list[str]) -> None:
        """An option could also raise a limit. The previews spare the client from parsing units and profiles."""
        preview = self._call(["--json", "--dry-run", *wanted])
        if preview.returncode == 124:  # The run might be planned in time, and its limits would go unchecked.
            raise Unavailable(complaint_of(preview), "wall_time")
        if preview.returncode != 0:
            return  # The run will be refused alike, with a reason and a record.
        widest = self._call(["--json", "--dry-run", *ceiling])
        if widest.returncode != 0:
            raise BadInput(complaint_of(widest))
        most = answer_of(widest)["limits"]
        for name, limit in answer_of(preview)["limits"].items():
            if most[name] is not None and (limit is None or limit > most[name]):
                raise Refused(f"{name} of {'unlimited' if limit is None else limit} is refused: "
                              f"the most is {most[name]}", "beyond_ceiling")

    def _kind_of(self, file: str) -> str:
        """Both kinds refuse unknown keys, so the binary can tell them apart."""
        as_profile = self._call(["profile", "check", file])
        if as_profile.returncode == 0:
            return "profile"
        as_configuration = self._call(["approvals", f"--config={file}"])
        if as_configuration.returncode == 0:
            return "config_file"
        raise BadInput(f"config is not a profile ({complaint_of(as_profile)}), "
                       f"nor a configuration ({complaint_of(as_configuration)})")

    def _call(self, arguments: list[str], stdin: str = "") -> Done:
        return call(self._binary, arguments, stdin.encode())


def _job_arguments(job: Job, folder: str) -> list[str]:
    """Writes the job's files to a new folder. The code goes there too, since standard input is the command's."""
    arguments = [f"--ro={folder}", f"--workdir={folder}"] if job.files else []
    files = dict(job.files or {})
    if job.language is not None and job.code is not None:
        files[CODE_FILES[job.language]] = job.code
        arguments += [f"--language={job.language}", f"--code={folder}/{CODE_FILES[job.language]}"]
    elif isinstance(job.command, str):
        arguments += ["-c", job.command]
    else:
        arguments += ["--", *(job.command or [])]
    for name, text in files.items():
        path = os.path.join(folder, name)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "xb") as file:
            file.write(text.encode())
        if text.startswith("#!"):  # As the server has it.
            os.chmod(path, 0o755)
    return arguments
