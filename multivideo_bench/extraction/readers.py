"""Reads the option, or the yes or no, that a response commits to."""

from collections.abc import Sequence

from multivideo_bench.extraction.decision import decide
from multivideo_bench.extraction.plain import plain_choice, plain_truth
from multivideo_bench.extraction.regions import failure
from multivideo_bench.extraction.result import Extraction, Truth


def extract_choice(response: str | None, choices: Sequence[str]) -> Extraction:
    """The option that `response` finally commits to. `choices` are the options' texts, without letters."""
    response = response or ""
    if failed := failure(response):
        return Extraction(None, failed, None)
    if plain := plain_choice(response, choices):
        return plain
    decision = decide(response, choices, lettered=True)
    letter = None if decision.option is None else chr(ord("A") + decision.option)
    return Extraction(letter, decision.method, decision.span)


def extract_truth(response: str | None) -> Truth:
    """The yes or no, or true or false, that `response` finally commits to."""
    response = response or ""
    if failed := failure(response):
        return Truth(None, failed, None)
    if plain := plain_truth(response):
        return plain
    decision = decide(response, ("no", "yes"), lettered=False)
    return Truth(None if decision.option is None else bool(decision.option), decision.method, decision.span)
