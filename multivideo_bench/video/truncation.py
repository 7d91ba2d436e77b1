"""Whether a file ends before its container says that it should.

FFmpeg reads a cut MKV or AVI as a shorter video, and the frame counts and durations in headers are too often
wrong to tell by. The byte lengths of MP4 boxes, Matroska elements, RIFF chunks and FLV tags are not.
"""

from collections.abc import Callable
from pathlib import Path

# From a part's first bytes: its length, and how far on the next part to look at begins. None if unknown.
_Part = tuple[int, int] | None

_HEADER_BYTES = 16
_BOXES = (b"ftyp", b"moov", b"mdat", b"moof", b"styp", b"sidx", b"free", b"skip", b"wide", b"uuid", b"emsg")
_SEGMENT = bytes.fromhex("18538067")
# The file's header, the parts of a segment, and the parts of a cluster.
_ELEMENTS = (
    _SEGMENT,
    *map(bytes.fromhex, ("1a45dfa3", "114d9b74", "1549a966", "1654ae6b", "1254c367", "1043a770", "1941a469")),
    *map(bytes.fromhex, ("1c53bb6b", "1f43b675", "e7", "a3", "a0", "bf", "ec")),
)


def missing_bytes(path: Path, format_name: str) -> int:
    """How many bytes at least are lacking; 0 for a whole file, or a format that declares no lengths."""
    read_part = _READERS.get(format_name.partition(",")[0])
    size, place, end = path.stat().st_size, 0, 0
    with path.open("rb") as file:
        while read_part and place < size and end <= size:
            file.seek(place)
            header = file.read(_HEADER_BYTES)
            if place < end and header == bytes(_HEADER_BYTES):  # a downloader made room, and never filled it
                return end - place
            if part := read_part(header):
                place, end = place + part[1], max(end, place + part[0])
            elif place < end:
                place = end
            else:
                break
    return max(0, end - size)


def _box(header: bytes) -> _Part:
    length = int.from_bytes(header[:4])
    if length == 1:
        length = int.from_bytes(header[8:16])
    if not length or header[4:8] not in _BOXES:
        return None
    # A fragment's table promises a box of data after it.
    return length + (8 if header[4:8] == b"moof" else 0), length


def _chunk(header: bytes) -> _Part:
    length = int.from_bytes(header[4:8], "little")
    if header[:4] not in (b"RIFF", b"LIST", b"JUNK") or length in (0, 0xFFFFFFFF):
        return None
    return 8 + length, 12 if header[:4] == b"RIFF" else 8 + length + length % 2


def _element(header: bytes) -> _Part:
    name = next((name for name in _ELEMENTS if header.startswith(name)), None)
    if name is None or len(header) == len(name):
        return None
    width = 9 - header[len(name)].bit_length()
    body, unknown = len(name) + width, 2 ** (7 * width) - 1
    length = int.from_bytes(header[len(name) : body]) & unknown
    if length == unknown:  # a live recording; the parts inside have their lengths
        return body, body
    return body + length, body if name == _SEGMENT else body + length


def _tag(header: bytes) -> _Part:
    """FLV: its header, then audio, video and script tags. Four bytes after each repeat its size."""
    if header.startswith(b"FLV"):
        length = int.from_bytes(header[5:9]) + 4
    elif header[0] in (8, 9, 18):
        length = 11 + int.from_bytes(header[1:4]) + 4
    else:
        return None
    return length, length


_READERS: dict[str, Callable[[bytes], _Part]] = {
    "mov": _box,
    "avi": _chunk,
    "matroska": _element,
    "flv": _tag,
}
