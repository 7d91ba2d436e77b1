"""From one response and its row to right, wrong or ungraded."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Literal

from multivideo_bench.errors import InputError
from multivideo_bench.extraction import (
    extract_choice,
    extract_truth,
    failure,
    final_answer,
    normalise,
)
from multivideo_bench.extraction.result import Span
from multivideo_bench.records import Record
from multivideo_bench.schema import Question, Row
from multivideo_bench.scoring.predictions import Prediction, as_response

Reason = Literal["right", "wrong", "refusal", "unreadable", "error", "missing", "ungraded"]

OUTCOMES: dict[Reason, str] = {
    "right": "correct",
    "wrong": "wrong",
    "refusal": "no_answer",
    "unreadable": "no_answer",
    "error": "error",
    "missing": "missing",
    "ungraded": "ungraded",
}
_GRADED_FIELDS = ("kind", "choices", "options", "answer", "accepted_answers")


@dataclass(frozen=True, slots=True)
class Grade:
    """The verdict on one response: `answer` is what was read, and `method` and `span` say how and where."""

    correct: bool | None
    reason: Reason
    answer: str | None = None
    method: str | None = None
    span: Span | None = None

    @property
    def outcome(self) -> str:
        return OUTCOMES[self.reason]


@dataclass(frozen=True, slots=True)
class Reading:
    """What an authors' rule reads in a response. `correct` is None where they leave it to a judge."""

    answer: str | None
    correct: bool | None


Rule = Callable[[str, Question], Reading | None]
"""A benchmark's own way to read a response; None hands the response to the robust rule."""


def robust(response: str, question: Question) -> None:
    """The rule that adds nothing to ours, for a benchmark whose authors have none."""


def letter_rule(read: Callable[[str], str | None]) -> Rule:
    """The rule that compares whatever `read` finds in a response with the gold letter."""

    def rule(response: str, question: Question) -> Reading:
        answer = read(response)
        return Reading(answer, answer == question.answer.upper())

    return rule


def grade(response: str | None, row: Row) -> Grade:
    """Grade one response against one row by the robust rule. Pure and quick, for reward functions."""
    if not hasattr(row, "get"):
        raise InputError(
            f"the row is of type {type(row).__name__}; pass one row, with its choices and answer."
        )
    needed = {name: row[name] for name in _GRADED_FIELDS if name in row}
    question = Question.from_record(Record(needed, "row"), default_id=str(row.get("id", "")))
    return grade_prediction(Prediction(as_response(response)), question)


def grade_prediction(
    prediction: Prediction | None, question: Question, rule: Rule = robust, rotation: int = 0
) -> Grade:
    """Grade under `rule`. If the model saw rotated options, the letter read is mapped back to the row's."""
    if prediction is None or prediction.response is None:
        return _unanswered(prediction, question)
    shown = question.rotated(rotation)
    reading = rule(prediction.response, shown)
    if reading is None:
        result = (
            Grade(False, "error") if prediction.error else _robust(prediction.response, prediction, shown)
        )
    elif reading.correct is None:
        result = _open(prediction.response, prediction.correct, shown)
    elif reading.answer is None:
        result = Grade(False, "unreadable")
    else:
        result = _decided(reading.correct, reading.answer)
    if rotation and result.answer in question.letters:
        return replace(result, answer=question.shifted_letter(result.answer, -rotation))
    return result


def count_outcomes(grades: Iterable[Grade]) -> dict[str, int]:
    found = Counter(result.outcome for result in grades)
    return {outcome: found[outcome] for outcome in OUTCOMES.values()}


def _unanswered(prediction: Prediction | None, question: Question) -> Grade:
    if prediction and prediction.error:
        return Grade(False, "error")
    if prediction and prediction.correct is not None and question.kind == "open":
        return _decided(prediction.correct, None, "verdict")
    return Grade(False, "missing")


def _robust(response: str, prediction: Prediction, question: Question) -> Grade:
    if question.kind == "choice":
        found = extract_choice(response, question.choices)
        if found.letter:
            return _decided(found.letter == question.answer, found.letter, str(found.method), found.span)
        if letter := prediction.judged_letter:
            return _decided(letter == question.answer, letter, "judge")
        return _unread(str(found.method))
    if question.kind == "boolean" and (gold := extract_truth(question.references[0]).value) is not None:
        truth = extract_truth(response)
        if truth.value is not None:
            return _decided(truth.value == gold, str(truth.value), str(truth.method), truth.span)
        if prediction.correct is None:
            return _unread(str(truth.method))
    return _open(response, prediction.correct, question)


def _open(response: str, verdict: bool | None, question: Question) -> Grade:
    if not verdict and (method := failure(response)):
        return _unread(str(method))
    answer, span = final_answer(response) or (None, None)
    if verdict is not None:
        return _decided(verdict, answer, "verdict", span)
    if answer and (said := normalise(answer)) and said in map(normalise, question.references):
        return _decided(True, answer, "equal", span)
    return Grade(None, "ungraded", answer, None, span)


def _decided(correct: bool, answer: str | None, method: str | None = None, span: Span | None = None) -> Grade:
    return Grade(correct, "right" if correct else "wrong", answer, method, span)


def _unread(method: str) -> Grade:
    reasons: dict[str, Reason] = {"error": "error", "refusal": "refusal"}
    return Grade(False, reasons.get(method, "unreadable"), None, method)
