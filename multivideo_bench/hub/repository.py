"""The contents of a dataset repository, in a folder or on the Hub, and a change to them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from multivideo_bench.errors import InputError

Content = Path | bytes


@dataclass(frozen=True)
class Repository:
    """`place` names it in messages. `read` gives the bytes of a file that it `has`."""

    place: str
    has: Callable[[str], bool]
    read: Callable[[str], bytes]

    def text(self, path: str) -> str:
        """Empty for a file that is not there. The Hub and `datasets` read nothing but UTF-8."""
        try:
            return self.read(path).decode("utf-8-sig") if self.has(path) else ""
        except UnicodeDecodeError as error:
            raise InputError(f"{self.place}/{path}: is not UTF-8 text; save it as that.") from error


@dataclass(frozen=True)
class Change:
    """Files to write, in order, and files to delete, by their path in the repository."""

    write: Mapping[str, Content]
    delete: tuple[str, ...] = ()


def empty(place: str) -> Repository:
    return Repository(place, has=lambda path: False, read=lambda path: b"")


def size_of(content: Content) -> int:
    return len(content) if isinstance(content, bytes) else content.stat().st_size
