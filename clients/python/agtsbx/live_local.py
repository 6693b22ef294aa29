"""A live sandbox through the binary."""

import codecs
import contextlib
import json
import os
import re
import selectors
import shutil
import subprocess
import tempfile
from typing import IO, Any, BinaryIO, Iterator, Mapping, Optional, Union

from .binary import Done, answer_of, call, complaint_of, option_name, options, start_in_workspace, starting
from .config import Path
from .errors import BadInput, FileError, Refused, SandboxError, Stopped, error_for
from .job import CODE_FILES
from .live import LiveJob, Output

COPY_FAILED = 1
# These would have `start` print something else than a sandbox.
NOT_SETTINGS = ("json", "dry_run", "help")


class LocalSandbox:
    def __init__(self, binary: Path, shown: Mapping[str, Any]) -> None:
        self.name: str = shown["name"]
        self.run_id: str = shown["run_id"]
        self._binary = binary

    @classmethod
    def start(cls, binary: Path, name: Optional[str], settings: Mapping[str, Any]) -> "LocalSandbox":
        arguments = [each for setting, value in settings.items() for each in _start_options(setting, value)]
        operands = [] if name is None else [name]
        answer = answer_of(call(binary, ["start", *operands, "--json", *start_in_workspace(settings), *arguments]))
        if "outcome" in answer:
            raise error_for(answer)
        return cls(binary, answer)

    @classmethod
    def attach(cls, binary: Path, name: str) -> "LocalSandbox":
        return cls(binary, _listed(binary, name))

    def run(self, job: LiveJob, output: Output) -> dict[str, Any]:
        with _exec_arguments(job) as (arguments, stdin):
            if not output.is_heard:
                return _exec_answer(call(self._binary, ["exec", self.name, "--json", *arguments], stdin))
            done = self._stream(["exec", self.name, "--quiet"], arguments, stdin, output)
        return {**_exec_answer(done), **output.fields()}

    def spawn(self, job: LiveJob) -> str:
        with _exec_arguments(job) as (arguments, stdin):
            answer = _exec_answer(call(self._binary, ["exec", self.name, "--detach", "--json", *arguments], stdin))
        if "outcome" in answer:
            raise error_for(answer)
        return str(answer["command_id"])

    def logs(self, command_id: str, follows: bool, output: Output) -> Optional[dict[str, Any]]:
        done = self._stream(["logs", self.name, command_id, *["--follow"] * follows], [], b"", output)
        return answer_of(done) if self._checked(done).stdout else None

    def kill(self, command_id: str) -> None:
        done = call(self._binary, ["kill", command_id])
        if done.returncode != 1:  # That says that it had ended.
            self._checked(done)

    def read(self, path: str, destination: BinaryIO) -> None:
        with tempfile.TemporaryFile() as errors:
            with self._process(["cp", f"{self.name}:{path}", "-"], subprocess.DEVNULL, errors) as process:
                assert process.stdout is not None
                shutil.copyfileobj(process.stdout, destination)
            errors.seek(0)
            self._copied(Done(process.args, process.returncode, b"", errors.read()))

    def write(self, path: str, source: Union[bytes, BinaryIO], size: int) -> None:
        arguments = ["cp", "-", f"{self.name}:{path}"]
        if isinstance(source, bytes):
            self._copied(call(self._binary, arguments, source))
            return
        with self._process(arguments, source, subprocess.PIPE) as process:
            printed, complaint = process.communicate()
        self._copied(Done(process.args, process.returncode, printed, complaint))

    def list_folder(self, path: str) -> list[dict[str, Any]]:
        done = self._copied(call(self._binary, ["cp", "--list", f"{self.name}:{path}"]))
        return [json.loads(line) for line in done.stdout.splitlines()]

    def remove(self, path: str) -> None:
        self._copied(call(self._binary, ["cp", "--remove", f"{self.name}:{path}"]))

    def stop(self) -> dict[str, Any]:
        return answer_of(self._checked(call(self._binary, ["stop", self.name, "--json"])))

    def close(self) -> None:
        pass

    def _checked(self, done: Done) -> Done:
        """For the subcommands that fail with a message and no reason."""
        if done.returncode != 0:
            _listed(self._binary, self.name)
            raise Refused(complaint_of(done), "refused")
        return done

    def _copied(self, done: Done) -> Done:
        if done.returncode == COPY_FAILED:
            raise FileError(complaint_of(done))
        return self._checked(done)

    @contextlib.contextmanager
    def _process(self, arguments: list[str], stdin: Union[int, IO[bytes]],
                 stderr: Union[int, IO[bytes]]) -> Iterator["subprocess.Popen[bytes]"]:
        """An exception kills the process, and agtsbx then kills the command."""
        with starting(self._binary):
            process = subprocess.Popen([self._binary, *arguments], stdin=stdin, stdout=subprocess.PIPE, stderr=stderr)
        with process:
            try:
                yield process
            except BaseException:
                process.kill()
                raise

    def _stream(self, head: list[str], tail: list[str], stdin: bytes, output: Output) -> Done:
        """Passes both streams to `output`. What is returned has the result in place of standard output."""
        with tempfile.TemporaryDirectory(prefix="agtsbx-client-") as private, tempfile.TemporaryFile() as source:
            source.write(stdin)
            source.seek(0)
            result_file = os.path.join(os.path.realpath(private), "result.json")
            with self._process([*head, f"--result={result_file}", *tail], source, subprocess.PIPE) as process:
                _relay(process, output)
            result = b""
            with contextlib.suppress(FileNotFoundError), open(result_file, "rb") as file:
                result = file.read()
        return Done(process.args, process.returncode, result, output.fields()["stderr"][-1000:].encode())


def _exec_answer(done: Done) -> dict[str, Any]:
    answer = answer_of(done)
    if (answer.get("outcome"), answer.get("reason")) == ("setup_failed", "init_lost"):  # The supervisor has gone.
        raise Stopped(answer["message"], "init_lost", answer)
    return answer


def _relay(process: "subprocess.Popen[bytes]", output: Output) -> None:
    with selectors.DefaultSelector() as selector:
        for stream in ("stdout", "stderr"):
            decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
            selector.register(getattr(process, stream), selectors.EVENT_READ, (stream, decoder))
        while selector.get_map():
            for key, _ in selector.select():
                stream, decoder = key.data
                if not (piece := os.read(key.fd, 1 << 16)):
                    selector.unregister(key.fileobj)
                output.add(stream, decoder.decode(piece, final=not piece))


def _listed(binary: Path, name: str) -> dict[str, Any]:
    done = call(binary, ["ps", "--json"])
    if done.returncode != 0:
        raise SandboxError(complaint_of(done), "host_error")
    runs: list[dict[str, Any]] = json.loads(done.stdout)
    for run in runs:
        if run.get("name") == name:
            return run
    raise Stopped(f"there is no live sandbox {name}: it was never started, or has stopped", "no_sandbox")


def _start_options(setting: str, value: Any) -> list[str]:
    """agtsbx itself refuses a name that is no option, so a new option needs no change here."""
    if not re.fullmatch(r"[a-z][a-z0-9_]+", setting) or setting in NOT_SETTINGS:
        raise BadInput(f"there is no setting {setting!r}; use the long name of an option, with _ for -")
    if value is False:  # Leaving the option out would turn nothing off.
        raise BadInput(f"{setting} cannot be False: leave it out, or give the option's own word, such as 'none'")
    if value is True:
        return [option_name(setting)]
    if isinstance(value, Mapping):
        value = [key if text is None else f"{key}={text}" for key, text in value.items()]
    if setting == "only" and not value and value is not None:
        raise BadInput("only cannot be empty: that would allow every program")
    values = value if isinstance(value, (list, tuple, set, frozenset)) else [value]
    return [option for each in values for option in options({setting: each})]


@contextlib.contextmanager
def _exec_arguments(live: LiveJob) -> Iterator[tuple[list[str], bytes]]:
    """The arguments, and what goes to standard input."""
    job = live.job
    arguments = options({"workdir": live.workdir, "timeout": live.timeout, "context": live.context,
                         "language": job.language})
    arguments += [f"--env={name}={text}" for name, text in (live.env or {}).items()]
    if job.code is None:
        arguments += ["-c", job.command] if isinstance(job.command, str) else ["--", *(job.command or [])]
        yield arguments, (job.stdin or "").encode()
    elif job.stdin is None:
        yield [*arguments, "--code=-"], job.code.encode()
    else:
        with tempfile.TemporaryDirectory(prefix="agtsbx-client-") as private:
            path = os.path.join(os.path.realpath(private), CODE_FILES[job.language or ""])
            with open(path, "xb") as file:
                file.write(job.code.encode())
            yield [*arguments, f"--code={path}"], job.stdin.encode()
