"""The scores that a benchmark's authors published."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from multivideo_bench.benchmark import Benchmark
from multivideo_bench.errors import quoted
from multivideo_bench.files.paths import bundled
from multivideo_bench.files.tables import read_table
from multivideo_bench.records import Record, fold
from multivideo_bench.scoring.metrics import METRICS, declared

_BLANKS = ("", "-", "–", "—", "n/a")


@dataclass(frozen=True, slots=True, kw_only=True)
class Published:
    """One line of the authors' table, in percent, over `n` rows.

    `by` maps a breakdown (`task`, `group`) and a cell's label to its accuracy. `frames`, `judge`,
    `split` and `n` are None where they are not stated.
    """

    model: str
    kind: Literal["human", "model"]
    metrics: Mapping[str, float]
    by: Mapping[str, Mapping[str, float]]
    n: int | None
    frames: int | None
    judge: str | None
    note: str | None
    split: str | None = None


def published(benchmark: Benchmark, split: str | None = None) -> list[Published]:
    """From `cards/published/NAME.csv`, or from `NAME.csv` beside a user's script. Empty without that file.

    With `split`, only the lines on it. A line that names none is on the default split.
    """
    if benchmark.script is None:
        return []
    ours = benchmark.script.parent == bundled("builders")
    path = (bundled("cards") / "published" if ours else benchmark.script.parent) / f"{benchmark.name}.csv"
    names = list(dict.fromkeys([*(metric.name for metric in declared(benchmark.metrics or ())), *METRICS]))
    lines = (_line(row, names) for row in (read_table(path, [["model"], names]) if path.is_file() else []))
    default = benchmark.source.split
    return [line for line in lines if (line.metrics or line.by) and split in (None, line.split or default)]


def _line(row: Record, metrics: Sequence[str]) -> Published:
    cells = {name: cell.strip() for name, cell in row.fields.items()}
    record = Record({name: cell for name, cell in cells.items() if cell.casefold() not in _BLANKS}, row.place)
    kind = fold(record.get("kind") or "model")
    if kind not in ("human", "model"):
        raise record.error(f'field "kind" holds {quoted(kind)}; use human or model.')
    by: dict[str, dict[str, float]] = {}
    for column in record.fields:
        breakdown, _, label = column.partition(":")
        if label:
            by.setdefault(fold(breakdown), {})[label.strip()] = _percent(record, column)
    return Published(
        model=record.text("model"),
        kind="human" if kind == "human" else "model",
        metrics={name: _percent(record, name) for name in metrics if name in record},
        by=by,
        n=record.integer("n"),
        frames=record.integer("frames"),
        judge=record.optional_text("judge"),
        note=record.optional_text("note"),
        split=record.optional_text("split"),
    )


def _percent(record: Record, name: str) -> float:
    text = record.text(name)
    try:
        # No score reaches a thousand, so a comma can only be the decimal mark.
        if 0 <= (value := float(text.removesuffix("%").replace(",", "."))) <= 100:
            return value
    except ValueError:
        pass
    raise record.error(f'field "{name}" holds {quoted(text)}; give a percentage from 0 to 100, or nothing.')
