"""One run's scores."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from multivideo_bench.benchmark import benchmark_of
from multivideo_bench.files.paths import StrPath
from multivideo_bench.reports.graded import GradedRun, grade_run
from multivideo_bench.reports.slices import slices
from multivideo_bench.runs.reading import read_run, run_from_mapping
from multivideo_bench.schema import Row, as_questions
from multivideo_bench.scoring.chance import chance
from multivideo_bench.scoring.grading import count_outcomes
from multivideo_bench.scoring.metrics import ACCURACY, scores


@dataclass(frozen=True, kw_only=True)
class Report:
    """A run's scores in percent, unrounded. `to_dict()` is what `score --json` prints.

    `metrics` follow `rule`, and `counts` the robust rule. A metric that an ungraded turn could change
    is None, and lies within its `bounds`. `official` is None where the benchmark is not known.
    """

    benchmark: str
    name: str | None
    model: str | None
    rule: str
    n: int
    metrics: dict[str, float | None]
    bounds: dict[str, list[float]]
    official: dict[str, float | None] | None
    official_bounds: dict[str, list[float]]
    chance: dict[str, float | None]
    counts: dict[str, int]
    by: dict[str, dict[str, dict[str, Any]]]
    notes: list[str]
    signature: str

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def score(
    predictions: Mapping[Any, Any] | StrPath | Sequence[StrPath],
    rows: Iterable[Row],
    *,
    benchmark: StrPath | None = None,
    rule: str = "robust",
    only_predicted: bool = False,
    exclude_flagged: bool = False,
    model: str | None = None,
    match: str = "id",
    judge: str | None = None,
) -> Report:
    """Score responses by id, or the files of one run, against `rows`. A row without a response is wrong."""
    questions = as_questions(rows)
    rules = benchmark_of(questions, benchmark)
    if isinstance(predictions, Mapping):
        run = run_from_mapping(predictions, questions)
    else:
        paths = [predictions] if isinstance(predictions, str | os.PathLike) else predictions
        run = read_run(list(map(Path, paths)), rules, questions, model=model, match=match, judge=judge)
    return summarise(
        grade_run(
            rules, questions, run, rule=rule, only_predicted=only_predicted, exclude_flagged=exclude_flagged
        )
    )


def summarise(graded: GradedRun) -> Report:
    names, questions = graded.metric_names, graded.questions
    chosen = scores(names, questions, graded.correct())
    official = scores(names, questions, graded.correct("official")) if "official" in graded.grades else None
    return Report(
        benchmark=graded.benchmark.name,
        name=graded.run.name,
        model=graded.run.model,
        rule=graded.rule,
        n=len(questions),
        metrics=chosen.values,
        bounds=chosen.bounds,
        official=official.values if official else None,
        official_bounds=official.bounds if official else {},
        chance=chance(names, questions),
        counts=count_outcomes(graded.grades["robust"]),
        by={
            breakdown: {label: _cell(graded, positions) for label, positions in cells.items()}
            for breakdown, cells in slices(graded.benchmark, questions).items()
        },
        notes=list(graded.notes),
        signature=graded.signature(),
    )


def details(graded: GradedRun) -> Iterator[dict[str, Any]]:
    """What was read in each row's response, how, and with what verdict."""
    for position, question in enumerate(graded.questions):
        grade = graded.grades[graded.rule][position]
        official = graded.grades["official"][position]
        yield {
            "id": question.id,
            "task": question.task,
            "gold": question.answer,
            "extracted": grade.answer,
            "method": grade.method,
            "span": grade.span,
            "correct": grade.correct,
            "reason": grade.reason,
            "official_extracted": official.answer,
            "official_correct": official.correct,
        }


def _cell(graded: GradedRun, positions: Sequence[int]) -> dict[str, Any]:
    questions = [graded.questions[position] for position in positions]
    by_rule = {
        rule: scores(ACCURACY, questions, [grades[position].correct for position in positions])
        for rule, grades in graded.grades.items()
    }
    cell = {
        "n": len(questions),
        "accuracy": by_rule[graded.rule].values["accuracy"],
        "official": by_rule["official"].values["accuracy"] if "official" in by_rule else None,
        "chance": chance(ACCURACY, questions)["accuracy"],
        "counts": count_outcomes(graded.grades["robust"][position] for position in positions),
    }
    return cell | ({"bounds": by_rule[graded.rule].bounds["accuracy"]} if by_rule[graded.rule].bounds else {})
