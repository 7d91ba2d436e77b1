"""What extraction returns, and what it finds on the way."""

from dataclasses import dataclass
from decimal import Decimal
from enum import IntEnum, StrEnum
from typing import Generic, TypeVar

Span = tuple[int, int]
T = TypeVar("T")


class Method(StrEnum):
    """The rule that found the answer or, from EMPTY on, the reason why there is none."""

    BARE = "bare"
    TAG = "tag"
    BOX = "box"
    SLOT = "slot"
    STATEMENT = "statement"
    LEADING = "leading"
    TEXT = "text"
    ELIMINATION = "elimination"

    EMPTY = "empty"
    ERROR = "error"
    REFUSAL = "refusal"
    SEVERAL = "several"
    WITHDRAWN = "withdrawn"
    UNFINISHED = "unfinished"
    NONE = "none"


@dataclass(frozen=True, slots=True)
class Extraction:
    """The option that a response commits to, and the evidence for it."""

    letter: str | None
    method: Method
    span: Span | None


@dataclass(frozen=True, slots=True)
class Truth:
    """The yes or no that a response commits to, and the evidence for it."""

    value: bool | None
    method: Method
    span: Span | None


@dataclass(frozen=True, slots=True)
class Found(Generic[T]):
    """The value that a response commits to, and the evidence for it."""

    value: T | None
    method: Method
    span: Span | None


@dataclass(frozen=True, slots=True)
class Window:
    """A stretch of a video in seconds, with the model's confidence in it if it gave one."""

    start: Decimal
    end: Decimal
    confidence: float | None = None


class MentionType(StrEnum):
    """How an option is mentioned. The value stands for the mention in an outline."""

    LETTER = "Ⓛ"
    LABEL = "Ⓝ"  # a letter that can be nothing else: "option B", "(B)", "B: Blue"
    TEXT = "Ⓣ"
    PART = "Ⓟ"  # only the words that set an option apart: "3" for "Video 3"
    STRAY = "Ⓧ"  # a letter past the last option


@dataclass(frozen=True, slots=True)
class Mention:
    """A place that names one option, or several in one breath."""

    start: int
    end: int
    kind: MentionType
    options: frozenset[int]


class Force(IntEnum):
    """How firmly something is said. A claim displaces an earlier one that is no firmer."""

    PASSING = 0  # "... behind the man in red."
    PROSE = 1  # "He wears a red cap."
    POINTED = 2  # "The cap is red."
    IMPLIED = 3  # "So the cap is red.", "That matches B."
    STATED = 4  # "The answer is B."


@dataclass(frozen=True, slots=True)
class Claim:
    """What is said at position `at` of an outline. Without options it is a withdrawal or a refusal."""

    at: int
    force: Force
    method: Method
    options: frozenset[int] = frozenset()
