"""Writing a file whole or not at all."""

import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from multivideo_bench.errors import InputError


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path beside `path`, and move it into place if the block succeeds."""
    scratch = path.parent / f".{uuid.uuid4().hex}.part"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        with scratch.open("r+b") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    except OSError as error:
        raise cannot_write(path, error) from error
    finally:
        with suppress(OSError):
            scratch.unlink()


def write_text(path: Path, text: str) -> None:
    with atomic(Path(os.path.realpath(path))) as scratch:  # a link stays a link
        scratch.write_text(text, encoding="utf-8", errors="replace", newline="")


def refuse_existing(path: Path, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    """Call before the work whose result goes to `path`. One of the work's `inputs` is never replaced."""
    if path.exists() and any(given.exists() and given.samefile(path) for given in inputs):
        raise InputError(f"{path}: is also an input; choose another name for the output.")
    if path.exists() and not path.is_file():
        raise InputError(f"{path}: is a folder, a pipe or a device; name a file to write.")
    if path.exists() and not overwrite:
        raise InputError(f"{path}: already exists; choose another name, or pass --overwrite.")


def cannot_write(path: Path, error: OSError) -> InputError:
    return InputError(
        f"{path}: cannot be written ({error.strerror or error}); free some space or choose another place."
    )
