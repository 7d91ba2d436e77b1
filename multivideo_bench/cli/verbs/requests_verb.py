from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from multivideo_bench.asking.server import checked_arguments, with_defaults
from multivideo_bench.cli.input_flags import Inputs, RunName
from multivideo_bench.cli.model_flags import Generation
from multivideo_bench.cli.output import print_json, say
from multivideo_bench.cli.row_flags import AsJson, Rows
from multivideo_bench.errors import InputError, quoted
from multivideo_bench.prompts.settings import one_of

if TYPE_CHECKING:
    from multivideo_bench.asking.batch_files import Batch
    from multivideo_bench.prompts.providers import Provider


def command(
    rows: Rows,
    out: Annotated[Path, Option(metavar="DIR", help="A new folder for the batch files and their manifest.")],
    generation: Generation,
    inputs: Inputs,
    format: Annotated[
        str, Option(metavar="openai|anthropic|gemini", help="The provider. vLLM takes OpenAI's files.")
    ] = "openai",
    model: Annotated[str | None, Option(metavar="NAME", help="The provider's name for the model.")] = None,
    run_name: RunName = None,
    responses: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Output so far, to request failed rows and next turns. Repeat it."),
    ] = None,
    descriptions: Annotated[
        list[Path] | None,
        Option(
            metavar="FILE", help="The videos' descriptions. Without it, --show descriptions requests them."
        ),
    ] = None,
    max_images: Annotated[
        int | None, Option(min=1, metavar="N", help="Images in a request. Default: the provider's limit.")
    ] = None,
    max_file_mb: Annotated[
        float | None,
        Option(min=0.001, max=1e6, metavar="MB", help="A file's size. Default: the provider's limit."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write requests for a provider's batch API, or for `vllm run-batch`.

    Example: multivideo-bench requests demo --format openai --model my-model --out batch
    """
    from multivideo_bench.asking.batch_files import responses_so_far, with_descriptions, write_batch
    from multivideo_bench.asking.rollout import header_of

    provider = _provider(format, model, max_images, max_file_mb)
    arguments = checked_arguments(with_defaults(generation.arguments(), rows.benchmark.prompt.generation))
    prompter, questions, among = inputs.prompter(rows, "openai"), rows.selected, rows.all
    header = header_of(prompter, among, model, arguments, run_name)
    if prompter.settings.show != "descriptions":
        if descriptions:
            raise InputError("--descriptions goes with --show descriptions; give both or neither.")
    elif descriptions:
        prompter = with_descriptions(descriptions, prompter, among)
    else:
        if responses:
            raise InputError("--show descriptions needs --descriptions, with the output that holds them.")
        title, (prompter, questions) = prompter.descriptions_title, prompter.describing(questions)
        header = replace(header_of(prompter, questions, model, arguments, run_name), benchmark=title)
    answered = responses_so_far(responses or [], prompter, among)
    batch = write_batch(prompter, questions, answered, provider, header, out.expanduser())
    if as_json:
        print_json({"folder": str(out), **asdict(batch)})
    else:
        _tell(batch, out, describing=header.benchmark != rows.benchmark.name)
    if batch.skipped:
        raise Exit(1)


def _provider(
    format: str, model: str | None, max_images: int | None, max_file_mb: float | None
) -> "Provider":
    from multivideo_bench.prompts.providers import PROVIDERS

    provider = PROVIDERS[one_of("format", format, tuple(PROVIDERS))]
    if provider.names_model and not model:
        raise InputError("each request in this format names its model; pass --model NAME.")
    return replace(
        provider,
        max_images=max_images or provider.max_images,
        max_file_bytes=int(max_file_mb * 10**6) if max_file_mb else provider.max_file_bytes,
    )


def _tell(batch: "Batch", out: Path, describing: bool) -> None:
    from multivideo_bench.asking.batch_files import MANIFEST

    if not batch.files:
        say("No row is left to request.")
    else:
        say(f"{out}: {batch.requests:,} requests in {len(batch.files):,} file(s)")
        if describing:
            say("They ask for the videos' descriptions. Repeat this command with --descriptions OUTPUT.")
        else:
            say(f"Pass {out / MANIFEST} to `score` with the output, so that the signature has the settings.")
    if batch.waiting:
        say(f"{batch.waiting:,} later turns wait for these. Repeat this command with --responses OUTPUT.")
    if batch.skipped:
        row, error = next(iter(batch.skipped.items()))
        say(f"{len(batch.skipped):,} rows have no request. The first, {quoted(row)}: {error}")
