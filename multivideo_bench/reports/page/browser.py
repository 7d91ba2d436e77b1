"""The rows and verdicts that the page's scripts browse. Lists run parallel to the questions."""

from collections.abc import Mapping, Sequence
from typing import Any

from multivideo_bench.reports.graded import GradedRun
from multivideo_bench.reports.page.privacy import without_folders
from multivideo_bench.schema import Question, by_dialogue
from multivideo_bench.scoring.chains import chain_credit
from multivideo_bench.scoring.grading import Grade


def browser_data(
    runs: Sequence[GradedRun],
    names: Sequence[str],
    questions: Sequence[Question],
    thumbnails: Mapping[str, str],
) -> dict[str, Any]:
    positions = {question.id: position for position, question in enumerate(questions)}
    return {
        "questions": [_question(question, positions) for question in questions],
        "dialogues": [
            [positions[turn.id] for turn in turns] for turns in by_dialogue(questions) if turns[0].dialogue_id
        ],
        "runs": [
            {"name": name, "rows": _rows(run, questions)} for name, run in zip(names, runs, strict=True)
        ],
        # Pairs, since a path such as "__proto__" is no safe key in JavaScript.
        "thumbnails": list(thumbnails.items()),
    }


def responses(graded: GradedRun, questions: Sequence[Question]) -> list[str | None]:
    """Apart from the rest, so that a browser parses only those of the run in view."""
    texts = {
        question.id: _response(prediction.response, grade)
        for question, prediction, grade in zip(
            graded.questions, graded.predictions, graded.grades["robust"], strict=True
        )
        if prediction and prediction.response is not None
    }
    return [texts.get(question.id) for question in questions]


def _response(text: str, grade: Grade) -> str:
    """What a failed call left in place of a response is a program's message, and may name its files."""
    return without_folders(text) if grade.reason == "error" else text


def _question(question: Question, positions: Mapping[str, int]) -> dict[str, Any]:
    return _present(
        id=question.id,
        task=question.task,
        subtask=question.subtask,
        difficulty=question.difficulty,
        text=question.question,
        choices=question.choices,
        labels=question.letters,
        gold="; ".join(question.references),
        right=_marked(question, question.answer),
        videos=[video.key for video in question.videos],
        dialogue=question.dialogue_id,
        turn=question.turn,
        parents=[[positions[edge.id], edge.type] for edge in question.depends_on],
        flags=question.flags,
    )


def _rows(graded: GradedRun, questions: Sequence[Question]) -> list[dict[str, Any] | None]:
    """None for a row that this run was not scored on."""
    unbroken = chain_credit(graded.questions, [verdict is not False for verdict in graded.correct()])
    rows = {
        question.id: _row(graded, position, unbroken[position])
        for position, question in enumerate(graded.questions)
    }
    return [rows.get(question.id) for question in questions]


def _row(graded: GradedRun, position: int, unbroken: bool) -> dict[str, Any]:
    question, prediction = graded.questions[position], graded.predictions[position]
    grades = {rule: found[position] for rule, found in graded.grades.items()}
    chosen, shown = grades[graded.rule], question.rotated(graded.rotation)

    def as_seen(answer: str | None) -> str | None:
        return answer and question.shifted(answer, graded.rotation)

    # Rules word a truth value or an open answer differently, so only picks are compared.
    readings = {(grade.credit, question.choices and grade.answer) for grade in grades.values()}
    return _present(
        outcome=chosen.outcome,
        credit=not chosen.correct and chosen.credit and round(chosen.credit, 3),
        chosen=_marked(question, as_seen(chosen.answer)),
        readings=[
            [rule, as_seen(grade.answer), grade.reason, grade.method] for rule, grade in grades.items()
        ],
        span=grades["robust"].span,
        disagree=len(readings) > 1,
        broken=not unbroken,
        rotated=None
        if shown is question
        else {"choices": shown.choices, "gold": shown.answer, "right": _marked(shown, shown.answer)},
        error=prediction and prediction.error and without_folders(prediction.error),
        finish=prediction and prediction.finish_reason != "stop" and prediction.finish_reason,
    )


def _marked(question: Question, answer: str | None) -> tuple[str, ...]:
    """The options to mark for an answer. One that names them all, as an order does, is shown as text."""
    picked = question.answer_kind.picked(answer, question)
    return picked if len(picked) < len(question.choices) else ()


def _present(**fields: Any) -> dict[str, Any]:
    """Without what is empty or false, which most rows would repeat."""
    return {name: value for name, value in fields.items() if value or type(value) is int}
