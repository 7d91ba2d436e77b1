import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from multivideo_bench.cli.input_flags import Inputs, RunName
from multivideo_bench.cli.model_flags import Server
from multivideo_bench.cli.output import print_json, say
from multivideo_bench.cli.row_flags import AsJson, Rows, Workers
from multivideo_bench.errors import InputError

if TYPE_CHECKING:
    from multivideo_bench.prompts.prompter import Prompter


def command(
    rows: Rows,
    server: Server,
    inputs: Inputs,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="The predictions file. If it exists, the run goes on.")
    ] = None,
    run_name: RunName = None,
    format: Annotated[
        str, Option(metavar="openai|transformers", help="The messages that a function gets.")
    ] = "openai",
    batch_size: Annotated[
        int | None, Option(min=1, metavar="N", help="Call the function with a list of up to N chats.")
    ] = None,
    workers: Workers = None,
    descriptions: Annotated[
        Path | None, Option(metavar="FILE", help="Where to keep descriptions. Default: OUT.descriptions.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only estimate the visual tokens.")] = False,
    as_json: AsJson = False,
) -> None:
    """Ask a model every row, and write its responses as they arrive.

    A function is called from one thread and a server from eight, unless --workers says otherwise.

    Example: multivideo-bench run demo --model my_model:answer --out predictions.jsonl
    """
    from multivideo_bench.asking.rollout import as_model, roll_out
    from multivideo_bench.prompts.messages import chat_format

    format = chat_format(format)
    prompter, questions = inputs.prompter(rows, format), rows.selected
    if dry_run:
        _estimate(prompter, rows, as_json)
        return
    if out is None:
        raise InputError("name the predictions file: --out predictions.jsonl.")
    with redirect_stdout(sys.stderr if as_json else sys.stdout):  # the user's code may print
        given = server.server(rows.benchmark.prompt.generation) or server.model_name
        model = as_model(given, format, server.arguments(), workers, batch_size)
        done = roll_out(
            prompter, questions, model, out, name=run_name, descriptions=descriptions, among=rows.all
        )
    if as_json:
        print_json(asdict(done) | {"path": str(done.path)})
    else:
        say(
            f"{done.path}: {done.answered:,} of {done.n:,} rows are answered "
            f"({done.resumed:,} before this run), {len(done.errors):,} failed"
        )
    if done.errors:
        raise Exit(1)


def _estimate(prompter: "Prompter", rows: Rows, as_json: bool) -> None:
    from multivideo_bench.prompts.messages import estimates

    by_id = dict(zip((row.id for row in rows.selected), estimates(prompter, rows.selected), strict=True))
    known = [tokens for tokens in by_id.values() if tokens is not None]
    total, unknown = sum(known), len(by_id) - len(known)
    if as_json:
        settings = prompter.settings.recorded(rows.benchmark)
        print_json({"settings": settings, "total": total, "unknown": unknown, "visual_tokens": by_id})
        return
    if known:
        say(
            f"{len(known):,} rows take about {total:,} visual tokens (28x28 patches): "
            f"{total / len(known):,.0f} on average, {max(known):,} at most"
        )
    if unknown:
        say(f"{unknown:,} rows have no estimate, because a video is missing or cannot be read")
