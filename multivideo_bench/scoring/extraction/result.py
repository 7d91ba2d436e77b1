"""What extraction returns."""

from dataclasses import dataclass
from enum import StrEnum

Span = tuple[int, int]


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
