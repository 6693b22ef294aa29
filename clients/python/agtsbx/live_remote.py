"""A live sandbox through `agtsbx serve --sandboxes N`."""

import contextlib
from typing import Any, BinaryIO, Iterator, Mapping, Optional, Union
from urllib.parse import quote, urlencode

from .errors import BadInput, FileError, SandboxError, Stopped, Unavailable, error_for
from .live import LiveJob, Output
from .remote import await_state
from .server import Server, json_body

PIECE_BYTES = 1 << 20
FILE_REASONS = ("not_found", "refused", "storage_limit", "bad_input", "interrupted")


class RemoteSandbox:
    def __init__(self, server: Server, shown: Mapping[str, Any]) -> None:
        self.name: str = shown["name"]
        self.run_id: str = shown["run_id"]
        self._server = server
        self._path = _path_of(self.name)

    @classmethod
    def start(cls, server: Server, settings: Mapping[str, Any]) -> "RemoteSandbox":
        shown = server.call("POST", "/v1/sandboxes", json_body(settings), expected="name")
        if shown["state"] != "running":
            try:
                await_state(server, _path_of(shown["name"]), "running")
            except Stopped:  # Its run says why.
                run = await_state(server, "/v1/runs/" + quote(shown["run_id"], safe=""), "finished")
                raise error_for(run) from None
        return cls(server, shown)

    @classmethod
    def attach(cls, server: Server, name: str) -> "RemoteSandbox":
        return cls(server, server.call("GET", _path_of(name), expected="name"))

    def run(self, job: LiveJob, output: Output) -> dict[str, Any]:
        if not output.is_heard:
            return self._server.call("POST", self._path + "/commands", _body_of(job), expected="outcome")
        result: dict[str, Any] = self._stream("POST", "/commands", _body_of(job, stream=True), output)["result"]
        return result

    def spawn(self, job: LiveJob) -> str:
        answer = self._server.call("POST", self._path + "/commands", _body_of(job, wait=False))
        if "id" not in answer:
            raise error_for(answer)
        return str(answer["id"])

    def logs(self, command_id: str, follows: bool, output: Output) -> Optional[dict[str, Any]]:
        end = self._stream("GET", f"{_command_path(command_id)}/logs?follow={str(follows).lower()}", None, output)
        output.lacks_start = end["skipped"] > 0
        result: Optional[dict[str, Any]] = end["result"]
        return result

    def kill(self, command_id: str) -> None:
        try:
            self._server.call("DELETE", self._path + _command_path(command_id))
        except SandboxError as error:
            if error.reason != "not_running":
                raise

    def read(self, path: str, destination: BinaryIO) -> None:
        with _file_errors(), self._server.request("GET", self._file_path("/files", path)) as response:
            for piece in self._server.pieces(response):
                destination.write(piece)

    def write(self, path: str, source: Union[bytes, BinaryIO], size: int) -> None:
        data: Union[bytes, Iterator[bytes]] = source if isinstance(source, bytes) else _pieces_of(source, size)
        with _file_errors():
            self._server.call("PUT", self._file_path("/files", path), data, size=size, expected="ok")

    def list_folder(self, path: str) -> list[dict[str, Any]]:
        with _file_errors(), self._server.request("GET", self._file_path("/files/list", path)) as response:
            return list(self._server.lines(response))

    def remove(self, path: str) -> None:
        with _file_errors():
            self._server.call("DELETE", self._file_path("/files", path), expected="ok")

    def stop(self) -> dict[str, Any]:
        return self._server.call("DELETE", self._path)

    def close(self) -> None:
        self._server.close()

    def _file_path(self, route: str, path: str) -> str:
        return f"{self._path}{route}?{urlencode({'path': path}, errors='surrogateescape')}"

    def _stream(self, method: str, route: str, body: Optional[bytes], output: Output) -> dict[str, Any]:
        """Returns the last line."""
        line: dict[str, Any] = {}
        with self._server.request(method, self._path + route, body) as response:
            for line in self._server.lines(response):
                if line.get("type") in ("stdout", "stderr"):
                    output.add(line["type"], line["text"])
        if line.get("type") == "error":
            raise error_for(line)
        if line.get("type") != "end":
            raise Unavailable("the server's answer ends before the command's result", "no_result")
        return line


def _path_of(name: str) -> str:
    return "/v1/sandboxes/" + quote(name, safe="")


def _command_path(command_id: str) -> str:
    return "/commands/" + quote(command_id.rpartition("/")[2], safe="")


def _body_of(job: LiveJob, **how: bool) -> bytes:
    return json_body({**vars(job.job), "env": dict(job.env or {}), "workdir": job.workdir, "timeout": job.timeout,
                      "context": job.context, **how})


def _pieces_of(source: BinaryIO, size: int) -> Iterator[bytes]:
    """Exactly the size that was announced, even if the file changes meanwhile."""
    while size > 0:
        if not (piece := source.read(min(size, PIECE_BYTES))):
            raise BadInput("the file became shorter while it was sent")
        size -= len(piece)
        yield piece


@contextlib.contextmanager
def _file_errors() -> Iterator[None]:
    try:
        yield
    except SandboxError as error:
        if error.reason in FILE_REASONS:
            raise FileError(str(error), error.reason, error.raw) from None
        raise
