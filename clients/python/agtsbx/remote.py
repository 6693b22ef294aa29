"""Runs a job through `agtsbx serve`. http.client follows no redirect and reads no proxy from the environment."""

import contextlib
import http.client
import json
import re
import socket
import ssl
import time
from typing import Any, Callable, Mapping, Optional
from urllib.parse import quote, urlsplit

from .config import LOCAL_ONLY, SHARED, Path, SandboxConfig, given
from .errors import BadInput, SandboxError, Unavailable, error_for
from .job import Job

PATIENCE = 30.0  # Seconds, for all but the wait for a run, which the server bounds.
LARGEST_BODY = 8 << 20


class _UnixConnection(http.client.HTTPConnection):
    def __init__(self, path: str) -> None:
        super().__init__("localhost")
        self._path = path

    def connect(self) -> None:
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(PATIENCE)
        self.sock.connect(self._path)


def _parse_url(url: str, ca_file: Optional[Path]) -> tuple[Callable[[], http.client.HTTPConnection], str]:
    """What makes a connection, and the path that the API lies under."""
    # The URL is not quoted: it may hold a password.
    malformed = BadInput("url has to be http://HOST[:PORT][/PATH], the same with https, or unix:PATH")
    try:
        parts = urlsplit(url)
        host, port, prefix = parts.hostname or "", parts.port, parts.path.rstrip("/")
    except ValueError:
        raise malformed from None
    if ca_file is not None and parts.scheme != "https":
        raise BadInput("ca_file is for an https URL")
    if url.startswith("unix:") and url != "unix:":
        return lambda: _UnixConnection(url[len("unix:"):]), ""
    if parts.scheme not in ("http", "https") or not host or "@" in parts.netloc or re.search(r"[^!-~]|[?#]", url):
        raise malformed
    if parts.scheme == "http":
        return lambda: http.client.HTTPConnection(host, port or 80, timeout=PATIENCE), prefix
    try:
        context = ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise BadInput(f"ca_file: {error}") from None
    return lambda: http.client.HTTPSConnection(host, port or 443, timeout=PATIENCE, context=context), prefix


class Remote:
    def __init__(self, config: SandboxConfig, source: Optional[Path]) -> None:
        if source is not None:
            raise BadInput("a profile or a configuration does not go with url: the server's operator chooses it")
        for name in given(config, LOCAL_ONLY + ("binary",)):
            raise BadInput(f"{name} does not go with url: the server's operator chooses it")
        self._connection, self._prefix = _parse_url(str(config.url), config.ca_file)
        # A token that is read from a file ends in a newline. http.client would quote a malformed one.
        self._token = config.token.strip() if isinstance(config.token, str) else ""
        if not re.fullmatch(r"[!-~]+", self._token):
            raise BadInput("a server needs a token, as `agtsbx token create` prints it")
        self._config = config

    def run(self, job: Job, settings: Mapping[str, Any]) -> dict[str, Any]:
        body = {**given(self._config, SHARED), **vars(job), "files": dict(job.files or {}), **settings}
        try:
            data = json.dumps({key: value for key, value in body.items() if value is not None},
                              ensure_ascii=False, allow_nan=False).encode()
        except (TypeError, ValueError) as error:
            raise BadInput(f"a setting cannot be sent: {error}") from None
        if len(data) > LARGEST_BODY:  # The server would hang up before its answer could be read.
            raise BadInput("the request is larger than 8 MiB", "too_large")
        run = self._call("POST", "/v1/runs", data)
        return run if run["state"] == "finished" else self._await("/v1/runs/" + quote(run["run_id"], safe=""))

    def _await(self, path: str) -> dict[str, Any]:
        pause = 0.05
        try:
            while (run := self._call("GET", path))["state"] != "finished":
                time.sleep(pause)
                pause = min(2 * pause, 1.0)
        except KeyboardInterrupt:
            # Or it could still be approved, with nobody to see what it did.
            with contextlib.suppress(SandboxError):
                self._call("DELETE", path)
            raise
        return run

    def _call(self, method: str, path: str, data: Optional[bytes] = None) -> dict[str, Any]:
        url = self._config.url
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
        try:
            with contextlib.closing(self._connection()) as connection:
                connection.connect()
                if method == "POST":
                    connection.sock.settimeout(None)
                    connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
                connection.request(method, self._prefix + path, data, headers)
                response = connection.getresponse()
                text = response.read()
        except (OSError, http.client.HTTPException) as error:
            raise Unavailable(f"no answer from {url}: {error}", "no_server") from None
        try:
            answer = json.loads(text)
        except ValueError:
            answer = None
        if isinstance(answer, dict) and response.status >= 400 and {"error", "message"} <= answer.keys():
            retry_after = response.getheader("Retry-After", "")
            raise error_for(answer, int(retry_after) if retry_after.isdecimal() else None)
        if isinstance(answer, dict) and (method == "DELETE" or (response.status < 300 and "state" in answer)):
            return answer
        note = "; redirects are not followed" if response.status // 100 == 3 else ""
        raise Unavailable(f"{url} answered {response.status}, and not as agtsbx does{note}", "no_result")
