"""One reader for each kind of answer."""

from collections.abc import Sequence
from decimal import Decimal

from multivideo_bench.extraction.counts import spot_numbers
from multivideo_bench.extraction.decision import decide
from multivideo_bench.extraction.orderings import spot_orders
from multivideo_bench.extraction.picks import join_picks, spot_picks
from multivideo_bench.extraction.plain import plain_choice, plain_truth
from multivideo_bench.extraction.regions import failure
from multivideo_bench.extraction.result import Extraction, Found, Truth, Window
from multivideo_bench.extraction.search import search
from multivideo_bench.extraction.times import join_windows, listed_windows, spot_windows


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


def extract_subset(
    response: str | None,
    choices: Sequence[str],
    question: str | None = None,
    finish_reason: str | None = None,
) -> Found[tuple[int, ...]]:
    """The options that `response` finally commits to, as sorted positions from 0."""
    return search(response, lambda text: spot_picks(text, choices), finish_reason, join_picks)


def extract_order(
    response: str | None,
    count: int,
    choices: Sequence[str] = (),
    question: str | None = None,
    finish_reason: str | None = None,
) -> Found[tuple[int, ...]]:
    """The order that `response` finally commits to, if it names each of the items 1 to `count` once.

    `choices` are the items' texts, if they have any.
    """
    return search(response, lambda text: spot_orders(text, count, choices, question or ""), finish_reason)


def extract_windows(
    response: str | None, question: str | None = None, finish_reason: str | None = None
) -> Found[tuple[Window, ...]]:
    """The stretches of time that `response` finally commits to, in the order given."""
    return listed_windows(response or "") or search(
        response, lambda text: spot_windows(text, question or ""), finish_reason, join_windows
    )


def extract_number(
    response: str | None, question: str | None = None, finish_reason: str | None = None
) -> Found[Decimal]:
    """The number that `response` finally commits to."""
    return search(response, lambda text: spot_numbers(text, question or ""), finish_reason)
