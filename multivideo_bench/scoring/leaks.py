"""Scoring the blind strategies, and testing whether each beats chance."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import fsum, sqrt
from typing import TypeVar

from multivideo_bench.kinds.base import Formal
from multivideo_bench.schema import Question
from multivideo_bench.scoring.blind import STRATEGIES, Ratings, Shown, orders_by_name, shown_rows
from multivideo_bench.scoring.chance import accuracy_range, guess_credit

FALSE_ALARM = 0.01
"""The most that a set without a leak risks being reported, over all strategies, variants and slices."""

_COMMON_ANSWERS = 30

_Key = TypeVar("_Key")
_Credits = dict[int, float]


@dataclass(frozen=True, slots=True)
class Finding:
    """A strategy's best variant on some rows, in percent of them all.

    It prefers some option on `decided` rows and guesses on the others. `range` holds a guesser who
    decides the same rows, widened for all that was tried; above it, `leak` is true. `ids` are the rows on
    which it picks the right option alone.
    """

    strategy: str
    variant: str | None
    n: int
    decided: int
    accuracy: float
    chance: float
    range: list[float]
    leak: bool
    ids: list[str]


def blind_scores(
    questions: Sequence[Question], slices: Mapping[_Key, Sequence[int]]
) -> dict[_Key, list[Finding]]:
    """For each slice, given as row positions, a finding for each strategy that decides a row in it."""
    tried: dict[tuple[_Key, str], dict[str, _Credits]] = {}
    for name, earned in _earnings(questions).items():
        for key, positions in slices.items():
            if variants := _by_variant(earned, positions):
                tried[key, name] = variants
    findings: dict[_Key, list[Finding]] = {key: [] for key in slices}
    for (key, name), variants in tried.items():
        tail = FALSE_ALARM / len(tried) / len(variants)
        findings[key].append(_finding(name, variants, questions, slices[key], tail))
    return findings


def _earnings(questions: Sequence[Question]) -> dict[str, list[dict[str, float]]]:
    """For each strategy and row, the credit of each variant that decides the row."""
    golds = [question.answer_kind.alternatives(question)[1] for question in questions]
    rows = list(zip(shown_rows(questions), golds, strict=True))
    earnings = {name: [_credits(rate, *row) for row in rows] for name, rate in STRATEGIES.items()}
    # Where no few alternatives are on offer, a strategy writes a whole answer.
    written = {
        position: kind
        for position, question in enumerate(questions)
        if isinstance(kind := question.answer_kind, Formal) and golds[position] is None
    }
    counts = Counter((questions[position].kind, questions[position].answer) for position in written)
    common = [(name, answer) for (name, answer), count in counts.most_common(_COMMON_ANSWERS) if count > 1]
    earnings["constant_answer"] = [{} for _ in questions]
    for position, kind in written.items():
        row = questions[position]
        earnings["constant_answer"][position] = {
            answer: kind.credit(answer, row) for name, answer in common if name == row.kind
        }
        earnings["file_name_order"][position] = {
            variant: kind.credit(answer, row)
            for variant, order in orders_by_name([video.path for video in row.videos])
            for answer in kind.golds(order, row)
        }
    return earnings


def _credits(strategy: Callable[[Shown], Ratings], row: Shown, gold: int | None) -> dict[str, float]:
    """Each variant's credit on one row, if it prefers some option. Tied options share the point."""
    if gold is None:
        return {}
    return {
        variant: (ratings[gold] == max(ratings)) / ratings.count(max(ratings))
        for variant, ratings in strategy(row)
        if len(set(ratings)) > 1
    }


def _by_variant(earned: Sequence[Mapping[str, float]], positions: Iterable[int]) -> dict[str, _Credits]:
    variants: dict[str, _Credits] = defaultdict(dict)
    for position in positions:
        for variant, credit in earned[position].items():
            variants[variant][position] = credit
    return variants


def _finding(
    name: str,
    variants: Mapping[str, _Credits],
    questions: Sequence[Question],
    positions: Sequence[int],
    tail: float,
) -> Finding:
    chances = {position: guess_credit(questions[position]) for position in positions}

    def gain(variant: str) -> float:
        return fsum(variants[variant].values()) - fsum(chances[position] for position in variants[variant])

    def surprise(variant: str) -> float:
        spread = sqrt(sum(chances[at] * (1 - chances[at]) for at in variants[variant]))
        return gain(variant) / spread if spread else 0

    def judged(variant: str) -> Finding:
        earned = variants[variant]
        guessed = sum(chance for position, chance in chances.items() if position not in earned)
        ends = accuracy_range([chances[position] for position in earned], tail)
        low, high = ((100 * guessed + end * len(earned)) / len(positions) for end in ends)
        accuracy = 100 * (guessed + sum(earned.values())) / len(positions)
        return Finding(
            strategy=name,
            variant=variant or None,
            n=len(positions),
            decided=len(earned),
            accuracy=accuracy,
            chance=100 * sum(chances.values()) / len(positions),
            range=[low, high],
            # Where no guess is defined, any answer that is ever right would beat it.
            leak=accuracy > high + 1e-9 and any(chances[position] for position in earned),
            ids=[questions[position].id for position, credit in earned.items() if credit == 1],
        )

    # The variant that scores most is the one to show, unless only one that decides fewer rows is a leak.
    candidates = map(judged, dict.fromkeys([max(variants, key=gain), max(variants, key=surprise)]))
    return max(candidates, key=lambda finding: finding.leak)
