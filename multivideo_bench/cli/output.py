"""Printing results on stdout, as JSON or for people."""

import json
import re
import sys
from typing import Any

from multivideo_bench.reports.text_table import Table

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def plain(text: str) -> str:
    """Text from a file or a model, without the characters that would steer a terminal."""
    return _CONTROL.sub("\ufffd", text)


def say(text: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    # Flushed here, a closed pipe ends the command quietly; at exit, Python would complain of it.
    print(plain(text).encode(encoding, "replace").decode(encoding), flush=True)


def print_json(value: Any) -> None:
    say(json.dumps(value, indent=2, allow_nan=False))


def print_table(table: Table) -> None:
    import rich.box
    import rich.console
    import rich.table

    grid = rich.table.Table(box=rich.box.HORIZONTALS, pad_edge=False)
    rows = [row for section in table.sections for row in section]
    for column, name in enumerate(table.header):
        numeric = column and all(not row[column][:1].isalpha() or row[column] == "n/a" for row in rows)
        grid.add_column(plain(name), justify="right" if numeric else "left", overflow="fold")
    for section in filter(None, table.sections):
        for row in section:
            grid.add_row(*map(plain, row))
        grid.add_section()
    # In a file or a pipe no line is folded.
    width = None if sys.stdout.isatty() else 1000
    console = rich.console.Console(markup=False, emoji=False, highlight=False, color_system=None, width=width)
    with console.capture() as drawn:
        console.print(grid)
    say(table.title)
    say(drawn.get().removesuffix("\n"))
    for line in table.footer:
        say(line)
