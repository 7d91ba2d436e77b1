"""What is known of a video without looking at its pictures."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]


@dataclass(frozen=True, slots=True)
class VideoInfo:
    """`num_frames` is what a full decode yields, `fps` their mean rate, and the size is the upright one."""

    num_frames: int
    fps: float
    duration_s: float
    width: int
    height: int
    time_base: tuple[int, int] = field(repr=False)
    # Packed, since a split holds thousands of videos and an hour has 100,000 frames.
    packed_ticks: bytes = field(repr=False)

    def timestamps_s(self, indices: Iterable[int]) -> list[float]:
        """When these frames are shown, counted from the first frame."""
        ticks = np.frombuffer(zlib.decompress(self.packed_ticks), "<i8").cumsum()
        numerator, denominator = self.time_base
        return [int(ticks[index]) * numerator / denominator for index in indices]


def pack_ticks(ticks: Integers) -> bytes:
    return zlib.compress(np.diff(ticks, prepend=ticks[0]).astype("<i8").tobytes())
