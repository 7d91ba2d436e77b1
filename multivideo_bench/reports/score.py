"""One run's scores."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from multivideo_bench.benchmark import benchmark_of
from multivideo_bench.errors import InputError, quoted
from multivideo_bench.files.paths import StrPath
from multivideo_bench.judging.judge import Judge, JudgeFunction, judged
from multivideo_bench.reports.diagnosis import chain_losses, letter_bias, response_faults
from multivideo_bench.reports.graded import GradedRun, credit, grade_run
from multivideo_bench.reports.slices import slices
from multivideo_bench.results.run_reader import read_run, run_from_mapping
from multivideo_bench.schema import Row, as_questions
from multivideo_bench.scoring.chance import chance
from multivideo_bench.scoring.grading import count_outcomes
from multivideo_bench.scoring.metrics import ACCURACY, scores
from multivideo_bench.scoring.samples import Bracket


@dataclass(frozen=True, kw_only=True)
class Report:
    """A run's scores in percent, unrounded. `to_dict()` is what `score --json` prints.

    `metrics`, `interval`, `by`, `chains` and `letters` follow `rule`; `counts` and `responses` follow the
    robust rule. `official` is None where the benchmark is not known. A metric that an ungraded turn could
    change is None, and lies within its `bounds`.

    interval: each metric's 95% interval, `[low, high]`, which takes in its `bounds`. None where a metric
        has no rows.
    unit: `name` and `count` of the units that the intervals treat as independent.
    by: breakdown (task, group, subtask, difficulty, num_videos, distance, parents, depth, turn; those that
        apply) to label to cell. A cell has `n`, `units`, `accuracy`, `interval`, `robust`, `official`,
        `chance`, `counts`, and with ungraded turns `bounds`, `robust_bounds` or `official_bounds`.
    chains: of the `n` turns with an answer parent, how many were `credited`, lost to their `own_error`,
        right but lost to an `ancestor_error`, or `ungraded`. None without such turns.
    letters: by letter as the model saw it, the rows where it is the `gold`, those where it was `chosen`,
        and the `accuracy` on the former (None if there are none).
    responses: the `n` that arrived, and the `count` and `share` (None if n is 0) of each of `refusal`,
        `cut_off` and `ignored_format`. The last is None where the benchmark declares no format.
    with_flagged: `n`, `metrics` and `bounds` before flagged rows were excluded. None if that was not asked.
    """

    benchmark: str
    name: str | None
    model: str | None
    rule: str
    n: int
    metrics: dict[str, float | None]
    bounds: dict[str, list[float]]
    interval: dict[str, list[float] | None]
    unit: dict[str, Any]
    robust: dict[str, float | None]
    robust_bounds: dict[str, list[float]]
    official: dict[str, float | None] | None
    official_bounds: dict[str, list[float]]
    chance: dict[str, float | None]
    counts: dict[str, int]
    by: dict[str, dict[str, dict[str, Any]]]
    chains: dict[str, int] | None
    letters: dict[str, dict[str, Any]]
    responses: dict[str, Any]
    with_flagged: dict[str, Any] | None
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
    judge: str | Judge | JudgeFunction | None = None,
    verdicts: StrPath | None = None,
) -> Report:
    """Score responses by id, or the files of one run, against `rows`. A row without a response is wrong.

    `judge` names stored verdicts, or is a function from chat messages to text that gives the missing ones.
    They are kept in `verdicts`, by default beside the first file.
    """
    questions = as_questions(rows)
    for name, count in Counter(question.id for question in questions).most_common(1):
        if count > 1:
            raise InputError(
                f"{count} rows have the id {quoted(name)}, by which responses are joined; keep one."
            )
    rules = benchmark_of(questions, benchmark)
    if isinstance(verdicts, Mapping):
        raise InputError(
            'verdicts= names a file; give your own as {id: {"response": text, "correct": True}}.'
        )
    store = None if verdicts is None else Path(verdicts)
    if isinstance(predictions, Mapping):
        paths, run = [], run_from_mapping(predictions, questions)
    else:
        paths = _paths(predictions)
        run = read_run(paths, rules, questions, model=model, match=match)
    run = judged(run, judge, rules, questions, paths, store)
    return summarise(
        grade_run(
            rules, questions, run, rule=rule, only_predicted=only_predicted, exclude_flagged=exclude_flagged
        )
    )


def summarise(graded: GradedRun) -> Report:
    names, questions = graded.metric_names, graded.questions
    by_rule = {rule: scores(names, questions, graded.correct(rule)) for rule in graded.grades}
    chosen, official = by_rule[graded.rule], by_rule.get("official")
    earned = credit([graded])
    return Report(
        benchmark=graded.benchmark.name,
        name=graded.run.name,
        model=graded.run.model,
        rule=graded.rule,
        n=len(questions),
        metrics=chosen.values,
        bounds=chosen.bounds,
        interval={name: found.interval() if (found := earned.metrics[name]) else None for name in names},
        unit=graded.unit(),
        robust=by_rule["robust"].values,
        robust_bounds=by_rule["robust"].bounds,
        official=official.values if official else None,
        official_bounds=official.bounds if official else {},
        chance=chance(names, questions),
        counts=count_outcomes(graded.grades["robust"]),
        by={
            breakdown: {label: _cell(graded, earned.rows, positions) for label, positions in cells.items()}
            for breakdown, cells in slices(graded.benchmark, questions).items()
        },
        chains=chain_losses(graded),
        letters=letter_bias(graded),
        responses=response_faults(graded),
        with_flagged=_with_flagged(graded.with_flagged) if graded.with_flagged else None,
        notes=graded.all_notes(),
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


def _paths(given: object) -> list[Path]:
    """A list in which nothing is a file holds responses, which say nothing about their rows."""
    if isinstance(given, str | os.PathLike):
        return [Path(given).expanduser()]
    items = list(given) if isinstance(given, Iterable) else [given]
    if all(isinstance(item, str | os.PathLike) for item in items):
        paths = list(map(os.path.expanduser, items))
        if any(map(os.path.exists, paths)):
            return list(map(Path, paths))
    raise InputError(
        f"the predictions {quoted(items)} are neither files that exist nor responses by id; "
        'pass a path, or a dict such as dict(zip(rows["id"], responses)).'
    )


def _with_flagged(graded: GradedRun) -> dict[str, Any]:
    found = scores(graded.metric_names, graded.questions, graded.correct())
    return {"n": len(graded.questions), "metrics": found.values, "bounds": found.bounds}


def _cell(graded: GradedRun, rows: Bracket, positions: Sequence[int]) -> dict[str, Any]:
    questions = [graded.questions[position] for position in positions]
    by_rule = {
        rule: scores(ACCURACY, questions, [grades[position].correct for position in positions])
        for rule, grades in graded.grades.items()
    }
    earned = rows.of_rows(positions)
    cell = {
        "n": len(questions),
        "units": earned.unit_count(),
        "accuracy": by_rule[graded.rule].values["accuracy"],
        "interval": earned.interval(),
        "robust": by_rule["robust"].values["accuracy"],
        "official": by_rule["official"].values["accuracy"] if "official" in by_rule else None,
        "chance": chance(ACCURACY, questions)["accuracy"],
        "counts": count_outcomes(graded.grades["robust"][position] for position in positions),
    }
    for key, rule in {
        "bounds": graded.rule,
        "robust_bounds": "robust",
        "official_bounds": "official",
    }.items():
        if rule in by_rule and by_rule[rule].bounds:
            cell[key] = by_rule[rule].bounds["accuracy"]
    return cell
