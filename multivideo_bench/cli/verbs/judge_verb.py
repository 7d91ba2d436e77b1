import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option

from multivideo_bench.asking.function_identity import judge_name
from multivideo_bench.asking.models import load_function
from multivideo_bench.asking.server import SERVER_WORKERS
from multivideo_bench.cli.grading_flags import Match, VerdictsFile
from multivideo_bench.cli.model_flags import Server
from multivideo_bench.cli.output import print_json, say
from multivideo_bench.cli.row_flags import AsJson, Rows, Workers
from multivideo_bench.cli.run_files import RunFiles, shards_in
from multivideo_bench.errors import InputError
from multivideo_bench.files.reading import read_text
from multivideo_bench.judging.cases import error_cases, grading_cases, takes_verdicts, with_verdicts
from multivideo_bench.judging.hearing import hearing
from multivideo_bench.judging.rubrics import RUBRIC, instructions
from multivideo_bench.judging.summaries import agreements, error_counts
from multivideo_bench.judging.verdicts import Setup, read_stored, verdict_files
from multivideo_bench.results.run_reader import read_run
from multivideo_bench.scoring.predictions import Run

# A verdict that was finished does not depend on them, so raising one must not discard it.
_TOKEN_LIMITS = ("max_tokens", "max_completion_tokens")


@dataclass(frozen=True, kw_only=True)
class Brief:
    """What the judge is asked to do."""

    rubric: Annotated[
        Path | None, Option(metavar="FILE", help="Your own text on when an open answer is right.")
    ] = None
    all_open: Annotated[
        bool, Option("--all-open", help="Send every open turn, even one that equals a reference.")
    ] = False
    read_choices: Annotated[
        bool, Option("--read-choices", help="Also read the choice responses that the rules could not.")
    ] = False
    error_types: Annotated[
        bool, Option("--error-types", help="Also sort wrong answers by type and failing step.")
    ] = False


def command(
    rows: Rows,
    given: RunFiles,
    server: Server,
    brief: Brief,
    agreement: Annotated[
        bool, Option("--agreement", help="Report how far the stored judges agree. Needs no --model.")
    ] = False,
    verdicts: VerdictsFile = None,
    responses_of: Annotated[
        str | None, Option(metavar="NAME", help="The model to take from a file with several.")
    ] = None,
    match: Match = "id",
    workers: Workers = None,
    as_json: AsJson = False,
) -> None:
    """Have a model, named by --model, grade what rules cannot. `score` then uses its verdicts.

    Example: multivideo-bench judge demo predictions.jsonl --model my_judge:reply
    """
    files = shards_in(given)
    run = read_run(files, rows.benchmark, rows.all, model=responses_of, match=match)
    stores = verdict_files(files, verdicts)
    with redirect_stdout(sys.stderr if as_json else sys.stdout):  # the user's code may print
        result = _judge(rows, run, stores, server, brief, workers) if server.model or not agreement else {}
    if agreement:
        result["agreement"] = agreements(read_stored(stores), run, rows.selected)
        if not result["agreement"] and not server.model:
            raise InputError(f"{stores[0]}: no two judges saw the same response; judge with another --model.")
    if as_json:
        print_json(result)
    else:
        say("\n".join(_lines(result)))
    if result.get("failed"):
        raise Exit(1)


def _judge(
    rows: Rows, run: Run, stores: list[Path], server: Server, brief: Brief, workers: int | None
) -> dict[str, Any]:
    benchmark, questions = rows.benchmark, rows.selected
    if brief.error_types and not benchmark.error_types:
        raise InputError(f"{benchmark.name} declares no error types; leave out --error-types.")
    if not (brief.error_types or brief.read_choices) and not takes_verdicts(questions):
        raise InputError("these rows have no open turn to judge; pass --read-choices or --error-types.")
    served = server.server({"temperature": 0})
    arguments = served.arguments if served else server.arguments()
    setup = Setup(
        judge=server.model_name if served else judge_name(load_function(server.model_name)),
        arguments={name: value for name, value in arguments.items() if name not in _TOKEN_LIMITS},
        instructions=instructions(read_text(brief.rubric).replace("\r\n", "\n") if brief.rubric else RUBRIC),
        all_open=brief.all_open,
        read_choices=brief.read_choices,
    )
    result: dict[str, Any] = {"judge": setup.signature, "verdicts": str(stores[0])}
    workers = workers or (SERVER_WORKERS if served else 1)
    with hearing(setup, served or server.function(), stores, workers) as session:
        session.ask(grading_cases(setup, run, benchmark, questions))
        if brief.error_types:
            judged = with_verdicts(run, setup, session.stored, benchmark, questions)
            session.ask(wrong := error_cases(judged, benchmark.error_types, questions))
            result["errors"] = error_counts(setup, session.stored, wrong, benchmark.error_types)
    return result | {"judged": session.judged, "reused": session.reused, "failed": session.failed}


def _lines(result: dict[str, Any]) -> Iterator[str]:
    if "judge" in result:
        yield (
            f"{result['judge']}: {result['judged']:,} new verdicts, {result['reused']:,} reused, "
            f"{len(result['failed']):,} failed. They are kept in {result['verdicts']}."
        )
    if errors := result.get("errors"):
        yield f"Of {errors['wrong']:,} wrong answers, {errors['sorted']:,} are sorted (model-labelled):"
        yield from (f"{count:8,}  {name}" for name, count in errors["by_type"].items())
        yield "By the first step that failed:"
        yield from (f"{count:8,}  {step}" for step, count in errors["by_step"].items())
    for pair in result.get("agreement", ()):
        kappa = "undefined" if pair["kappa"] is None else f"{pair['kappa']:.3f}"
        yield (
            f"{' and '.join(pair['judges'])} agree on {pair['share']:.2f}% of {pair['n']:,} "
            f"{pair['task']} responses; kappa {kappa}."
        )
