"""From result files of any known format to one run."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from multivideo_bench.benchmark import Benchmark
from multivideo_bench.errors import InputError, quoted
from multivideo_bench.files.jsonfile import read_records
from multivideo_bench.records import Record
from multivideo_bench.runs.ourfile import Header, is_header, read_entry, read_header
from multivideo_bench.schema import Question, by_dialogue
from multivideo_bench.scoring.predictions import Entry, Prediction, Run


def read_run(
    paths: Sequence[Path],
    benchmark: Benchmark,
    questions: Sequence[Question],
    *,
    model: str | None = None,
    match: str = "id",
    judge: str | None = None,
) -> Run:
    """Read files as one run. `questions` are all the rows that they may answer."""
    header = Header()
    entries: list[Entry] = []
    for path in paths:
        records = read_records(path)
        if not records:
            raise InputError(f"{path}: holds no prediction; check that it is the right file.")
        if is_header(records[0]):
            header = read_header(records.pop(0))
        elif benchmark.results and all(name in records[0] for name in benchmark.results.fields):
            entries += benchmark.results.read(records)
            continue
        entries += map(read_entry, records)
    return Run(
        _joined(entries, questions),
        name=header.name or paths[0].stem,
        model=header.model or model,
        settings=header.settings,
        judge=next((entry.judge for entry in entries if entry.judge), None),
    )


def run_from_mapping(responses: Mapping[object, object], questions: Sequence[Question]) -> Run:
    records = [Record({"id": key, "response": value}, "predictions") for key, value in responses.items()]
    return Run(_joined(list(map(read_entry, records)), questions))


def _joined(entries: Sequence[Entry], questions: Sequence[Question]) -> dict[str, Prediction]:
    known = {question.id for question in questions}
    dialogues = {turns[0].dialogue_id: turns for turns in by_dialogue(questions)}
    kept: dict[str, Entry] = {}
    for entry in entries:
        if entry.id not in known and entry.prediction.error and entry.id in dialogues:
            kept |= {turn.id: entry for turn in dialogues[entry.id]}
            continue
        if entry.id not in known:
            raise InputError(f"{entry.place}: id {quoted(entry.id)} is not in the benchmark.")
        if (first := kept.get(entry.id)) and not first.prediction.error:
            raise InputError(f"{entry.place}: id {quoted(entry.id)} appears again (first at {first.place}).")
        kept[entry.id] = entry
    return {key: entry.prediction for key, entry in kept.items()}


def models_in(paths: Sequence[Path], benchmark: Benchmark, questions: Sequence[Question]) -> list[str]:
    """The models that the files name, in order. With several, read each by `read_run(..., model=name)`."""
    entries: list[Entry] = []
    for records in filter(None, map(read_records, paths)):
        if benchmark.results and all(name in records[0] for name in benchmark.results.fields):
            entries += benchmark.results.read(records)
    return list(dict.fromkeys(entry.model for entry in entries if entry.model))
