"""The files of a live sandbox."""

import io
import os
import secrets
import stat
from dataclasses import dataclass
from typing import Union

from .config import Path
from .errors import BadInput
from .live import LiveWay


@dataclass(frozen=True)
class FileEntry:
    name: str
    type: str  # file, folder, link or other
    size: int
    modified: str


class Files:
    """Reaches what a command inside could. A relative path starts where commands do. A failure is a FileError."""

    def __init__(self, way: LiveWay) -> None:
        self._way = way

    def read(self, path: Path) -> bytes:
        content = io.BytesIO()
        self._way.read(_inside(path), content)
        return content.getvalue()

    def read_text(self, path: Path) -> str:
        return self.read(path).decode()

    def write(self, path: Path, content: Union[str, bytes]) -> None:
        """Replaces the file, and makes the folders above it."""
        if not isinstance(content, (str, bytes, bytearray, memoryview)):
            raise BadInput(f"content has to be text or bytes, not {type(content).__name__}")
        data = content.encode() if isinstance(content, str) else bytes(content)
        self._way.write(_inside(path), data, len(data))

    def upload(self, source: Path, path: Path) -> None:
        """Copies a file of this machine in, without holding it in memory."""
        if not stat.S_ISREG(os.stat(source).st_mode):
            raise BadInput(f"{source} is not a regular file")
        with open(source, "rb") as file:
            self._way.write(_inside(path), file, os.fstat(file.fileno()).st_size)

    def download(self, path: Path, destination: Path) -> None:
        """Copies a file out, without holding it in memory. `destination` is replaced once all of it is here."""
        partial = os.path.join(os.path.dirname(destination), f".agtsbx-{secrets.token_hex(8)}")
        with open(partial, "xb") as file:
            try:
                self._way.read(_inside(path), file)
                file.flush()
                os.replace(partial, destination)
            except BaseException:
                os.unlink(partial)
                raise

    def remove(self, path: Path) -> None:
        """A file, or a folder with all that is in it."""
        self._way.remove(_inside(path))

    def list(self, path: Path = ".") -> tuple[FileEntry, ...]:
        """A folder's entries, by name."""
        entries = (FileEntry(each["name"], each["type"], each["size"], each["modified"])
                   for each in self._way.list_folder(_inside(path)))
        return tuple(sorted(entries, key=lambda entry: entry.name))


def _inside(path: Path) -> str:
    text = os.fspath(path) if isinstance(path, (str, os.PathLike)) else None
    if not isinstance(text, str) or not text or "\0" in text:
        raise BadInput("a path has to be text that is not empty and has no NUL")
    return text
