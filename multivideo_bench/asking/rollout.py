"""From rows and a model to a predictions file."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from multivideo_bench.asking.calling import Model
from multivideo_bench.asking.dialogue import unfinished, whole_dialogues
from multivideo_bench.asking.endpoint import Endpoint
from multivideo_bench.asking.lanes import ask_all
from multivideo_bench.asking.recording import Predictions, predictions_file
from multivideo_bench.asking.server import RETRIES, TIMEOUT_S
from multivideo_bench.dataset.scope import AnyRows
from multivideo_bench.errors import InputError, quoted
from multivideo_bench.files.paths import StrPath
from multivideo_bench.progress import progress
from multivideo_bench.prompts.messages import chat_format, prompter_for
from multivideo_bench.prompts.prompter import Prompter
from multivideo_bench.results.ourfile import Header
from multivideo_bench.schema import Question, digest

_logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class RunSummary:
    """Of `n` rows, `answered` have a response, `resumed` of them from before. `errors` are by id.

    It stands for its file wherever a path is taken, as in `score(run(...), rows)`.
    """

    path: Path
    n: int
    answered: int
    resumed: int
    errors: dict[str, str]

    def __fspath__(self) -> str:
        return str(self.path)


def run(
    rows: AnyRows,
    model: Callable[..., Any] | str | None,
    path: StrPath,
    *,
    name: str | None = None,
    format: str = "openai",
    batch_size: int | None = None,
    workers: int | None = None,
    base_url: str | None = None,
    temperature: float | None = None,
    max_tokens: int | None = None,
    extra: Mapping[str, Any] | None = None,
    timeout: float = TIMEOUT_S,
    retries: int = RETRIES,
    descriptions: StrPath | None = None,
    allow_blind: bool = False,
    **options: Any,
) -> RunSummary:
    """Ask `model` every row, and append each response to the file at `path`. Call it again to go on.

    `model(messages)` returns text; with `batch_size` it takes and returns lists. With `base_url` (and
    `timeout`, `retries`), `model` names a server's model. `temperature`, `max_tokens` and `extra` go to
    either. `descriptions` is the file that keeps the videos' descriptions. `format` and the other options
    are those of `messages`. A model that seems to miss its frames stops the run, unless `allow_blind`.
    """
    format = chat_format(format)
    endpoint = Endpoint(
        model=model,
        base_url=base_url,
        temperature=temperature,
        max_tokens=max_tokens,
        extra=extra,
        timeout=timeout,
        retries=retries,
    )
    prompter, scope = prompter_for(rows, format, **options)
    path, questions, groups = Path(path).expanduser(), scope.selected, whole_dialogues(scope.selected)
    asked = endpoint.for_run(scope.benchmark.prompt.generation, format, workers, batch_size)
    asked = replace(asked, allow_blind=allow_blind)
    if descriptions is not None and prompter.settings.show != "descriptions":
        raise InputError(
            "a file of descriptions goes with the setting show=descriptions; give both or neither."
        )
    # All the benchmark's rows, so that each shard's header names the same data.
    header = header_of(prompter, scope.all, asked.name, asked.arguments, name)
    with predictions_file(path, header, questions) as file:
        resumed = len(file.responses)
        if not prompter.settings.oracle_history:
            _refuse_gaps(groups, file)
        if prompter.settings.show == "descriptions":
            left = [question for question in questions if question.id not in file.responses]
            kept = Path(descriptions or f"{path}.descriptions").expanduser()
            prompter = replace(prompter, descriptions=_described(prompter, left, asked, kept))
        _ask("Rows", prompter, groups, asked, file)
    return RunSummary(
        path=path, n=len(questions), answered=len(file.responses), resumed=resumed, errors=file.errors
    )


def header_of(
    prompter: Prompter,
    questions: Sequence[Question],
    model: str | None,
    arguments: Mapping[str, Any],
    name: str | None,
) -> Header:
    settings = prompter.settings.recorded(prompter.benchmark)
    return Header(
        benchmark=prompter.benchmark.name,
        data=digest(questions),
        name=name or None,
        model=model,
        arguments=arguments,
        settings=settings,
    )


def _described(prompter: Prompter, questions: Sequence[Question], model: Model, path: Path) -> dict[str, str]:
    """Descriptions are a run of their own, with one question for each video."""
    describer, asked = prompter.describing(questions)
    header = header_of(describer, asked, model.name, model.arguments, None)
    with predictions_file(path, replace(header, benchmark=prompter.descriptions_title), asked) as file:
        _ask("Descriptions", describer, [[question] for question in asked], model, file)
    return file.responses


def _ask(
    title: str, prompter: Prompter, groups: list[list[Question]], model: Model, file: Predictions
) -> None:
    total = sum(map(len, groups))
    with progress(title, total - len(file.responses), "row") as bar:
        ask_all(model, unfinished(prompter, groups, file.responses), file, bar.update)
    if file.errors:
        row, error = next(iter(file.errors.items()))
        _logger.warning(
            "%s: %s of %s rows failed, and the next run tries them again. The first, %s: %s",
            *(file.path, f"{len(file.errors):,}", f"{total:,}", quoted(row), error),
        )


def _refuse_gaps(groups: Iterable[list[Question]], file: Predictions) -> None:
    for turns in groups:
        for before, after in pairwise(turns):
            if after.id in file.responses and before.id not in file.responses:
                raise InputError(
                    f"{file.path}: answers {quoted(after.id)} but not the turn before it, on whose response "
                    "it was built; delete the lines of that dialogue's later turns too."
                )
