"""95% intervals and paired tests for rows that are dependent within units.

A score gets Wilson's interval and a paired difference Tango's. Each takes the number of rows; here that
becomes an effective number, measured from the spread between units. Nothing is drawn at random.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import erfc, exp, sqrt
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Sample:
    """One metric's credit: a line for each mean that it averages, a column for each row.

    `credit` lies in [0, 1], or in [-1, 1] for a difference. `covers` says which rows count in each mean,
    and `units` numbers each row's unit.
    """

    credit: Floats
    covers: NDArray[np.bool_]
    units: NDArray[np.intp]

    def mean(self, values: Floats) -> float:
        return float(np.mean((values * self.covers).sum(axis=1) / self.covers.sum(axis=1)))


def score_interval(sample: Sample) -> list[float]:
    """The interval of a score, in percent."""
    reach = _Z**2 / _effective_rows(sample)
    return _accepted(sample.mean(sample.credit), 0, lambda score: reach * score * (1 - score))


def difference_interval(sample: Sample) -> list[float]:
    """The interval of a paired difference, in points. It excludes 0 exactly when `p_value` is below 0.05."""
    reach = _Z**2 / _effective_rows(sample)
    gains, losses = sample.mean(sample.credit.clip(min=0)), -sample.mean(sample.credit.clip(max=0))
    return _accepted(gains - losses, -1, lambda difference: reach * _tango(gains, losses, difference))


def p_value(sample: Sample) -> float:
    """The two-sided test of no difference. On independent rows it is McNemar's."""
    if not (difference := sample.mean(sample.credit)):
        return 1.0
    distance = difference**2 / sample.mean(abs(sample.credit))
    return erfc(sqrt(distance * _effective_rows(sample) / 2))


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Correct a family of tests by Holm's method. None is a test that could not be made."""
    made = sorted((value, position) for position, value in enumerate(p_values) if value is not None)
    corrected: list[float | None] = [None] * len(p_values)
    largest = 0.0
    for rank, (value, position) in enumerate(made):
        corrected[position] = largest = min(1.0, max(largest, (len(made) - rank) * value))
    return corrected


def _effective_rows(sample: Sample) -> float:
    """How many independent rows would say as much: at most the rows there are, and at least the units."""
    credit, covers = sample.credit * sample.covers, sample.covers
    counts = covers.sum(axis=1, keepdims=True)
    totals, sizes = (
        np.array([np.bincount(sample.units, line) for line in lines]) / counts for lines in (credit, covers)
    )
    weights = sizes.mean(axis=0)
    if np.count_nonzero(weights) == 1:
        return 1
    units = 1 / float(weights @ weights)
    rows = 1 / float(np.mean((covers.astype(float) @ covers.T) / (counts @ counts.T)))
    residuals = (totals - totals.sum(axis=1, keepdims=True) * sizes).mean(axis=0)
    # Dividing by what a unit leaves to the others undoes its pull on the mean (the CR2 estimator).
    between = float(np.sum(residuals**2 / (1 - weights)))
    mean = sample.mean(credit)
    as_verdicts = sample.mean(abs(credit)) - mean**2
    # Less than `as_verdicts` only for averaged repeats, whose fractions vary less than rights and wrongs.
    as_given = sample.mean(credit**2) - mean**2
    # A few errors, or flips, cannot show that they come in whole units. So half such a unit is assumed,
    # which fades as the sample holds more of its own. perf/coverage.py measures the result.
    assumed = 0.5 * exp(-as_verdicts * units / 2) / units
    variance = max(between + assumed / units, (as_given + assumed) / rows)
    return max((as_verdicts + assumed) / variance, units) if variance > 0 else rows


def _tango(gains: float, losses: float, difference: float) -> float:
    """One row's variance, under the likeliest rates of gain and loss that have this difference."""
    linear = difference * (2 - gains + losses) - gains - losses
    loss_rate = (sqrt(max(linear**2 + 8 * losses * difference * (1 - difference), 0)) - linear) / 4
    return 2 * loss_rate + difference * (1 - difference)


def _accepted(estimate: float, least: float, reach_at: Callable[[float], float]) -> list[float]:
    """The ends, in percent, of the values between `least` and 1 whose reach takes in the estimate."""

    def end(inside: float, outside: float) -> float:
        for _ in range(50):
            middle = (inside + outside) / 2
            if (middle - estimate) ** 2 <= reach_at(middle):
                inside = middle
            else:
                outside = middle
        return 100 * outside

    return [end(estimate, least), end(estimate, 1)]
