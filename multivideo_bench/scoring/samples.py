"""From verdicts on rows to the samples that intervals and paired tests take."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from multivideo_bench.schema import Question
from multivideo_bench.scoring.chains import chain_credit
from multivideo_bench.scoring.intervals import Floats, Sample, score_interval
from multivideo_bench.scoring.metrics import METRICS, Mean

Verdicts = Sequence[bool | None]


@dataclass(frozen=True)
class Bracket:
    """A sample with its ungraded turns counted against it (`low`) and for it (`high`)."""

    low: Sample
    high: Sample

    def bounds(self) -> list[float]:
        return [100 * sample.mean(sample.credit) for sample in (self.low, self.high)]

    def value(self) -> float | None:
        return self.bounds()[0] if self.is_decided() else None

    def is_decided(self) -> bool:
        return np.array_equal(self.low.credit * self.low.covers, self.high.credit * self.high.covers)

    def interval(self, of: Callable[[Sample], list[float]] = score_interval) -> list[float]:
        """An interval that holds whether the ungraded turns are all wrong or all right."""
        ends = of(self.low) if self.is_decided() else of(self.low) + of(self.high)
        return [min(ends), max(ends)]

    def minus(self, other: "Bracket") -> "Bracket":
        return Bracket(
            replace(self.low, credit=self.low.credit - other.high.credit),
            replace(self.high, credit=self.high.credit - other.low.credit),
        )

    def of_rows(self, positions: Sequence[int]) -> "Bracket":
        units = np.unique(self.low.units[positions], return_inverse=True)[1]
        covers = self.low.covers[:, positions]
        return Bracket(*(Sample(end.credit[:, positions], covers, units) for end in (self.low, self.high)))

    def unit_count(self) -> int:
        return int(self.low.units.max()) + 1


@dataclass(frozen=True)
class Credit:
    """What each metric earned (None if a part of it covers no row), and what the `rows` did on their own."""

    metrics: dict[str, Bracket | None]
    rows: Bracket


def credit_for(
    names: Sequence[str],
    questions: Sequence[Question],
    unit_of: Callable[[Question], str],
    repeats: Sequence[Verdicts],
) -> Credit:
    """Credit averaged row by row over `repeats`. Chains are followed within each repeat."""
    keys = list(map(unit_of, questions))
    numbers = {key: number for number, key in enumerate(sorted(set(keys)))}
    units = np.array([numbers[key] for key in keys])
    means = {mean for name in (*names, "accuracy") for mean in METRICS[name]}
    covered = {mean: list(map(mean.covers, questions)) for mean in means}
    ends = [
        {mean: _credit(mean, questions, repeats, ungraded) for mean in means} for ungraded in (False, True)
    ]

    def bracket(parts: Sequence[Mean]) -> Bracket:
        covers = np.array([covered[mean] for mean in parts])
        return Bracket(*(Sample(np.array([end[mean] for mean in parts]), covers, units) for end in ends))

    defined = {name for name in names if all(any(covered[mean]) for mean in METRICS[name])}
    metrics = {name: bracket(METRICS[name]) if name in defined else None for name in names}
    return Credit(metrics, bracket(METRICS["accuracy"]))


def _credit(mean: Mean, questions: Sequence[Question], repeats: Sequence[Verdicts], ungraded: bool) -> Floats:
    own = [[ungraded if verdict is None else verdict for verdict in verdicts] for verdicts in repeats]
    credit: Floats = np.mean(
        [chain_credit(questions, right) for right in own] if mean.chained else own, axis=0
    )
    return credit
