"""Reading our own predictions file: JSON Lines, optionally below a line that identifies the run."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from multivideo_bench.files.jsonfile import check_format
from multivideo_bench.records import Record
from multivideo_bench.scoring.predictions import Entry, Prediction

FORMAT = 1


@dataclass(frozen=True, kw_only=True)
class Header:
    """The first line's `run` object. `data` digests the rows that were run; `arguments` went to the model."""

    benchmark: str | None = None
    data: str | None = None
    name: str | None = None
    model: str | None = None
    arguments: Mapping[str, Any] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)


def is_header(record: Record) -> bool:
    return isinstance(record.get("run"), Mapping) and "id" not in record


def read_header(record: Record) -> Header:
    run = record.child("run")
    check_format(run, FORMAT)
    run.child("settings").integer("rotate")
    return Header(
        benchmark=run.optional_text("benchmark"),
        data=run.optional_text("data"),
        name=run.optional_text("name"),
        model=run.optional_text("model"),
        arguments=run.child("arguments").fields,
        settings=run.child("settings").fields,
    )


def read_entry(record: Record) -> Entry:
    if not any(name in record for name in ("response", "error", "correct")):
        raise record.error('field "response" is missing; write lines like {"id": "0", "response": "B"}.')
    prediction = Prediction(
        response=record.optional_text("response"),
        error=str(record.get("error")) if record.get("error") else None,
        correct=record.truth("correct"),
        finish_reason=record.optional_text("finish_reason"),
        usage=record.child("usage").fields or None,
    )
    return Entry(
        place=record.place,
        id=record.id("id"),
        prediction=prediction,
        model=record.optional_text("model"),
        fingerprint=record.optional_text("fingerprint"),
    )
