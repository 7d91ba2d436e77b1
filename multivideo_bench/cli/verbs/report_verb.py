from pathlib import Path
from typing import Annotated

from typer import Option

from multivideo_bench.cli.grading_flags import Grading
from multivideo_bench.cli.output import print_json, say
from multivideo_bench.cli.row_flags import AsJson, CacheDir, Overwrite, Rows
from multivideo_bench.cli.run_files import RunArguments, files_in
from multivideo_bench.cli.runs import graded_runs
from multivideo_bench.files.writing import refuse_existing, write_text
from multivideo_bench.reports.gaps import warn_of_gaps


def command(
    rows: Rows,
    runs: RunArguments,
    grading: Grading,
    out: Annotated[Path, Option(metavar="FILE", help="The page to write.")] = Path("report.html"),
    cache_dir: CacheDir = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Write one HTML page with the scores, charts and responses of one or more runs. It works offline.

    Example: multivideo-bench report demo predictions.jsonl --out report.html
    """
    from multivideo_bench.reports.page.render import render_page

    refuse_existing(out, overwrite, grading.inputs(rows, files_in(runs)))
    graded = graded_runs(rows, grading, runs)
    warn_of_gaps(graded)
    write_text(out, render_page(graded, rows.selected, rows.location, cache_dir))
    if as_json:
        print_json({"out": str(out), "runs": [run.run.name for run in graded]})
    else:
        say(f"Wrote {out} ({out.stat().st_size / 1e6:.1f} MB). Open it in a browser.")
