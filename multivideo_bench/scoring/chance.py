"""What guessing scores: its expectation, its usual range, and the best single letter."""

from collections import Counter
from collections.abc import Sequence
from math import lgamma, log

import numpy as np

from multivideo_bench.schema import Question
from multivideo_bench.scoring.chains import chain_chance
from multivideo_bench.scoring.metrics import METRICS, measure

_SIMULATED_RUNS = 4000


def guess_probability(question: Question) -> float:
    """A uniform guess among the options, or between true and false. An open turn cannot be guessed."""
    if question.kind == "choice":
        return 1 / len(question.choices)
    return 0.5 if question.kind == "boolean" else 0.0


def chance(names: Sequence[str], questions: Sequence[Question]) -> dict[str, float | None]:
    return measure(names, questions, [guess_probability(question) for question in questions], chain_chance)


def best_letter(questions: Sequence[Question]) -> tuple[str | None, float]:
    """The letter that scores most when always given (the first, in a tie), and its accuracy on all rows."""
    golds = Counter(sorted(question.answer for question in questions if question.kind == "choice"))
    letter, count = golds.most_common(1)[0] if golds else (None, 0)
    return letter, 100 * count / len(questions)


def guess_range(names: Sequence[str], questions: Sequence[Question]) -> dict[str, list[float] | None]:
    """The 2.5th and 97.5th percentiles of a guesser's score.

    Exact for a plain mean. Chain credit and averages of means come from seeded simulation.
    """
    exact = [name for name in names if len(METRICS[name]) == 1 and not METRICS[name][0].chained]
    ranges = _simulated([name for name in names if name not in exact], questions)
    for name in exact:
        covered = list(filter(METRICS[name][0].covers, questions))
        ranges[name] = accuracy_range(covered) if covered else None
    return {name: ranges[name] for name in names}


def accuracy_range(questions: Sequence[Question], tail: float = 0.025) -> list[float]:
    """The accuracies that a guesser falls below, and rises above, with probability at most `tail` each."""
    mass, fewest = np.ones(1), 0
    for probability, count in Counter(map(guess_probability, questions)).items():
        if probability:
            mass = np.convolve(mass, _binomial(count, probability))
            # Cutting the empty tails keeps each convolution small.
            first, last = np.flatnonzero(mass > 1e-18)[[0, -1]]
            mass, fewest = mass[first : last + 1], fewest + int(first)
    ends = np.searchsorted(np.cumsum(mass), [tail, 1 - tail])
    return [100 * (fewest + int(end)) / len(questions) for end in ends]


def _binomial(trials: int, probability: float) -> list[float]:
    logs = [
        lgamma(trials + 1) - lgamma(hits + 1) - lgamma(trials - hits + 1)
        + hits * log(probability) + (trials - hits) * log(1 - probability)
        for hits in range(trials + 1)
    ]  # fmt: skip
    return list(np.exp(logs))


def _simulated(names: Sequence[str], questions: Sequence[Question]) -> dict[str, list[float] | None]:
    if not names:
        return {}
    random = np.random.default_rng(0)
    right = [random.random(_SIMULATED_RUNS, np.float32) < guess_probability(row) for row in questions]
    return {
        name: None if runs is None else np.quantile(runs, [0.025, 0.975], method="inverted_cdf").tolist()
        for name, runs in measure(names, questions, right).items()
    }
