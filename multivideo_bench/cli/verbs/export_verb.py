from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option

from multivideo_bench.cli.export_flags import Benchmarks, Contents, list_files
from multivideo_bench.cli.output import print_json, say
from multivideo_bench.cli.row_flags import AsJson


def command(
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty folder, or an earlier export.")],
    contents: Contents,
    benchmarks: Benchmarks = None,
    as_json: AsJson = False,
) -> None:
    """Write a dataset repository that `datasets` loads without this package.

    With no name, every benchmark that can be loaded becomes a config.

    Example: multivideo-bench export demo --out my-dataset --with-frames
    """
    from multivideo_bench.hub.export import export

    done = export(benchmarks or (), out, **contents.options())
    if as_json:
        print_json(asdict(done))
        return
    list_files(done.files, done.deleted)
    say(
        f"Exported to {done.out}: {', '.join(f'{name} ({rows:,} rows)' for name, rows in done.rows.items())}."
    )
