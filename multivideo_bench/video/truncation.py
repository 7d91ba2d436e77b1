"""Whether a file ends before its container says that it should.

FFmpeg reads a cut MKV or AVI as a shorter video, and the frame counts and durations in headers are too often
wrong to tell by. The byte lengths of MP4 boxes, Matroska elements and RIFF chunks are not.
"""

from collections.abc import Callable
from pathlib import Path

# From the start of a part: how far on the next one lies, or None where nothing more is known.
_Step = Callable[[bytes], int | None]

_HEADER_BYTES = 16
_BOXES = (b"ftyp", b"moov", b"mdat", b"moof", b"styp", b"sidx", b"free", b"skip", b"wide", b"uuid", b"emsg")
# Header, segment, seek head, info, tracks, tags, chapters, attachments, cluster and what a cluster holds.
_ELEMENTS = tuple(
    bytes.fromhex(name)
    for name in (
        *("1a45dfa3", "18538067", "114d9b74", "1549a966", "1654ae6b", "1254c367", "1043a770", "1941a469"),
        *("1f43b675", "e7", "a3", "a0", "bf", "ec"),
    )
)


def missing_bytes(path: Path, format_name: str) -> int:
    """How many bytes at least are lacking; 0 for a whole file, or a format that declares no lengths."""
    step = _STEPS.get(format_name.partition(",")[0])
    size, place = path.stat().st_size, 0
    with path.open("rb") as file:
        while step and place < size:
            file.seek(place)
            length = step(file.read(_HEADER_BYTES))
            if not length:
                break
            place += length
    return max(0, place - size)


def _box(header: bytes) -> int | None:
    if header[4:8] not in _BOXES:
        return None
    length = int.from_bytes(header[:4])
    return int.from_bytes(header[8:16]) if length == 1 else length


def _chunk(header: bytes) -> int | None:
    length = int.from_bytes(header[4:8], "little")
    return 8 + length if header[:4] == b"RIFF" and length != 0xFFFFFFFF else None


def _element(header: bytes) -> int | None:
    name = next((name for name in _ELEMENTS if header.startswith(name)), None)
    if name is None or len(header) == len(name):
        return None
    width = 9 - header[len(name)].bit_length()
    unknown = 2 ** (7 * width) - 1
    length = int.from_bytes(header[len(name) : len(name) + width]) & unknown
    # A live recording leaves lengths open; its children, which follow, have theirs.
    return len(name) + width + (0 if length == unknown else length)


_STEPS: dict[str, _Step] = {"mov": _box, "avi": _chunk, "matroska": _element}
