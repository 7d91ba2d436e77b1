"""Opening a user's file: the size limit, and system errors as messages."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from multivideo_bench.errors import InputError
from multivideo_bench.limits import MAX_FILE_BYTES


@contextmanager
def opened(path: Path) -> Iterator[io.BufferedReader]:
    try:
        with path.open("rb") as file:
            check_size(path, os.fstat(file.fileno()).st_size)
            yield file
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror or error}); check the path.") from error


def check_size(path: Path, size: int) -> None:
    """Also for the unpacked size of a compressed file."""
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"{path}: holds {size / 2**20:,.0f} MiB, past the limit of {MAX_FILE_BYTES // 2**20:,} MiB; "
            "check that it is the right file, or split it."
        )
