"""Faults that make an annotation file unusable."""

from collections import Counter
from collections.abc import Sequence

from multivideo_bench.errors import quoted
from multivideo_bench.files.paths import leaves_folder
from multivideo_bench.limits import MAX_DIALOGUE_TURNS
from multivideo_bench.schema import Question


def check(questions: Sequence[Question]) -> None:
    earlier: dict[str, Question] = {}
    last_turn: dict[str, Question] = {}
    lengths: Counter[str] = Counter()
    for question in questions:
        if not question.id.strip():
            raise question.error("the id is empty; give each row its own.")
        if first := earlier.get(question.id):
            raise question.error(f"the id appears again (first at {first.place}); give each row its own.")
        _check_videos(question)
        _check_parents(question, earlier)
        if (dialogue := question.dialogue_id) is not None:
            lengths[dialogue] += 1
            _check_turn(question, last_turn.get(dialogue), lengths[dialogue])
            last_turn[dialogue] = question
        earlier[question.id] = question


def _check_videos(question: Question) -> None:
    if not question.videos:
        raise question.error('field "videos" names no video; list at least one path.')
    for video in question.videos:
        if leaves_folder(video.path):
            raise question.error(
                f'the path {quoted(video.path)} in "videos" leaves the data folder; '
                "give one relative to that folder, without '..'."
            )


def _check_parents(question: Question, earlier: dict[str, Question]) -> None:
    if len(set(question.depends_on)) < len(question.depends_on):
        raise question.error('field "depends_on" names a parent twice; name it once.')
    for edge in question.depends_on:
        parent = earlier.get(edge.id)
        if parent is None or parent.dialogue_id is None or parent.dialogue_id != question.dialogue_id:
            raise question.error(
                f'field "depends_on" names {quoted(edge.id)}, which is not an earlier turn of the same '
                'dialogue; put the parent before its child, under the same "dialogue_id".'
            )


def _check_turn(question: Question, previous: Question | None, length: int) -> None:
    if length > MAX_DIALOGUE_TURNS:
        raise question.error(f"its dialogue is past the limit of {MAX_DIALOGUE_TURNS:,} turns; split it.")
    if question.turn != length:
        raise question.error(
            f'field "turn" is {question.turn}, but this is row {length} of its dialogue; '
            "list the turns in order, counted from 1."
        )
    if previous and previous.videos != question.videos:
        raise question.error(
            'field "videos" differs from the previous turn\'s; a dialogue shows its videos once, '
            "so list the same ones on every turn."
        )
