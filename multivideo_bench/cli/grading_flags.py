"""Flags of the verbs that read predictions and grade them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

from typer import Option

from multivideo_bench.cli.row_flags import Rows
from multivideo_bench.judging.judge import judged
from multivideo_bench.judging.verdicts import verdict_files
from multivideo_bench.reports.graded import GradedRun, grade_run
from multivideo_bench.results.recognising import Section
from multivideo_bench.results.run_reader import read_run

Match = Annotated[
    str, Option(metavar="id|text", help="Join responses to rows by id, or by video, question and options.")
]
VerdictsFile = Annotated[
    Path | None, Option(metavar="FILE", help="The judges' verdicts. Default: beside the run's first file.")
]


@dataclass(frozen=True, kw_only=True)
class Grading:
    rule: Annotated[
        str, Option(help="The rule behind the headline score: robust, official, or another in `list`.")
    ] = "robust"
    only_predicted: Annotated[
        bool, Option("--only-predicted", help="Score a partial run on the rows that it has.")
    ] = False
    exclude_flagged: Annotated[
        bool, Option("--exclude-flagged", help="Leave out flagged rows, and the dialogues that hold one.")
    ] = False
    model: Annotated[
        str | None, Option(metavar="NAME", help="The model to take from a file with several.")
    ] = None
    match: Match = "id"
    judge: Annotated[
        str | None,
        Option(metavar="NAME", help="Whose stored verdicts to use, if several judges gave some; or none."),
    ] = None
    verdicts: VerdictsFile = None

    def inputs(self, rows: Rows, files: Sequence[Path]) -> list[Path]:
        """Every file that grading reads, so that no output replaces one."""
        others = (rows.location.local_annotations(), rows.benchmark.script)
        return [
            *files,
            *verdict_files([path for path in files if path.name], self.verdicts),
            *filter(None, others),
        ]

    def grade(self, rows: Rows, files: Sequence[Path], parts: Sequence[Section] = ()) -> GradedRun:
        """Grade `files` as one run."""
        run = read_run(
            files,
            rows.benchmark,
            rows.all,
            model=self.model,
            match=self.match,
            parts=parts,
        )
        run = judged(run, self.judge, rows.benchmark, rows.all, files, self.verdicts)
        graded = grade_run(
            rows.benchmark,
            rows.selected,
            run,
            rule=self.rule,
            only_predicted=self.only_predicted,
            exclude_flagged=self.exclude_flagged,
        )
        if len(rows.selected) == len(rows.all):
            return graded
        note = f"Subset: {len(rows.selected):,} of the benchmark's {len(rows.all):,} rows are selected."
        return replace(graded, notes=(note, *graded.notes))
