"""What a model is shown of a question: the benchmark's protocol, or one of the papers' departures from it."""

import random
from dataclasses import dataclass, fields
from numbers import Integral
from typing import Any, Literal, get_args

from multivideo_bench.benchmark import Benchmark
from multivideo_bench.errors import InputError, quoted, unknown
from multivideo_bench.limits import MAX_OPTIONS
from multivideo_bench.records import fold
from multivideo_bench.schema import Question, VideoRef
from multivideo_bench.video.protocol import FrameProtocol, Size

Show = Literal["all", "one-video", "one-frame", "merged", "descriptions", "no-video"]
FrameLayout = Literal["images", "video"]
Preset = Literal["default", "official"]

# Two, because some models encode frames in pairs and would blend a lone one with its neighbour.
BLACK_FRAMES = 2


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Each field is a keyword argument in Python and a flag on the command line."""

    show: Show = "all"
    layout: FrameLayout = "images"
    preset: Preset = "default"
    num_frames: int | None = None
    long_side: int | None = None
    size: Size | None = None
    rotate: int = 0
    oracle_history: bool = False
    seed: int = 0

    @classmethod
    def of(cls, format: str, **given: Any) -> "Settings":
        """Check settings as a user wrote them. None is the default; `format` decides that of `layout`."""
        values: dict[str, Any] = {"layout": "video" if format == "transformers" else "images"}
        values |= {name: value for name, value in given.items() if value is not None}
        for name in given.keys() - (known := [field.name for field in fields(cls)]):
            raise unknown("setting", name, known)
        for name, allowed in (("show", Show), ("layout", FrameLayout), ("preset", Preset)):
            if name in values:
                values[name] = one_of(name, values[name], get_args(allowed))
        for name, most in (("rotate", MAX_OPTIONS - 1), ("seed", 2**63)):
            value = values.get(name, 0)
            if isinstance(value, bool) or not isinstance(value, Integral) or not 0 <= int(value) <= most:
                raise InputError(f"{name} is {quoted(value)}; give a whole number from 0 to {most:,}.")
            values[name] = int(value)
        if values.get("oracle_history", False) not in (True, False):
            raise InputError(f"oracle_history is {quoted(values['oracle_history'])}; give True or False.")
        return cls(**values)

    def protocol(self, benchmark: Benchmark) -> FrameProtocol:
        return benchmark.frames.overridden(self.num_frames, self.long_side, self.size)

    def recorded(self, benchmark: Benchmark) -> dict[str, str | int]:
        """For the run's header and signature: the frames, and whatever else changes what is shown."""
        prompt = benchmark.prompt
        official = self.preset == "official" and (prompt.official_label or prompt.title_cards)
        changed: dict[str, str | int | None] = {
            "frames": self.protocol(benchmark).key,
            "show": None if self.show == "all" else self.show,
            "layout": "video"
            if self.layout == "video" and self.show not in ("one-frame", "no-video")
            else None,
            "preset": "official" if official else None,
            "rotate": self.rotate or None,
            "history": "oracle" if self.oracle_history else None,
            "seed": self.seed if self.show in ("one-video", "one-frame") else None,
        }
        return {name: value for name, value in changed.items() if value is not None}

    def videos(self, question: Question) -> list[tuple[int, VideoRef]]:
        """The videos whose frames are shown, each with its number in the question."""
        if self.show in ("descriptions", "no-video"):
            return []
        numbered = list(enumerate(question.videos, 1))
        return [self.draw(question, "video").choice(numbered)] if self.show == "one-video" else numbered

    def draw(self, question: Question, what: str) -> random.Random:
        """A generator that depends on no other row, so that shards and resumed runs draw alike."""
        return random.Random(f"{self.seed}/{question.dialogue_id or question.id}/{what}")


def one_of(name: str, value: object, allowed: tuple[str, ...]) -> str:
    for option in allowed:
        if fold(option) == fold(value):
            return option
    raise unknown(f"{name} value", value, allowed)
