"""What is known of a video without looking at its pictures."""

import zlib
from bisect import bisect_left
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
        ticks = self._ticks()
        return [self._seconds(ticks[index]) for index in indices]

    def frames_before(self, time_s: float) -> int:
        """How many frames have a timestamp below `time_s`."""
        return bisect_left(self._ticks(), time_s, key=self._seconds)

    def _ticks(self) -> Integers:
        return np.frombuffer(zlib.decompress(self.packed_ticks), "<i8").cumsum()

    def _seconds(self, tick: np.int64) -> float:
        # One division of whole numbers, so that the fourth frame at 10 a second is at exactly 0.3.
        return int(tick) * self.time_base[0] / self.time_base[1]


def pack_ticks(ticks: Integers) -> bytes:
    return zlib.compress(np.diff(ticks, prepend=ticks[0]).astype("<i8").tobytes())
