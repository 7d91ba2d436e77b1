"""The metrics, each a mean over some of the rows or the average of several such means."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from multivideo_bench.schema import EdgeType, Question
from multivideo_bench.scoring.chains import chain_credit


@dataclass(frozen=True, slots=True)
class Mean:
    """The share of credit among the rows that it `covers`; `chained` asks for the ancestors too."""

    covers: Callable[[Question], bool]
    chained: bool = False


def _with_parent(edge_type: EdgeType) -> Callable[[Question], bool]:
    return lambda question: any(edge.type == edge_type for edge in question.depends_on)


_ALL = Mean(lambda question: True)
_EPISODIC = Mean(_with_parent("episodic"))
_ANSWER = Mean(_with_parent("answer"), chained=True)

METRICS: dict[str, tuple[Mean, ...]] = {
    "accuracy": (_ALL,),
    "turn_acc": (_ALL,),
    "epi_dep_acc": (_EPISODIC,),
    "ans_dep_acc": (_ANSWER,),
    "overall": (_ALL, _EPISODIC, _ANSWER),
    "indep_acc": (Mean(lambda question: not question.depends_on),),
    "dep": (_EPISODIC, _ANSWER),
}
ACCURACY = ("accuracy",)
CHAIN_METRICS = tuple(name for name in METRICS if name not in ACCURACY)


@dataclass(frozen=True, slots=True)
class Scores:
    """Percentages by metric. One that an ungraded turn could change is None, and lies within its `bounds`."""

    values: dict[str, float | None]
    bounds: dict[str, list[float]]


def measure(
    names: Sequence[str],
    questions: Sequence[Question],
    own: Sequence[Any],
    through_chains: Callable[[Sequence[Question], Sequence[Any]], Sequence[Any]] = chain_credit,
) -> dict[str, Any]:
    """Each metric in percent, or None if a part of it covers no row.

    `own` is each row's credit: bools, probabilities (with `chain_chance`), or arrays of simulated runs.
    """
    means = {}
    for mean in {mean for name in names for mean in METRICS[name]}:
        credit = through_chains(questions, own) if mean.chained else own
        covered = [value for question, value in zip(questions, credit, strict=True) if mean.covers(question)]
        means[mean] = 100 * sum(covered) / len(covered) if covered else None
    parts = {name: [means[mean] for mean in METRICS[name] if means[mean] is not None] for name in names}
    return {
        name: sum(found) / len(found) if len(found) == len(METRICS[name]) else None  # type: ignore[arg-type]
        for name, found in parts.items()
    }


def scores(names: Sequence[str], questions: Sequence[Question], correct: Sequence[bool | None]) -> Scores:
    low = measure(names, questions, [value is True for value in correct])
    if None not in correct:
        return Scores(low, {})
    high = measure(names, questions, [value is not False for value in correct])
    return Scores(
        {name: low[name] if low[name] == high[name] else None for name in names},
        {name: [low[name], high[name]] for name in names if low[name] is not None},
    )
