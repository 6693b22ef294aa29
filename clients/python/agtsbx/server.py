"""Talks to `agtsbx serve`. http.client follows no redirect and reads no proxy from the environment."""

import contextlib
import http.client
import json
import re
import select
import socket
import ssl
import time
from typing import Any, Callable, Iterable, Iterator, Mapping, Optional, Union
from urllib.parse import urlsplit

from .config import Path
from .errors import BadInput, SandboxError, Unavailable, error_for

PATIENCE = 30.0  # Seconds, for all but the wait for a run, which the server bounds.
LARGEST_BODY = 8 << 20
LONGEST_IDLE = 30.0  # The server closes a connection after 60 idle seconds, and no request may meet that moment.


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


def json_body(fields: Mapping[str, Any]) -> bytes:
    try:
        data = json.dumps({key: value for key, value in fields.items() if value is not None},
                          ensure_ascii=False, allow_nan=False).encode()
    except (TypeError, ValueError) as error:
        raise BadInput(f"a setting cannot be sent: {error}") from None
    if len(data) > LARGEST_BODY:  # The server would hang up before its answer could be read.
        raise BadInput("the request is larger than 8 MiB", "too_large")
    return data


def _is_open(connection: http.client.HTTPConnection) -> bool:
    """An idle connection has nothing to read, unless the server has closed it."""
    waiting = select.poll()
    waiting.register(connection.sock, select.POLLIN)
    return not waiting.poll(0)


class Server:
    """Threads may share it. With `keeps_connections` it has to be closed."""

    def __init__(self, url: str, token: Optional[str], ca_file: Optional[Path],
                 keeps_connections: bool = False) -> None:
        self._url = url
        self._connection, self._prefix = _parse_url(url, ca_file)
        # A token that is read from a file ends in a newline. http.client would quote a malformed one.
        self._token = token.strip() if isinstance(token, str) else ""
        if not re.fullmatch(r"[!-~]+", self._token):
            raise BadInput("a server needs a token, as `agtsbx token create` prints it")
        self._keeps_connections = keeps_connections
        self._idle: list[tuple[http.client.HTTPConnection, float]] = []

    def close(self) -> None:
        self._keeps_connections = False
        while self._idle:
            self._idle.pop()[0].close()

    @contextlib.contextmanager
    def closed_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.close()
            raise

    def call(self, method: str, path: str, data: Union[bytes, Iterable[bytes], None] = None, *,
             size: Optional[int] = None, expected: Optional[str] = None) -> dict[str, Any]:
        """The JSON answer, which has to have the key `expected`. `size` is for data that is not JSON."""
        with self.request(method, path, data, size=size, waits=method != "GET") as response:
            answer = self._json_of(response)
        if answer is None or (expected is not None and expected not in answer):
            raise self._foreign(response)
        return answer

    @contextlib.contextmanager
    def request(self, method: str, path: str, data: Union[bytes, Iterable[bytes], None] = None, *,
                size: Optional[int] = None, waits: bool = True) -> Iterator[http.client.HTTPResponse]:
        """Raises unless the answer is a success. One that is not read to its end has its connection closed."""
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
        if size is not None:
            headers.update({"Content-Type": "application/octet-stream", "Content-Length": str(size)})
        with contextlib.ExitStack() as cleanup:
            with self._transport():
                connection = (kept := self._idle_connection()) or self._connection()
                cleanup.callback(connection.close)
                if kept is None:
                    connection.connect()
                    connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
                connection.sock.settimeout(None if waits else PATIENCE)
                # The server may refuse an upload before all is sent, and its answer says why.
                with contextlib.suppress(BrokenPipeError, ConnectionResetError):
                    connection.request(method, self._prefix + path, data, headers)
                response = cleanup.enter_context(connection.getresponse())
            if response.status >= 300:
                raise self._error_of(response)
            yield response
            if self._keeps_connections and response.isclosed() and connection.sock is not None:
                cleanup.pop_all()
                self._idle.append((connection, time.monotonic()))

    def pieces(self, response: http.client.HTTPResponse) -> Iterator[bytes]:
        """The body as it arrives. Raises if it is broken off."""
        with self._transport():
            while piece := response.read1(1 << 20):
                yield piece

    def lines(self, response: http.client.HTTPResponse) -> Iterator[dict[str, Any]]:
        held: list[bytes] = []
        for piece in self.pieces(response):
            *ends, start = piece.split(b"\n")
            for end in ends:
                if (line := _object_in(b"".join([*held, end]))) is None:
                    raise self._foreign(response)
                held.clear()
                yield line
            held.append(start)

    def _idle_connection(self) -> Optional[http.client.HTTPConnection]:
        with contextlib.suppress(IndexError):
            while True:
                connection, since = self._idle.pop()
                if time.monotonic() - since < LONGEST_IDLE and _is_open(connection):
                    return connection
                connection.close()
        return None

    @contextlib.contextmanager
    def _transport(self) -> Iterator[None]:
        try:
            yield
        except (OSError, http.client.HTTPException) as error:
            raise Unavailable(f"no answer from {self._url}: {error}", "no_server") from None

    def _json_of(self, response: http.client.HTTPResponse) -> Optional[dict[str, Any]]:
        with self._transport():
            return _object_in(response.read())

    def _error_of(self, response: http.client.HTTPResponse) -> SandboxError:
        answer = self._json_of(response)
        if answer is None or response.status < 400 or not {"error", "message"} <= answer.keys():
            return self._foreign(response)
        retry_after = response.getheader("Retry-After", "")
        return error_for(answer, int(retry_after) if retry_after.isdecimal() else None)

    def _foreign(self, response: http.client.HTTPResponse) -> Unavailable:
        note = "; redirects are not followed" if response.status // 100 == 3 else ""
        return Unavailable(f"{self._url} answered {response.status}, and not as agtsbx does{note}", "no_result")


def _object_in(text: bytes) -> Optional[dict[str, Any]]:
    with contextlib.suppress(ValueError):
        if isinstance(answer := json.loads(text), dict):
            return answer
    return None
