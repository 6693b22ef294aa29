"""Runs a job through `agtsbx serve`."""

import contextlib
import time
from typing import Any, Mapping, Optional
from urllib.parse import quote

from .config import LOCAL_ONLY, SHARED, Path, SandboxConfig, given
from .errors import BadInput, SandboxError
from .job import Job
from .server import Server, json_body


def await_state(server: Server, path: str, wanted: str) -> dict[str, Any]:
    """Asks about a run or a sandbox until it has that state."""
    pause = 0.05
    try:
        while (answer := server.call("GET", path, expected="state"))["state"] != wanted:
            time.sleep(pause)
            pause = min(2 * pause, 1.0)
    except KeyboardInterrupt:
        # Or it could still be approved, with nobody to see what it did.
        with contextlib.suppress(SandboxError):
            server.call("DELETE", path)
        raise
    return answer


class Remote:
    def __init__(self, config: SandboxConfig, source: Optional[Path]) -> None:
        if source is not None:
            raise BadInput("a profile or a configuration does not go with url: the server's operator chooses it")
        for name in given(config, LOCAL_ONLY + ("binary",)):
            raise BadInput(f"{name} does not go with url: the server's operator chooses it")
        self._server = Server(str(config.url), config.token, config.ca_file)
        self._config = config

    def run(self, job: Job, settings: Mapping[str, Any]) -> dict[str, Any]:
        body = {**given(self._config, SHARED), **vars(job), "files": dict(job.files or {}), **settings}
        run = self._server.call("POST", "/v1/runs", json_body(body), expected="state")
        if run["state"] == "finished":
            return run
        return await_state(self._server, "/v1/runs/" + quote(run["run_id"], safe=""), "finished")
