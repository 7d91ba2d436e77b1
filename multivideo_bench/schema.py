"""The row that every benchmark is turned into."""

import hashlib
import json
import string
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, cast, get_args

from multivideo_bench.errors import InputError, quoted
from multivideo_bench.limits import MAX_OPTIONS
from multivideo_bench.records import Record, as_text, fold

Kind = Literal["choice", "boolean", "open"]
EdgeType = Literal["answer", "episodic"]
Row = Mapping[str, Any]

LETTERS = tuple(string.ascii_uppercase)
_KINDS: tuple[Kind, ...] = get_args(Kind)
_EDGE_TYPES: tuple[EdgeType, ...] = get_args(EdgeType)
_STRETCH = (("start_s", "start"), ("end_s", "end"))


@dataclass(frozen=True, slots=True)
class VideoRef:
    """A video file, or a folder of pictures, by its relative path.

    With `start_s` or `end_s` it is a stretch: the model sees only frames with `start_s <= t < end_s`. The
    other fields are known only while the file is on disk.
    """

    path: str
    num_frames: int | None = None
    fps: float | None = None
    duration_s: float | None = None
    width: int | None = None
    height: int | None = None
    frame_indices: tuple[int, ...] | None = None
    frame_timestamps_s: tuple[float, ...] | None = None
    start_s: float | None = None
    end_s: float | None = None

    @property
    def is_stretch(self) -> bool:
        return self.start_s is not None or self.end_s is not None

    @property
    def key(self) -> str:
        """What the model is shown, as a name: the path, and for a stretch `path#t=start,end`."""
        if not self.is_stretch:
            return self.path
        ends = ("" if at is None else as_text(float(at)) for at in (self.start_s, self.end_s))
        return "{}#t={},{}".format(self.path, *ends)


@dataclass(frozen=True, slots=True)
class Dependency:
    """An earlier turn whose answer, or whose scene (`episodic`), this one builds on."""

    id: str
    type: EdgeType


@dataclass(frozen=True, slots=True)
class Evidence:
    """A stretch of video that shows the answer."""

    start_s: float
    end_s: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Question:
    """One question or dialogue turn. `place` says where it was read, for errors, and is no column."""

    id: str
    benchmark: str = ""
    task: str | None = None
    group: str | None = None
    subtask: str | None = None
    difficulty: int | None = None
    kind: Kind = "choice"
    question: str
    choices: tuple[str, ...] = ()
    answer: str
    accepted_answers: tuple[str, ...] = ()
    videos: tuple[VideoRef, ...] = ()
    dialogue_id: str | None = None
    turn: int | None = None
    depends_on: tuple[Dependency, ...] = ()
    evidence: tuple[Evidence, ...] = ()
    flags: tuple[str, ...] = ()
    group_id: str | None = None
    place: str = field(default="", compare=False, repr=False)

    def __post_init__(self) -> None:
        if self.kind != "choice":
            if self.choices:
                raise self.error(f'field "choices" must be empty on a question of kind "{self.kind}".')
        elif not 2 <= len(self.choices) <= MAX_OPTIONS:
            raise self.error(f'field "choices" needs 2 to {MAX_OPTIONS} options, not {len(self.choices)}.')
        elif self.answer not in self.letters:
            raise self.error(
                f'the gold "answer" {quoted(self.answer)} is not one of the options\' letters; '
                f"give one of A to {self.letters[-1]}."
            )

    @property
    def letters(self) -> tuple[str, ...]:
        return LETTERS[: len(self.choices)]

    @property
    def references(self) -> tuple[str, ...]:
        """The texts that an open or boolean turn accepts; the first decides a boolean."""
        return self.accepted_answers or (self.answer,)

    def error(self, problem: str) -> InputError:
        row = f"id {quoted(self.id)}"
        return InputError(f"{self.place} ({row}): {problem}" if self.place else f"{row}: {problem}")

    def flagged(self, *flags: str) -> "Question":
        return replace(self, flags=tuple(dict.fromkeys(self.flags + flags))) if flags else self

    def flagged_where(self, faults: Mapping[str, object]) -> "Question":
        return self.flagged(*(flag for flag, found in faults.items() if found))

    def rotated(self, shift: int) -> "Question":
        """The question with each option moved `shift` letters on, the last ones wrapping round to A."""
        if not self.choices or not (shift := shift % len(self.choices)):
            return self
        choices = self.choices[-shift:] + self.choices[:-shift]
        return replace(self, choices=choices, answer=self.shifted_letter(self.answer, shift))

    def shifted_letter(self, letter: str, shift: int) -> str:
        return self.letters[(self.letters.index(letter) + shift) % len(self.choices)]

    def to_row(self) -> dict[str, Any]:
        return {name: _plain(getattr(self, name)) for name in COLUMNS}

    @classmethod
    def from_record(cls, record: Record, default_id: str = "") -> "Question":
        """Read a row. Only `answer` is required, and of its videos only paths and stretches are kept."""
        choices = record.texts("choices", "options")
        accepted = record.texts("accepted_answers")
        answer = accepted[0] if accepted and not record.optional_text("answer") else record.text("answer")
        kind = cast(Kind, _one_of(record, "kind", _KINDS) or _implied_kind(choices, answer))
        return cls(
            id=default_id if record.get("id") is None else record.id("id"),
            benchmark=record.optional_text("benchmark") or "",
            task=record.optional_text("task"),
            group=record.optional_text("group"),
            subtask=record.optional_text("subtask"),
            difficulty=record.integer("difficulty"),
            kind=kind,
            question=record.optional_text("question") or "",
            choices=choices,
            answer=answer.strip().upper() if kind == "choice" else answer,
            accepted_answers=() if kind == "choice" else accepted or (answer,),
            videos=_videos(record),
            dialogue_id=record.id("dialogue_id") if record.optional_text("dialogue_id") else None,
            turn=record.integer("turn"),
            depends_on=tuple(map(_dependency, record.records("depends_on"))),
            evidence=tuple(
                Evidence(span.seconds("start_s"), span.seconds("end_s"))
                for span in record.records("evidence")
            ),
            flags=record.texts("flags"),
            group_id=record.id("group_id") if record.optional_text("group_id") else None,
            place=record.place,
        )


COLUMNS = tuple(column.name for column in fields(Question) if column.name != "place")


def as_question(row: Row | Question, position: int = 0) -> Question:
    """A split's row, or a dict like one, as a Question. A row without an id takes its position."""
    if isinstance(row, Question):
        return row
    return Question.from_record(Record(row, f"row {position}"), default_id=str(position))


def as_questions(rows: Iterable[Row | Question]) -> list[Question]:
    return [as_question(row, position) for position, row in enumerate(listed_rows(rows))]


def listed_rows(rows: Any) -> list[Any]:
    """The rows of a list, a split in any format, a slice of one, a DataFrame or an Arrow table."""
    if hasattr(rows, "iterrows"):
        return list(rows.to_dict("records"))
    if hasattr(rows, "to_pydict"):
        return list(rows.to_pylist())
    if isinstance(rows, Mapping) and _is_column(rows.get("answer")):
        return [dict(zip(rows, row, strict=True)) for row in zip(*rows.values(), strict=True)]
    if not _is_column(rows):
        raise InputError(
            f"expected rows, found a {type(rows).__name__}; pass a list of them, or one split, as in "
            'load_dataset(...)["test"].'
        )
    # A split formatted for pandas or Arrow gives each row as a table.
    return [row for item in rows for row in (listed_rows(item) if hasattr(item, "columns") else [item])]


def by_dialogue(questions: Iterable[Question]) -> list[list[Question]]:
    """Rows that must stay together, in order: each dialogue's turns, and each other question alone."""
    groups: dict[tuple[bool, str], list[Question]] = {}
    for question in questions:
        key = (question.dialogue_id is None, question.dialogue_id or question.id)
        groups.setdefault(key, []).append(question)
    return [sorted(turns, key=lambda turn: turn.turn or 0) for turns in groups.values()]


def digest(questions: Iterable[Question]) -> str:
    """Identify a set of rows by what is asked and what is right, whatever their order or videos on disk."""
    rows = sorted(
        json.dumps(
            [
                [q.id, q.kind, q.question, q.choices, q.answer, q.accepted_answers, q.dialogue_id, q.turn],
                [video.key for video in q.videos],
                [[edge.id, edge.type] for edge in q.depends_on],
                *([] if q.group_id is None else [q.group_id]),
            ]
        )
        for q in questions
    )
    return short_hash("\n".join(rows))


def fingerprint(question: Question) -> str:
    """What a response answered, as `<videos and options>.<wording>`, to notice a row that changed since."""
    shown = json.dumps([[video.key for video in question.videos], question.choices])
    return f"{short_hash(shown)}.{short_hash(question.question)}"


def short_hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]


def _is_column(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    if isinstance(value, VideoRef | Dependency | Evidence):
        return {part.name: _plain(getattr(value, part.name)) for part in fields(value)}
    return value


def _implied_kind(choices: tuple[str, ...], answer: str) -> Kind:
    if choices:
        return "choice"
    if answer.strip() in LETTERS:
        return "choice"  # and so refused for want of options, rather than graded as a text
    return "boolean" if answer.strip(" .").casefold() in ("yes", "no", "true", "false") else "open"


def _one_of(record: Record, name: str, allowed: tuple[str, ...]) -> str | None:
    value = fold(record.optional_text(name) or "")
    if value and value not in allowed:
        raise record.error(f'field "{name}" holds {quoted(value)}; use one of: {", ".join(allowed)}.')
    return value or None


def _dependency(edge: Record) -> Dependency:
    return Dependency(edge.id("id"), cast(EdgeType, _one_of(edge, "type", _EDGE_TYPES) or edge.text("type")))


def _videos(record: Record) -> tuple[VideoRef, ...]:
    names = ("videos", "video_paths", "video")
    given = record.get(*names)
    items = [given] if isinstance(given, str | Mapping) else record.items(*names)
    place = f'{record.place}, field "videos"'
    return tuple(_video(Record({"path": item} if isinstance(item, str) else item, place)) for item in items)


def _video(record: Record) -> VideoRef:
    start_s, end_s = (record.seconds(*names) if record.optional_text(*names) else None for names in _STRETCH)
    return VideoRef(record.text("path"), start_s=start_s, end_s=end_s)
