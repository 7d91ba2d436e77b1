import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option

from multivideo_bench.cli.input_flags import Inputs, RunName
from multivideo_bench.cli.model_flags import Server
from multivideo_bench.cli.output import print_json, say
from multivideo_bench.cli.row_flags import AsJson, Rows, Workers
from multivideo_bench.errors import InputError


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
    allow_blind: Annotated[
        bool, Option("--allow-blind", help="Go on although the server seems to ignore frames.")
    ] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only estimate the visual tokens.")] = False,
    as_json: AsJson = False,
) -> None:
    """Ask a model every row, and write its responses as they arrive.

    A function is called from one thread and a server from eight, unless --workers says otherwise.

    Example: multivideo-bench run demo --model my_model:answer --out predictions.jsonl
    """
    from multivideo_bench.asking.rollout import run
    from multivideo_bench.prompts.messages import estimate

    shown: dict[str, Any] = inputs.options() | {"format": format, "seed": rows.seed}
    if dry_run:
        _tell_estimate(estimate(rows.scope, **shown), as_json)
        return
    if out is None:
        raise InputError("name the predictions file: --out predictions.jsonl.")
    with redirect_stdout(sys.stderr if as_json else sys.stdout):  # the user's code may print
        done = run(
            rows.scope,
            path=out,
            name=run_name,
            batch_size=batch_size,
            workers=workers,
            descriptions=descriptions,
            allow_blind=allow_blind,
            **server.options(),
            **shown,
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


def _tell_estimate(result: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(result)
        return
    known = [tokens for tokens in result["visual_tokens"].values() if tokens is not None]
    total, unknown = result["total"], result["unknown"]
    if known:
        say(
            f"{len(known):,} rows take about {total:,} visual tokens (28x28 patches): "
            f"{total / len(known):,.0f} on average, {max(known):,} at most"
        )
    if unknown:
        say(f"{unknown:,} rows have no estimate, because a video is missing or cannot be read")
