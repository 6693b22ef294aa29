"""What is to be run. It is checked here, so that both ways take and refuse the same."""

from dataclasses import dataclass
from typing import Any, Mapping, Optional, Sequence, Union

from .errors import BadInput

CODE_FILES = {"python": "main.py", "node": "main.js", "bash": "main.sh", "go": "main.go", "rust": "main.rs"}
MOST_FILES = 200
LONGEST_NAME = 255
LONGEST_ARGUMENT = 128 * 1024 - 1


@dataclass(frozen=True)
class Job:
    """Named as in a request to the server."""

    language: Optional[str]
    code: Optional[str]
    command: Union[str, Sequence[str], None]
    stdin: Optional[str]
    files: Optional[Mapping[str, str]]
    action: Optional[str]

    def __post_init__(self) -> None:
        if (self.code is None) != (self.language is None) or (self.code is None) == (self.command is None):
            raise BadInput("give either command, or language and code")
        for name in ("language", "code", "stdin", "action"):
            if getattr(self, name) is not None:
                _encoded(name, getattr(self, name))
        if self.language is not None and self.language not in CODE_FILES:
            raise BadInput(f"language has to be one of {', '.join(CODE_FILES)}")
        if self.command is not None:
            _check_command(self.command)
        if self.files is not None:
            _check_files(self.files, CODE_FILES.get(self.language or ""))


def _encoded(name: str, text: Any) -> bytes:
    if not isinstance(text, str):
        raise BadInput(f"{name} has to be text, not {type(text).__name__}")
    try:
        return text.encode()
    except UnicodeEncodeError:
        raise BadInput(f"{name} cannot be written as UTF-8") from None


def _check_command(command: Any) -> None:
    if not command or not isinstance(command, (str, list, tuple)):
        raise BadInput("command has to be a string for a shell or a list of arguments, and not empty")
    for word in [command] if isinstance(command, str) else command:
        if len(_encoded("an argument", word)) > LONGEST_ARGUMENT or "\0" in word:
            raise BadInput("an argument holds a NUL, or is longer than 128 KiB")


def _check_files(files: Any, code_file: Optional[str]) -> None:
    if not isinstance(files, Mapping) or len(files) > MOST_FILES:
        raise BadInput(f"files has to map up to {MOST_FILES} relative paths to their text")
    for name, text in files.items():
        _encoded(f"files: {name!r}", text)
        is_short = len(_encoded("a file's name", name)) <= LONGEST_NAME
        parts = name.split("/")
        if not is_short or not name.isprintable() or {"", ".", ".."} & set(parts):
            raise BadInput(f"files: {name!r} is not a plain relative path of up to {LONGEST_NAME} bytes")
        if parts[0] == code_file:
            raise BadInput(f"files: {code_file} is the name that the code gets")
        if any("/".join(parts[:depth]) in files for depth in range(1, len(parts))):
            raise BadInput(f"files: {name!r} lies in a folder that is also a file")
