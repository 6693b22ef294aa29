"""What a live sandbox needs from either way, the local binary or a server."""

from dataclasses import dataclass
from typing import Any, BinaryIO, Callable, Mapping, Optional, Protocol, Union

from .config import Limit
from .errors import BadInput
from .job import Job

Listener = Optional[Callable[[str], object]]
KEPT_CHARACTERS = 1 << 20


@dataclass(frozen=True)
class LiveJob:
    """A command for a live sandbox. Named as in a request to the server."""

    job: Job
    env: Optional[Mapping[str, str]]
    workdir: Optional[str]
    timeout: Limit
    context: Optional[str]

    def __post_init__(self) -> None:
        env = {} if self.env is None else self.env
        if not isinstance(env, Mapping) or not all(isinstance(text, str) for pair in env.items() for text in pair):
            raise BadInput("env has to map names to text")
        for name in env:
            if "=" in name:
                raise BadInput(f"env: {name!r} is not the name of a variable")
        for name in ("workdir", "context"):
            if not isinstance(getattr(self, name), (str, type(None))):
                raise BadInput(f"{name} has to be text")
        if self.context is not None and self.job.stdin is not None:
            raise BadInput("a context has no standard input; give context=None with stdin")


class Output:
    """Passes a command's output to the listeners, and keeps the start of each stream for its result."""

    def __init__(self, on_stdout: Listener = None, on_stderr: Listener = None) -> None:
        self._listeners = {"stdout": on_stdout, "stderr": on_stderr}
        self._kept: dict[str, list[str]] = {"stdout": [], "stderr": []}
        self._sizes = {"stdout": 0, "stderr": 0}
        self.lacks_start = False

    @property
    def is_heard(self) -> bool:
        return any(self._listeners.values())

    def add(self, stream: str, text: str) -> None:
        if self._sizes[stream] < KEPT_CHARACTERS:
            self._kept[stream].append(text[:KEPT_CHARACTERS - self._sizes[stream]])
        self._sizes[stream] += len(text)
        if text and (listener := self._listeners[stream]):
            listener(text)

    def fields(self) -> dict[str, Any]:
        """As a JSON result has them."""
        texts = {stream: "".join(pieces) for stream, pieces in self._kept.items()}
        return {**texts, **{f"{stream}_truncated": self.lacks_start or size > KEPT_CHARACTERS
                            for stream, size in self._sizes.items()}}


class LiveWay(Protocol):
    """A result is in its JSON form."""

    name: str
    run_id: str

    def run(self, job: LiveJob, output: Output) -> dict[str, Any]: ...
    def spawn(self, job: LiveJob) -> str: ...

    def logs(self, command_id: str, follows: bool, output: Output) -> Optional[dict[str, Any]]:
        """The result, without output, if the command has ended."""

    def kill(self, command_id: str) -> None: ...
    def read(self, path: str, destination: BinaryIO) -> None: ...
    def write(self, path: str, source: Union[bytes, BinaryIO], size: int) -> None: ...
    def list_folder(self, path: str) -> list[dict[str, Any]]: ...
    def remove(self, path: str) -> None: ...
    def stop(self) -> dict[str, Any]: ...

    def close(self) -> None:
        """Lets go of what this process holds. The sandbox stays."""
