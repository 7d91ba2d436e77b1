"""From result files of any known format to one run."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from multivideo_bench.benchmark import Benchmark
from multivideo_bench.errors import InputError, quoted, some, unknown
from multivideo_bench.records import fold
from multivideo_bench.results.columns import keyed_by_id, read_columns
from multivideo_bench.results.joining import Joined, join
from multivideo_bench.results.ourfile import Header
from multivideo_bench.results.recognising import Section, read_parts
from multivideo_bench.schema import Question
from multivideo_bench.scoring.predictions import Run, as_response


def read_run(
    paths: Sequence[Path],
    benchmark: Benchmark,
    questions: Sequence[Question],
    *,
    model: str | None = None,
    match: str = "id",
    parts: Sequence[Section] = (),
) -> Run:
    """Read files as one run. `questions` are all the rows that they may answer.

    Give `parts` if `parts_in` has read the files already: a pipe cannot be read twice.
    """
    parts, model = _of_one_model(parts or parts_in(paths, benchmark, questions), model)
    header, notes = _agreed_header(parts)
    joined = join([part.entries for part in parts], questions, match)
    run = _run(joined, questions)
    return replace(
        run,
        name=header.name or paths[0].stem,
        model=model or header.model,
        settings=_with_rotation(header, parts),
        arguments=header.arguments,
        notes=(*notes, *run.notes),
    )


def run_from_mapping(responses: Mapping[object, object], questions: Sequence[Question]) -> Run:
    texts = {
        key: value if isinstance(value, Mapping) else as_response(value) for key, value in responses.items()
    }
    entries = read_columns(keyed_by_id(texts, "predictions"), {question.id for question in questions})
    return _run(join([list(entries)], questions), questions)


def _run(joined: Joined, questions: Sequence[Question]) -> Run:
    """Verdicts that came with the responses are signed by their judge's name, or else as the file's."""
    judged = {question.id for question in questions if question.kind != "choice"}
    judges = {
        entry.judge or "file"
        for entry in joined.entries.values()
        if entry.judge or (entry.prediction.correct is not None and entry.id in judged)
    }
    predictions = {name: entry.prediction for name, entry in joined.entries.items()}
    return Run(predictions, judge="+".join(sorted(judges)) or None, notes=tuple(joined.notes))


def parts_in(paths: Sequence[Path], benchmark: Benchmark, questions: Sequence[Question]) -> list[Section]:
    parts = [part for path in paths for part in read_parts(path, benchmark, questions)]
    if not any(part.entries for part in parts):
        raise InputError(
            f"{some(list(map(str, paths))) or 'the list of files'}: holds no prediction; "
            "check that it is the right file."
        )
    nameless = benchmark.script is None and benchmark.name == "custom"
    for part in parts:
        stated = part.header and part.header.benchmark
        if stated and not nameless and fold(stated) != fold(benchmark.name):
            raise InputError(
                f"{part.place}: this run was made on {quoted(stated)}, not on {quoted(benchmark.name)}; "
                "name that benchmark instead."
            )
    return parts


def models_in(parts: Sequence[Section]) -> list[str]:
    """The models that the files name, in order. With several, read each by `read_run(..., model=name)`."""
    named = (entry.model or _header_model(part) for part in parts for entry in part.entries)
    return list(dict.fromkeys(filter(None, named)))


def _header_model(part: Section) -> str | None:
    return part.header.model if part.header else None


def _of_one_model(parts: Sequence[Section], wanted: str | None) -> tuple[Sequence[Section], str | None]:
    """Records that name no model, such as a provider's errors, stay with whichever is taken."""
    models = models_in(parts)
    if wanted and models and wanted not in (*models, *map(_header_model, parts)):
        raise unknown("model", wanted, models)
    if len(models) < 2:
        return parts, models[0] if models else wanted
    if wanted not in models:
        raise InputError(
            f"{some(dict.fromkeys(part.place for part in parts))}: holds the responses of {len(models)} "
            f"models ({some(models, 20)}); choose one with --model (--responses-of for `judge`)."
        )
    chosen = [
        replace(part, entries=own)
        for part in parts
        if (own := [e for e in part.entries if (e.model or _header_model(part)) in (wanted, None)])
        or (not part.entries and _header_model(part) in (wanted, None))
    ]
    return chosen, wanted


def _agreed_header(parts: Sequence[Section]) -> tuple[Header, list[str]]:
    headers = [(part.place, part.header) for part in parts if part.header]
    if not headers:
        return Header(), []
    (first_place, first), notes = headers[0], []
    for place, header in headers[1:]:
        differences = _differences(_identity(header), _identity(first))
        if header.model and first.model and header.model != first.model:
            differences += _differences({"model": header.model}, {"model": first.model})
        if differences:
            raise InputError(
                f"{place}: is another run than {first_place}, for its settings differ: {some(differences)}; "
                "score them apart, or use `compare`."
            )
        if differences := _differences(header.arguments, first.arguments):
            notes.append(f"The model's arguments differ between the files: {some(differences)}.")
    bare = [part.place for part in parts if part.entries and not part.header and not part.rotations]
    if bare and first.settings and any(part.entries and part.header for part in parts):
        notes.append(f"No settings are recorded in {some(bare)}; those of {first_place} are assumed.")
    return first, list(dict.fromkeys(notes))


def _identity(header: Header) -> dict[str, Any]:
    return {**header.settings, "rotate": header.rotation}


def _differences(own: Mapping[str, Any], other: Mapping[str, Any]) -> list[str]:
    return [
        f"{name} is {quoted(own.get(name))} against {quoted(other.get(name))}"
        for name in {**own, **other}
        if own.get(name) != other.get(name)
    ]


def _with_rotation(header: Header, parts: Sequence[Section]) -> Mapping[str, Any]:
    """A provider's output keeps no settings, but its ids say how the options were rotated."""
    rotations = {rotation for part in parts for rotation in part.rotations}
    if any(part.header for part in parts):
        rotations.add(header.rotation)
    elif any(part.entries and not part.rotations for part in parts):
        rotations.add(0)
    if len(rotations) > 1:
        raise InputError(
            f"{some([part.place for part in parts])}: the options were rotated by different numbers of "
            f"letters ({some(list(map(str, sorted(rotations))))}); score each rotation on its own."
        )
    return {**header.settings, "rotate": max(rotations)} if any(rotations) else header.settings
