"""Reads the last answer slot of a response."""

import re
from collections.abc import Sequence

from multivideo_bench.scoring.extraction.result import Extraction, Method, Span, Truth

_SLOT = re.compile(r"(?i)<answer>([^<]*)</answer>|\\boxed\{([^{}]*)\}|answer(?: is|:)([^\n]*)")
_TRUTH = {"yes": True, "true": True, "no": False, "false": False}


def failure(response: str | None) -> Method | None:
    """EMPTY or ERROR when the text is no reply at all."""
    if not response or response.isspace():
        return Method.EMPTY
    return Method.ERROR if response.startswith(("ERROR:", "Failed to obtain answer")) else None


def final_answer(response: str) -> tuple[str, Span] | None:
    """The text of an open answer, and its place."""
    if failure(response):
        return None
    span = (0, len(response))
    for match in _SLOT.finditer(response):
        span = match.span(match.lastindex or 0)
    return response[span[0] : span[1]].strip(), span


def normalise(text: str) -> str:
    """The form in which two open answers are compared."""
    return re.sub(r"^(?:an?|the) ", "", text.casefold().strip(" \n.*()"))


def extract_choice(response: str | None, choices: Sequence[str]) -> Extraction:
    """The option that a response commits to."""
    found = final_answer(response or "")
    if not found:
        return Extraction(None, failure(response) or Method.NONE, None)
    match = re.match(r"\W*([A-Z])\b", found[0])
    if match and ord(match[1]) - 65 < len(choices):
        return Extraction(match[1], Method.SLOT, found[1])
    return Extraction(None, Method.NONE, None)


def extract_truth(response: str | None) -> Truth:
    """The yes or no that a response commits to."""
    found = final_answer(response or "")
    if not found:
        return Truth(None, failure(response) or Method.NONE, None)
    value = _TRUTH.get(normalise(found[0].split(",")[0]))
    return Truth(None, Method.NONE, None) if value is None else Truth(value, Method.SLOT, found[1])
