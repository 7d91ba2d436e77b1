"""Turns that say what their parent's answer was, and so can be answered without it."""

import re
from collections.abc import Sequence

from multivideo_bench.construct.survival import Note, Stage
from multivideo_bench.construct.wording import stems
from multivideo_bench.schema import Question

FLAG = "restates_parent_answer"

_NUMBERED_THING = re.compile(r"\b(?:video|clip|turn|question) ?\d+|\b(?:that|this|which|the) one\b", re.I)


def flag_restated(rows: Sequence[Question]) -> Stage:
    by_id = {row.id: row for row in rows}
    result, noted = [], []
    for row in rows:
        parents = [edge.id for edge in row.depends_on if _restates(row, by_id[edge.id])]
        noted += [Note(row.id, "restates its parent's answer", parent) for parent in parents[:1]]
        result.append(row.flagged(FLAG) if parents else row)
    return Stage("restated answers", result, noted=noted)


def _restates(row: Question, parent: Question) -> bool:
    if parent.answer_kind.alternatives(parent)[0] and not parent.choices:
        return False  # a yes or a no is too common a word to tell
    answers = parent.answer_kind.gold_texts(parent)
    return any(
        _says(row.question, answer) or (row.choices and all(_says(text, answer) for text in row.choices))
        for answer in answers
    )


def _says(text: str, answer: str) -> bool:
    if not _NUMBERED_THING.search(answer):
        text = _NUMBERED_THING.sub(" ", text)  # the 2 in "Video 2" is not the answer "2"
    phrase = " ".join(stems(answer))
    return bool(phrase) and f" {phrase} " in f" {' '.join(stems(text))} "
