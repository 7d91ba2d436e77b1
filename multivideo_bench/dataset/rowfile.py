"""Question sets stored in our own row schema, one JSON object per line."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from multivideo_bench.files.jsonfile import check_format, read_records
from multivideo_bench.files.writing import write_text
from multivideo_bench.schema import Question
from multivideo_bench.scoring.options import strip_letters

ROW_FILE = "questions.jsonl"
_FORMAT = 1


def read_rows(path: Path) -> Iterator[Question]:
    for record in read_records(path):
        check_format(record, _FORMAT)
        question = replace(Question.from_record(record, record.id("id")), question=record.text("question"))
        # Options typed as "A. red" would otherwise be lettered twice. Only a full, regular run counts.
        choices, irregular = strip_letters(question.choices)
        yield question if irregular else replace(question, choices=choices)


def write_rows(path: Path, questions: Iterable[Question]) -> None:
    """Write what `read_rows` reads back as the same questions. Empty fields are left out."""
    lines = []
    for question in questions:
        row = question.to_row() | {"benchmark": None, "videos": [{"path": at.path} for at in question.videos]}
        filled = {name: value for name, value in row.items() if value not in (None, [])}
        lines.append(json.dumps(filled | {"format": _FORMAT}, ensure_ascii=False) + "\n")
    write_text(path, "".join(lines))
