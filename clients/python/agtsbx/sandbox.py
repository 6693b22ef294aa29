"""A sandbox that keeps its processes, files and variables from one command to the next."""

import os
import re
from typing import Any, Mapping, Optional, Sequence, Union

from .config import Limit, Path
from .errors import BadInput, Stopped, Unavailable
from .files import Files
from .job import Job
from .live import Listener, LiveJob, LiveWay, Output
from .live_local import LocalSandbox
from .live_remote import RemoteSandbox
from .result import Result, result_from
from .server import Server

LANGUAGES_WITH_CONTEXT = ("python", "node")


class Command:
    """A command that runs in the background. agtsbx keeps the newest part of its output."""

    def __init__(self, way: LiveWay, command_id: str) -> None:
        self._way = way
        self.id = command_id

    def wait(self, *, on_stdout: Listener = None, on_stderr: Listener = None) -> Result:
        """Waits until it and all that it started have ended. The listeners also get the earlier output."""
        result = self._result(True, Output(on_stdout, on_stderr))
        if result is None:
            raise Unavailable(f"the result of the command {self.id} is no longer kept", "result_lost")
        return result

    def poll(self) -> Optional[Result]:
        """None while it runs."""
        return self._result(False, Output())

    def output(self) -> tuple[str, str]:
        """Its standard output and standard error so far."""
        output = Output()
        self._way.logs(self.id, False, output)
        fields = output.fields()
        return fields["stdout"], fields["stderr"]

    def kill(self) -> None:
        """Returns once the command and all that it started are dead. It may have ended already."""
        self._way.kill(self.id)

    def _result(self, follows: bool, output: Output) -> Optional[Result]:
        raw = self._way.logs(self.id, follows, output)
        return None if raw is None else result_from({**raw, **output.fields()})


class Sandbox:
    """Starts a live sandbox, through the server at `url`, or without one through the local binary.

    Locally each further keyword is an option of `agtsbx start`, with _ for -. True gives a flag, a list repeats the
    option, and a mapping gives NAME=VALUE for each item. With a server they are the fields of POST /v1/sandboxes.

    It stops at the end of a `with` block, and a local one also with this process. With `keep`, neither stops it.
    Threads may share it.
    """

    def __init__(self, name: Optional[str] = None, *, url: Optional[str] = None, token: Optional[str] = None,
                 ca_file: Optional[Path] = None, binary: Optional[Path] = None, keep: bool = False,
                 **settings: Any) -> None:
        server = _server_for(url, token, ca_file, binary)
        if server is None:
            owner = {} if keep else {"stop_with": os.getpid()}
            name = None if name is None else _checked_name(name)
            self._adopt(LocalSandbox.start(binary or "agtsbx", name, {**owner, **settings}), keep)
        elif name is not None:
            raise BadInput("name does not go with url: the server chooses it")
        else:
            with server.closed_on_error():
                self._adopt(RemoteSandbox.start(server, settings), keep)

    @classmethod
    def attach(cls, name: str, *, url: Optional[str] = None, token: Optional[str] = None,
               ca_file: Optional[Path] = None, binary: Optional[Path] = None) -> "Sandbox":
        """A sandbox that is running already. Only `stop` stops it."""
        server = _server_for(url, token, ca_file, binary)
        sandbox = cls.__new__(cls)
        if server is None:
            sandbox._adopt(LocalSandbox.attach(binary or "agtsbx", _checked_name(name)), True)
        else:
            with server.closed_on_error():
                sandbox._adopt(RemoteSandbox.attach(server, _checked_name(name)), True)
        return sandbox

    def _adopt(self, way: LiveWay, keep: bool) -> None:
        self._way = way
        self._stops_on_exit = not keep
        self.name = way.name
        self.run_id = way.run_id
        self.files = Files(way)

    def __enter__(self) -> "Sandbox":
        return self

    def __exit__(self, *exception: object) -> None:
        try:
            if self._stops_on_exit:
                self.stop()
        finally:
            self._way.close()

    def run(self, command: Union[str, Sequence[str]], *, stdin: Optional[str] = None,
            env: Optional[Mapping[str, str]] = None, workdir: Optional[str] = None, timeout: Limit = None,
            context: Optional[str] = None, on_stdout: Listener = None, on_stderr: Listener = None) -> Result:
        """Runs a list of arguments, or a string for a shell, and waits for its end.

        Strings with the same `context` share a shell, which keeps its folder and variables. The listeners get the
        output as it is written. An exception in one kills the command.
        """
        job = LiveJob(Job(None, None, command, stdin, None, None), env, workdir, timeout, context)
        return result_from(self._way.run(job, Output(on_stdout, on_stderr)))

    def run_code(self, code: str, language: str = "python", *, context: Optional[str] = "",
                 stdin: Optional[str] = None, env: Optional[Mapping[str, str]] = None, workdir: Optional[str] = None,
                 timeout: Limit = None, on_stdout: Listener = None, on_stderr: Listener = None) -> Result:
        """Runs source code. Its last value and its figures are in the result's `results`.

        Python and Node keep their variables in a context, which by default is named after the language. With
        `context=None` the code gets a new interpreter.
        """
        if context == "":
            context = language if language in LANGUAGES_WITH_CONTEXT else None
        job = LiveJob(Job(language, code, None, stdin, None, None), env, workdir, timeout, context)
        return result_from(self._way.run(job, Output(on_stdout, on_stderr)))

    def spawn(self, command: Union[str, Sequence[str]], *, env: Optional[Mapping[str, str]] = None,
              workdir: Optional[str] = None, timeout: Limit = None) -> Command:
        """Starts a command in the background. It has no timeout unless one is given."""
        job = LiveJob(Job(None, None, command, None, None, None), env, workdir, timeout, None)
        return Command(self._way, self._way.spawn(job))

    def stop(self) -> Optional[Result]:
        """Ends all in it. Returns the result of the whole sandbox, or None if it had ended already."""
        try:
            raw = self._way.stop()
        except Stopped:
            raw = {}
        self._stops_on_exit = False  # Another sandbox may take the name.
        self._way.close()
        return result_from({**Output().fields(), **raw}) if "outcome" in raw else None


def _checked_name(name: str) -> str:
    """So that it cannot be taken for an option."""
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]*", name):
        raise BadInput(f"{name!r} is not a name: use letters, digits and . _ -, starting with a letter or digit")
    return name


def _server_for(url: Optional[str], token: Optional[str], ca_file: Optional[Path],
                binary: Optional[Path]) -> Optional[Server]:
    if url is None:
        if token is not None or ca_file is not None:
            raise BadInput("token and ca_file are for a server: give url too")
        return None
    if binary is not None:
        raise BadInput("binary does not go with url")
    return Server(url, token, ca_file, keeps_connections=True)
