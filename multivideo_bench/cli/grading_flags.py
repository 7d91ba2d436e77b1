"""Flags of the verbs that read predictions and grade them."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated

from typer import Option

from multivideo_bench.dataset.scope import Scope
from multivideo_bench.reports.grading_options import Grading
from multivideo_bench.results.given import result_files
from multivideo_bench.results.recognising import READERS

From = Annotated[
    str | None,
    Option("--from", metavar="FORMAT", help=f"The files' format: {', '.join(READERS)}. Default: detected."),
]
Match = Annotated[
    str, Option(metavar="id|text", help="Join responses to rows by id, or by video, question and options.")
]
VerdictsFile = Annotated[
    Path | None, Option(metavar="FILE", help="The judges' verdicts. Default: beside the run's first file.")
]


@dataclass(frozen=True, kw_only=True)
class GradingFlags:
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
    from_: From = None

    def inputs(self, scope: Scope, paths: Sequence[Path]) -> list[Path]:
        return Grading(**asdict(self)).inputs(scope, result_files(paths))
