"""Runs of one setting that are averaged."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from multivideo_bench.reports.graded import GradedRun
from multivideo_bench.scoring.predictions import Run


@dataclass(frozen=True)
class Repeats:
    """What a comparison treats as one run: one or more runs on the same rows."""

    name: str
    runs: Sequence[GradedRun]


def by_seed(runs: Mapping[int, Run]) -> list[list[int]]:
    """The keys of runs whose headers differ in their seed and in nothing else, gathered."""
    groups: list[list[int]] = []
    for key, run in runs.items():
        alike = (group for group in groups if all(_is_repeat(run, runs[other]) for other in group))
        if group := next(alike, None):
            group.append(key)
        else:
            groups.append([key])
    return groups


def _is_repeat(one: Run, other: Run) -> bool:
    seeds = {str(run.settings["seed"]) for run in (one, other) if run.settings.get("seed") is not None}
    return len(seeds) == 2 and _identity(one) == _identity(other)


def _identity(run: Run) -> Run:
    return replace(run, predictions={}, notes=(), settings={**run.settings, "seed": None})
