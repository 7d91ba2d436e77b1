import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from multivideo_bench.cli.grading import Grading
from multivideo_bench.cli.options import AsJson, Overwrite, Rows
from multivideo_bench.cli.output import print_json, print_table
from multivideo_bench.files.writing import refuse_existing, write_text
from multivideo_bench.reports.score import details, summarise
from multivideo_bench.reports.score_table import score_table


def command(
    rows: Rows,
    files: Annotated[list[Path], Argument(metavar="FILE...", help="The result files of one run.")],
    grading: Grading,
    details_file: Annotated[
        Path | None,
        Option("--details", metavar="FILE", help="Write each row's answer and verdict as JSON Lines."),
    ] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Score a model's responses.

    Example: multivideo-bench score demo predictions.jsonl
    """
    if details_file:
        refuse_existing(details_file, overwrite, inputs=files)
    graded = grading.grade(rows, files)
    report = summarise(graded)
    if details_file:
        write_text(details_file, "".join(json.dumps(row) + "\n" for row in details(graded)))
    if as_json:
        print_json(report.to_dict())
    else:
        print_table(score_table(report))
