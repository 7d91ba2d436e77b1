"""95% intervals and paired tests for rows that are dependent within units.

A score gets Wilson's interval and a paired difference Tango's. Each takes the number of rows; here that
becomes an effective number, measured from the spread between units. Nothing is drawn at random.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import erfc, expm1, log1p, sqrt
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_Z = NormalDist().inv_cdf(0.975)
# A sample with few errors, or few flips, cannot show that they come in whole units. This share of one
# such unit is added to it. Chosen with benchmarks/coverage.py.
_PRIOR = 0.25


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


@dataclass(frozen=True, slots=True)
class _Information:
    """One over the effective number of rows: as `measured` between units, with `freedom` degrees of freedom.

    It is no less than if the rows were `independent`, and no more than if each unit's rows were `identical`.
    """

    measured: float
    freedom: float
    independent: float
    identical: float

    def reach(self) -> float:
        """The squared distance at which a value is rejected, per unit of one row's variance."""
        # Wallace's transformation (1959) between Student's t and the normal, here and in `deviate`.
        t_squared = self.freedom * expm1((_Z / self._wallace()) ** 2 / self.freedom)
        return min(max(t_squared * self.measured, _Z**2 * self.independent), _Z**2 * self.identical)

    def deviate(self, distance: float) -> float:
        """The normal deviate of such a squared distance: the inverse of `reach`."""
        z_squared = self._wallace() ** 2 * self.freedom * log1p(distance / self.measured / self.freedom)
        return sqrt(max(min(z_squared, distance / self.independent), distance / self.identical))

    def _wallace(self) -> float:
        return (8 * self.freedom + 1) / (8 * self.freedom + 3)


def score_interval(sample: Sample) -> list[float]:
    """The interval of a score, in percent."""
    reach = _information(sample).reach()
    return _accepted(sample.mean(sample.credit), 0, lambda score: reach * score * (1 - score))


def difference_interval(sample: Sample) -> list[float]:
    """The interval of a paired difference, in points. It excludes 0 exactly when `p_value` is below 0.05."""
    reach = _information(sample).reach()
    gains, losses = sample.mean(sample.credit.clip(min=0)), -sample.mean(sample.credit.clip(max=0))
    return _accepted(gains - losses, -1, lambda difference: reach * _tango(gains, losses, difference))


def p_value(sample: Sample) -> float:
    """The two-sided test of no difference. On independent rows it is McNemar's."""
    if not (difference := sample.mean(sample.credit)):
        return 1.0
    distance = difference**2 / sample.mean(abs(sample.credit))
    return erfc(_information(sample).deviate(distance) / sqrt(2))


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Correct a family of tests by Holm's method. None is a test that could not be made."""
    made = sorted((value, position) for position, value in enumerate(p_values) if value is not None)
    corrected: list[float | None] = [None] * len(p_values)
    largest = 0.0
    for rank, (value, position) in enumerate(made):
        corrected[position] = largest = min(1.0, max(largest, (len(made) - rank) * value))
    return corrected


def _information(sample: Sample) -> _Information:
    credit, covers = sample.credit * sample.covers, sample.covers
    counts = covers.sum(axis=1, keepdims=True)
    totals, sizes = (
        np.array([np.bincount(sample.units, line) for line in lines]) / counts for lines in (credit, covers)
    )
    weights = sizes.mean(axis=0)
    identical = float(weights @ weights)
    if np.count_nonzero(weights) == 1:
        return _Information(identical, 1, identical, identical)
    residuals = (totals - totals.sum(axis=1, keepdims=True) * sizes).mean(axis=0)
    # Dividing by what a unit leaves to the others undoes its pull on the mean (the CR2 estimator).
    between = float(np.sum(residuals**2 / (1 - weights)))
    mean, prior = sample.mean(credit), _PRIOR * identical
    variance = sample.mean(abs(credit)) - mean**2
    measured = (between + prior * identical) / (variance + prior)
    # Averaged repeats give fractions, which vary less than rights and wrongs do.
    steadiness = (sample.mean(credit**2) - mean**2 + prior) / (variance + prior)
    overlap = (covers.astype(float) @ covers.T) / (counts @ counts.T)
    return _Information(measured, max(1 / identical - 1, 1), steadiness * float(overlap.mean()), identical)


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
