"""Telling result files apart by what they hold."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from multivideo_bench.benchmark import Benchmark
from multivideo_bench.errors import InputError, some
from multivideo_bench.files.jsonfile import looks_like_json, read_records
from multivideo_bench.files.tables import read_table
from multivideo_bench.records import Record, as_id
from multivideo_bench.results.batches import is_batch, read_batch
from multivideo_bench.results.columns import TABLE_HEADER, has_id, keyed_by_id, read_columns
from multivideo_bench.results.lmms import is_sample, read_samples
from multivideo_bench.results.ourfile import Header, is_header, read_entry, read_header
from multivideo_bench.schema import Question
from multivideo_bench.scoring.predictions import Entry

VERDICTS_SUFFIX = ".verdicts"

_CELL_LIMIT = 32_767
_UNREAD_SUFFIXES = (".xls", ".ods", ".pkl", ".pickle", ".gz", ".zip", ".numbers")


@dataclass(frozen=True)
class Section:
    """A file, or in files that were joined, the stretch below one header.

    `rotations` are the option rotations that the records' own ids carry.
    """

    place: str
    header: Header | None
    entries: Sequence[Entry]
    rotations: frozenset[int] = field(default_factory=frozenset)


def read_parts(path: Path, benchmark: Benchmark, questions: Sequence[Question]) -> Iterator[Section]:
    if path.suffix.lower() in _UNREAD_SUFFIXES:
        raise InputError(f"{path}: this kind of file is not read; unpack it, or save it as xlsx or JSON.")
    if path.suffix == VERDICTS_SUFFIX:
        raise InputError(f"{path}: holds verdicts, not responses; leave it out, or pass it as --verdicts.")
    if not looks_like_json(path):
        part = _part(str(path), None, read_table(path, TABLE_HEADER), benchmark, questions)
        yield replace(part, entries=list(map(_marked_if_cut, part.entries)))
        return
    stretches: list[tuple[str, Header | None, list[Record]]] = []
    for record in read_records(path):
        if is_header(record):
            stretches.append((record.place, read_header(record), []))
        elif stretches:
            stretches[-1][2].append(record)
        else:
            stretches.append((str(path), None, [record]))
    for place, header, records in stretches:
        yield _part(place, header, records, benchmark, questions)


def _part(
    place: str, header: Header | None, records: list[Record], benchmark: Benchmark, rows: Sequence[Question]
) -> Section:
    if not records:
        return Section(place, header, ())
    first = records[0]
    if benchmark.results and all(name in first for name in benchmark.results.fields):
        return Section(place, header, list(benchmark.results.read(records)))
    if is_batch(records):
        return Section(place, header, *read_batch(records, rows))
    if is_sample(first):
        return Section(place, header, list(read_samples(records, rows)))
    if header and "id" in first and "response" in first:
        return Section(place, header, list(map(read_entry, records)))
    known = {row.id for row in rows}
    if inner := _unwrapped(place, records, known):
        return _part(place, header, inner, benchmark, rows)
    if has_id(first):
        return Section(place, header, list(read_columns(records, known)))
    raise first.error(
        f"is no result file that is known for {benchmark.name}: it has no id, and none of its keys "
        f'({some(list(map(str, first.fields)))}) is one; write lines like {{"id": "0", "response": "B"}}.'
    )


def _unwrapped(place: str, records: Sequence[Record], known: Collection[str]) -> list[Record]:
    """The records inside an object: by id, in the layouts of pandas' `to_json`, or in one of its fields."""
    first, alone = records[0], len(records) == 1
    values = list(first.fields.values())
    if alone and "columns" in first and "data" in first:
        names = first.texts("columns")
        return [
            Record(dict(zip(names, row, strict=False)) if isinstance(row, list) else row, f"{place} row {at}")
            for at, row in enumerate(first.items("data"), 1)
        ]
    if has_id(first):
        if not alone or not all(isinstance(column, Mapping | list) for column in values):
            return []
        columns = [dict(enumerate(column)) if isinstance(column, list) else column for column in values]
        if any(column.keys() != columns[0].keys() for column in columns):
            raise first.error("its columns differ in length; give each one value per row.")
        return [
            Record(dict(zip(first.fields, [at[key] for at in columns], strict=True)), f'{place} row "{key}"')
            for key in columns[0]
        ]
    if any(as_id(key) in known for key in first.fields) or all(
        isinstance(value, Mapping) and has_id(Record(value, place)) for value in values
    ):
        return [inner for record in records for inner in keyed_by_id(record.fields, place)]
    lists = [name for name, value in first.fields.items() if isinstance(value, list) and value]
    if alone and len(lists) == 1:
        return first.records(lists[0])
    by_id = first.get("response", "responses", "prediction", "predictions")
    return keyed_by_id(by_id, place) if alone and isinstance(by_id, Mapping) else []


def _marked_if_cut(entry: Entry) -> Entry:
    """Excel counts a cell's length in UTF-16 units, and the libraries that write for it in characters."""
    text = entry.prediction.response or ""
    if _CELL_LIMIT not in (len(text), len(text.encode("utf-16-le", "replace")) // 2):
        return entry
    return replace(entry, prediction=replace(entry.prediction, finish_reason="cell_limit"))
