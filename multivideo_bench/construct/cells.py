"""The `objects`, `attributes` and `events` of one input line, as JSON or as people type them in a cell."""

import ast
import re
from contextlib import suppress
from typing import Any

from multivideo_bench.errors import quoted
from multivideo_bench.files.jsonfile import parse_json
from multivideo_bench.limits import MAX_BUILD_ENTRIES
from multivideo_bench.records import Record

_TIME = r"(\d+(?::\d+)*(?:\.\d+|,\d\d?)?)(?![,.:]?\d)(?: ?s\b)?"
_UNTIL = r" ?(?:-{1,2}>?|[–—]|to) ?"
_EVENT = re.compile(rf"{_TIME}{_UNTIL}{_TIME} ?[:=,–-]? ?(.+)")
_BETWEEN_EVENTS = re.compile(rf"[;|\n]|, (?=\d[\d:.]*s?{_UNTIL}\d)")
_BETWEEN_OBJECTS = re.compile(r"[;|\n；，]|(?<!\d),|,(?!\d)")
_BETWEEN_ATTRIBUTES = re.compile(r"[;|\n；]|,(?=[^,:=;|\n]{1,100}[:=])")
_NAMED = re.compile(r"(?P<name>[^:=：]+)[:=：](?P<value>.*)")
_COUNTED = (
    _NAMED,
    re.compile(r"(?P<value>\d+)(?: ?[x×])? (?P<name>.+)"),
    re.compile(r"(?P<name>.+) [x×(] ?(?P<value>\d+)\)?"),
    # "player 7" might be one player or seven.
    re.compile(r"(?!.* \d+$)(?P<name>.+)(?P<value>)"),
)
_EXAMPLES = {
    "objects": "cup: 2; plate: 1",
    "attributes": "weather: rain; light: dusk",
    "events": "0-4.5: opens the door; 4.5-9: sits down",
}


def named_values(record: Record, field: str) -> list[Record]:
    """The entries of `objects` or `attributes`, each with a `name` and perhaps a `value` or `count`."""
    given = _structure(record, field)
    if isinstance(given, str):
        given = _pieces(_BETWEEN_OBJECTS if field == "objects" else _BETWEEN_ATTRIBUTES, given)
    elif isinstance(given, dict):
        # A Parquet struct has every video's names, with nulls for those that this one lacks.
        given = [pair for pair in given.items() if pair[1] is not None]
    entries = []
    for item in _items(record, field, given):
        if isinstance(item, str):
            forms = _COUNTED if field == "objects" else (_NAMED,)
            found = next(filter(None, (form.fullmatch(item) for form in forms)), None)
            item = found.groupdict() if found else item
        entries.append(_entry(record, field, item, ("name", "value")))
    return entries


def timed_texts(record: Record) -> list[Record]:
    """The entries of `events`, each with a `start`, an `end` and a `text`."""
    given = _structure(record, "events")
    if isinstance(given, str):
        given = _pieces(_BETWEEN_EVENTS, given)
    entries = []
    for item in _items(record, "events", [given] if isinstance(given, dict) else given):
        if isinstance(item, str) and (found := _EVENT.fullmatch(item)):
            item = (found[1].replace(",", "."), found[2].replace(",", "."), found[3])
        entries.append(_entry(record, "events", item, ("start", "end", "text")))
    return entries


def _structure(record: Record, field: str) -> Any:
    given = record.get(field)
    if not isinstance(given, str) or not given.lstrip().startswith(("{", "[")):
        return [] if given is None else given
    if "'" in given[:5] and len(given) < 2**20:  # pandas writes Python's notation into a CSV
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            return ast.literal_eval(given.strip())
    return parse_json(given, f'{record.place}, field "{field}",')


def _pieces(between: re.Pattern[str], text: str) -> list[str]:
    pieces = (" ".join(piece.split()) for piece in between.split(text))
    return [piece for piece in pieces if piece.casefold() not in ("", "-", "n/a", "na", "none", "null")]


def _items(record: Record, field: str, given: object) -> list[Any]:
    items = Record({field: given}, record.place).items(field)
    if len(items) > MAX_BUILD_ENTRIES:
        raise record.error(
            f'field "{field}" has more than the limit of {MAX_BUILD_ENTRIES:,} entries; split the video.'
        )
    return items


def _entry(record: Record, field: str, item: object, names: tuple[str, ...]) -> Record:
    if isinstance(item, list | tuple) and len(item) == len(names):
        item = dict(zip(names, item, strict=True))
    if not isinstance(item, dict):
        raise record.error(f'field "{field}" holds {quoted(item)}; write it like "{_EXAMPLES[field]}".')
    label = item.get("name") or item.get("text")
    return Record(item, f'{record.place}, field "{field}"' + (f", {quoted(label)}" if label else ""))
