"""Opening a user's file: the size limit, and system errors as messages."""

import io
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from multivideo_bench.errors import InputError
from multivideo_bench.limits import MAX_FILE_BYTES

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "gb18030"]
_logger = logging.getLogger(__name__)


@contextmanager
def opened(path: Path) -> Iterator[io.BufferedReader]:
    try:
        with path.open("rb") as file:
            check_size(path, os.fstat(file.fileno()).st_size)
            yield file
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror or error}); check the path.") from error


def read_text(path: Path) -> str:
    """A text file in any encoding that spreadsheets and editors save."""
    from charset_normalizer import from_bytes

    with opened(path) as file:
        matches = from_bytes(file.read(), cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False)
    # Matches are ranked by how much they look like prose, but what decodes as UTF-8 is UTF-8.
    match = min(matches, key=lambda found: "utf_8" not in found.could_be_from_charset, default=None)
    if match is None:
        raise InputError(f"{path}: is not text; save it as UTF-8.")
    if not match.encoding.startswith("utf"):
        _logger.warning("%s: read as %s; if that is wrong, save it as UTF-8.", path, match.encoding)
    return str(match)


def check_size(path: Path, size: int) -> None:
    """Also for the unpacked size of a compressed file."""
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"{path}: holds {size / 2**20:,.0f} MiB, past the limit of {MAX_FILE_BYTES // 2**20:,} MiB; "
            "check that it is the right file, or split it."
        )
