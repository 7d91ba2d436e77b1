"""What a verb works on: a benchmark, its folders, and the rows that are selected."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from os import PathLike
from typing import Any

from multivideo_bench.benchmark import Benchmark, benchmark_of, find
from multivideo_bench.dataset.loading import read_questions
from multivideo_bench.dataset.selection import Selection
from multivideo_bench.dataset.sources import Location
from multivideo_bench.errors import InputError, quoted
from multivideo_bench.files.paths import StrPath
from multivideo_bench.schema import Question, Row, as_questions


@dataclass(frozen=True)
class Scope:
    """`given` are rows that the user passed. Without them, the rows are read on first use."""

    location: Location
    selection: Selection = field(default_factory=Selection)
    given: Sequence[Question] | None = None

    @property
    def benchmark(self) -> Benchmark:
        return self.location.benchmark

    @cached_property
    def all(self) -> Sequence[Question]:
        return read_questions(self.location) if self.given is None else self.given

    @cached_property
    def selected(self) -> Sequence[Question]:
        if not self.all:
            raise InputError("there is no row to work on; check the selection.")
        return self.selection.apply(self.all)


AnyRows = Iterable[Row] | StrPath | Scope
"""Rows, or the name or script of a benchmark whose rows are to be read."""


SCOPE_OPTIONS = (
    *("benchmark", "data_dir", "video_dir", "split"),
    *("task", "ids", "sample", "limit", "shard", "sample_seed"),
)


def taken(options: dict[str, Any], names: Iterable[str] | type) -> dict[str, Any]:
    """Remove from a function's keyword arguments those with these names, or a dataclass's fields."""
    names = [option.name for option in fields(names)] if isinstance(names, type) else names
    return {name: options.pop(name) for name in names if name in options}


def scope_of(
    rows: AnyRows,
    benchmark: StrPath | None = None,
    data_dir: StrPath | None = None,
    video_dir: StrPath | None = None,
    split: str | None = None,
    **selecting: Any,
) -> Scope:
    """From a public function's `rows` and its keyword arguments. `selecting` is what `Selection.of` takes."""
    if isinstance(rows, Scope):
        return rows
    if benchmark is not None:
        find(benchmark)  # its script may declare the kinds of the rows
    questions = None if isinstance(rows, str | PathLike) else as_questions(rows)
    for name, count in Counter(question.id for question in questions or ()).most_common(1):
        if count > 1:
            raise InputError(
                f"{count} rows have the id {quoted(name)}, by which responses are joined; keep one."
            )
    found = find(rows) if isinstance(rows, str | PathLike) else benchmark_of(questions or (), benchmark)
    return Scope(Location(found, data_dir, video_dir, split), Selection.of(**selecting), questions)
