"""`requests`: from rows, and the output so far, to the next batch for a provider."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from multivideo_bench.asking.batch_files import write_batch
from multivideo_bench.asking.endpoint import Decoding
from multivideo_bench.asking.recording import differences
from multivideo_bench.asking.rollout import header_of
from multivideo_bench.asking.server import checked_arguments, with_defaults
from multivideo_bench.dataset.scope import AnyRows, Scope, taken
from multivideo_bench.errors import InputError
from multivideo_bench.files.paths import StrPath, as_paths
from multivideo_bench.prompts.messages import prompter_for
from multivideo_bench.prompts.prompter import Prompter
from multivideo_bench.prompts.providers import PROVIDERS, Provider
from multivideo_bench.prompts.settings import one_of
from multivideo_bench.results.run_reader import read_run
from multivideo_bench.scoring.predictions import Run


def requests(
    rows: AnyRows,
    out: StrPath,
    *,
    format: str = "openai",
    model: str | None = None,
    name: str | None = None,
    responses: StrPath | Sequence[StrPath] | None = None,
    descriptions: StrPath | Sequence[StrPath] | None = None,
    from_: str | None = None,
    max_images: int | None = None,
    max_file_mb: float | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Write a provider's batch files into the new folder `out`. Returns what `requests --json` prints.

    `responses` and `descriptions` are files of earlier output. The options are the decoding arguments and
    the input settings of `run`.
    """
    provider = _provider(format, model, max_images, max_file_mb)
    decoding = Decoding(**taken(options, Decoding))
    prompter, scope = prompter_for(rows, "openai", **options)
    arguments = checked_arguments(with_defaults(decoding.arguments, scope.benchmark.prompt.generation))
    if unsent := [field for field in decoding.arguments if field in provider.refused and field in arguments]:
        logging.getLogger(__name__).warning("%s takes no %s, which is left out.", format, " or ".join(unsent))
    arguments = {field: value for field, value in arguments.items() if field not in provider.refused}
    questions, header = scope.selected, header_of(prompter, scope.all, model, arguments, name)
    if prompter.settings.show != "descriptions":
        if descriptions:
            raise InputError("--descriptions goes with --show descriptions; give both or neither.")
    elif descriptions:
        titled = replace(scope.benchmark, name=prompter.descriptions_title)
        described = read_run(as_paths(descriptions), titled, prompter.describing(scope.all)[1], from_=from_)
        prompter = replace(prompter, descriptions=_responses(described))
    else:
        if responses:
            raise InputError("--show descriptions needs --descriptions, with the output that holds them.")
        title, (prompter, questions) = prompter.descriptions_title, prompter.describing(questions)
        header = replace(header_of(prompter, questions, model, arguments, name), benchmark=title)
    answered = _answered(as_paths(responses), prompter, scope, from_) if responses else {}
    batch = write_batch(prompter, questions, answered, provider, header, Path(out).expanduser())
    return {"folder": str(out), **asdict(batch)}


def _provider(format: str, model: str | None, max_images: int | None, max_file_mb: float | None) -> Provider:
    provider = PROVIDERS[one_of("format", format, tuple(PROVIDERS))]
    if provider.names_model and not model:
        raise InputError("each request in this format names its model; pass --model NAME.")
    return replace(
        provider,
        max_images=max_images or provider.max_images,
        max_file_bytes=int(max_file_mb * 10**6) if max_file_mb else provider.max_file_bytes,
    )


def _answered(paths: Sequence[Path], prompter: Prompter, scope: Scope, from_: str | None) -> dict[str, str]:
    """The responses in these files, which must have been given under the prompter's settings."""
    run = read_run(paths, scope.benchmark, scope.all, from_=from_)
    wanted = prompter.settings.recorded(scope.benchmark)
    if "frames" not in run.settings:  # without a manifest, only the ids tell anything
        wanted = {"rotate": wanted["rotate"]} if "rotate" in wanted else {}
    if changes := differences({**run.settings, "blind": None}, wanted):
        raise InputError(f"{paths[0]}: was made under other settings ({changes}); pass the same flags.")
    return _responses(run)


def _responses(run: Run) -> dict[str, str]:
    said = run.predictions.items()
    return {name: one.response for name, one in said if one.response is not None and not one.error}
