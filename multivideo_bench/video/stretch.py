"""The part of a video's time that a model may see."""

import math
from dataclasses import dataclass

from multivideo_bench.errors import InputError
from multivideo_bench.files.paths import StrPath
from multivideo_bench.schema import VideoRef


class EmptyStretch(InputError):
    """A stretch holds no frame. The video's other stretches can still be read."""


@dataclass(frozen=True, slots=True)
class Stretch:
    """The frames whose time t, counted from the video's first frame, has `start_s <= t < end_s`."""

    start_s: float = 0.0
    end_s: float = math.inf

    @classmethod
    def of(cls, start_s: float | None, end_s: float | None) -> "Stretch":
        """None stands for the video's own start or end."""
        return cls(float(start_s or 0), math.inf if end_s is None else float(end_s))

    @property
    def is_empty(self) -> bool:
        """Whether the numbers alone rule out every frame, or are no times at all."""
        return not 0 <= self.start_s < self.end_s

    @property
    def suffix(self) -> str:
        """What it adds to a cache key: nothing for a whole video."""
        return "" if self == WHOLE else f"-t{self.start_s!r}_{self.end_s!r}"

    def describe(self) -> str:
        end = "the end" if self.end_s == math.inf else f"{self.end_s:.12g} s"
        return f"from {self.start_s:.12g} s to {end}"

    def error(self, path: StrPath, duration_s: float | None = None) -> EmptyStretch:
        remedy = (
            "give a start_s of 0 or more, and an end_s after it"
            if duration_s is None
            else f"choose one within the video's 0 to {duration_s:g} s"
        )
        return EmptyStretch(f"{path}: no range of frames runs {self.describe()}; {remedy}.")


WHOLE = Stretch()


def stretch_of(video: VideoRef) -> Stretch:
    return Stretch.of(video.start_s, video.end_s)
