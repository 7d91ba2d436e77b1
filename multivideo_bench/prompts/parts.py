"""The parts of a conversation, independent of any provider's format."""

from dataclasses import dataclass
from typing import Literal

from multivideo_bench.video.protocol import Size


@dataclass(frozen=True, slots=True)
class Picture:
    jpeg: bytes
    size: Size


@dataclass(frozen=True, slots=True)
class Clip:
    """Frames that a model takes as one video. Of a stretch's `num_frames`, frame `i` is at `i / fps`."""

    jpegs: tuple[bytes, ...]
    size: Size
    indices: tuple[int, ...]
    num_frames: int
    fps: float


Part = str | Picture | Clip


@dataclass(frozen=True, slots=True)
class Message:
    """Only the user's messages have more than one part, or any but text."""

    role: Literal["system", "user", "assistant"]
    parts: tuple[Part, ...]
