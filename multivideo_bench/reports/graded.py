"""A run's predictions laid beside the rows and graded under each rule: the input of every report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from multivideo_bench.benchmark import Benchmark
from multivideo_bench.dataset.selection import with_ancestors, without_flagged
from multivideo_bench.errors import InputError
from multivideo_bench.records import as_id
from multivideo_bench.schema import Question, digest
from multivideo_bench.scoring.extraction import RULE_VERSION
from multivideo_bench.scoring.grading import Grade, grade_prediction
from multivideo_bench.scoring.predictions import Prediction, Run
from multivideo_bench.version import __version__


@dataclass(frozen=True)
class GradedRun:
    """`predictions` and each rule's `grades` run parallel to `questions`.

    `grades` holds `robust`, the chosen `rule`, and `official` if the benchmark is known. `notes` tell
    the reader what was left out.
    """

    benchmark: Benchmark
    questions: Sequence[Question]
    run: Run
    rule: str
    predictions: Sequence[Prediction | None]
    grades: Mapping[str, Sequence[Grade]]
    notes: tuple[str, ...] = ()

    @property
    def metric_names(self) -> tuple[str, ...]:
        return self.benchmark.metric_names(self.questions)

    def correct(self, rule: str | None = None) -> list[bool | None]:
        return [grade.correct for grade in self.grades[rule or self.rule]]

    def signature_fields(self) -> dict[str, str]:
        """Everything known that makes two scores comparable or not."""
        fields = {"data": digest(self.questions), "rule": f"{self.rule}-{RULE_VERSION}"}
        fields |= {name: str(value) for name, value in sorted(self.run.settings.items()) if value is not None}
        if self.run.judge:
            fields["judge"] = self.run.judge
        return fields | {"n": str(len(self.questions)), "v": __version__}

    def signature(self) -> str:
        parts = [f"{name}:{value}".replace("|", "/") for name, value in self.signature_fields().items()]
        return "|".join([self.benchmark.name, *parts])


def grade_run(
    benchmark: Benchmark,
    questions: Sequence[Question],
    run: Run,
    *,
    rule: str = "robust",
    only_predicted: bool = False,
    exclude_flagged: bool = False,
) -> GradedRun:
    notes = []
    if exclude_flagged:
        total, questions = len(questions), without_flagged(questions)
        notes.append(f"Flagged rows excluded: {len(questions):,} of {total:,} rows are scored.")
    if only_predicted:
        total, questions = len(questions), with_ancestors(questions, run.predictions)
        notes.append(f"Partial run: only the {len(questions):,} predicted rows of {total:,} are scored.")
    predictions = [run.predictions.get(question.id) for question in questions]
    return grade_in_order(benchmark, questions, predictions, run, rule, tuple(notes))


def grade_in_order(
    benchmark: Benchmark,
    questions: Sequence[Question],
    predictions: Sequence[Prediction | None],
    run: Run,
    rule: str,
    notes: tuple[str, ...] = (),
) -> GradedRun:
    if not questions:
        raise InputError("no row is left to score; check the selection and the predictions.")
    rotation = int(as_id(run.settings.get("rotate") or 0))
    shown = ["robust", rule, *(["official"] if "official" in benchmark.rules else [])]
    grades = {
        name: [
            grade_prediction(prediction, question, reader, rotation)
            for prediction, question in zip(predictions, questions, strict=True)
        ]
        for name, reader in {name: benchmark.rule(name) for name in shown}.items()
    }
    return GradedRun(benchmark, questions, run, rule, predictions, grades, notes)
