"""From the RUN... arguments of `compare` and `report` to graded runs with distinct names."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from multivideo_bench.cli.grading_flags import Grading
from multivideo_bench.cli.row_flags import Rows
from multivideo_bench.cli.run_files import named_files
from multivideo_bench.reports.graded import GradedRun, Repeats
from multivideo_bench.results.run_reader import models_in, parts_in


@dataclass(frozen=True)
class _Given:
    """A run with the name that was typed for it, if any, and the names to fall back on, best first."""

    graded: GradedRun
    typed: str | None
    names: tuple[str, ...]


def graded_runs(rows: Rows, grading: Grading, arguments: Sequence[str]) -> list[GradedRun]:
    """One run per argument, or per model of a file with several. Each `run.name` is distinct."""
    given = list(_read(rows, grading, arguments))
    names = _distinct([item.names for item in given])
    return [_renamed(item.graded, name) for item, name in zip(given, names, strict=True)]


def repeated_runs(rows: Rows, grading: Grading, arguments: Sequence[str]) -> list[Repeats]:
    """Like `graded_runs`, with runs gathered that were given one name or differ only in their seed."""
    given = list(_read(rows, grading, arguments))
    typed: dict[str, list[int]] = {}
    for position, item in enumerate(given):
        if item.typed:
            typed.setdefault(item.typed, []).append(position)
    seeded = _by_seed(given)
    if not typed and len(seeded) == 1:
        # With nothing else to compare them with, the seeds are what is being compared.
        seeded = [[position] for position in seeded[0]]
    groups = sorted([*typed.values(), *seeded])
    own = _distinct([item.names for item in given])
    names = _distinct([_group_names([given[position] for position in group]) for group in groups])
    return [
        Repeats(name, [_renamed(given[position].graded, own[position]) for position in group])
        for name, group in zip(names, groups, strict=True)
    ]


def _by_seed(given: Sequence[_Given]) -> list[list[int]]:
    """The positions of the runs without a typed name, those together that differ in their seed alone."""
    groups: list[tuple[object, dict[str | None, int]]] = []
    for position, item in enumerate(given):
        if item.typed:
            continue
        seed = item.graded.settings().get("seed")
        identity = position if seed is None else _identity(item)
        for known, seeds in groups:
            if known == identity and seed not in seeds:
                seeds[seed] = position
                break
        else:
            groups.append((identity, {seed: position}))
    return [list(seeds.values()) for _, seeds in groups]


def _identity(item: _Given) -> object:
    """All that a header says but the seed. A name tells runs apart only where no model does."""
    run = item.graded.run
    # One function that is given two checkpoints is two models.
    arguments = {**run.arguments, "seed": None}
    model = run.model or re.sub(r"\d+", "", run.name or "")
    return model, arguments, run.judge, item.graded.settings() | {"seed": ""}


def _group_names(group: Sequence[_Given]) -> tuple[str, ...]:
    """Repeats go by their name without its number, where that is all in which the names differ."""
    stems = {re.sub(r"(?i)[-_. =]*(?:(?<![a-z])s|seed)?[-_=]?\d{1,20}$", "", item.names[0]) for item in group}
    shared = len(group) > 1 and len(stems) == 1 and not group[0].typed
    return (*filter(None, stems), *group[0].names) if shared else group[0].names


def _read(rows: Rows, grading: Grading, arguments: Sequence[str]) -> Iterator[_Given]:
    for argument in arguments:
        typed, files = named_files(argument)
        parts = parts_in(files, rows.benchmark, rows.all)
        models = [] if grading.model else models_in(parts)
        if len(models) > 1:
            for model in models:
                name = f"{typed}: {model}" if typed else model
                graded = replace(grading, model=model).grade(rows, files, parts)
                yield _Given(graded, typed and name, (name, f"{model} ({files[0].stem})"))
        else:
            graded = grading.grade(rows, files, parts)
            names = (graded.run.name or files[0].stem, files[0].stem, str(files[0]))
            yield _Given(graded, typed, (typed,) if typed else names)


def _distinct(choices: Sequence[Sequence[str]]) -> list[str]:
    """Each run's best name that no other run could have, else its first with a number."""
    claims = Counter(name for names in choices for name in set(names))
    taken = set(claims)
    result = []
    for names in choices:
        name = next((name for name in names if claims[name] == 1), None)
        if name is None:
            numbered = (f"{names[0]} #{number}" for number in range(1, len(taken) + 2))
            name = next(name for name in numbered if name not in taken)
        taken.add(name)
        result.append(name)
    return result


def _renamed(graded: GradedRun, name: str) -> GradedRun:
    return replace(graded, run=replace(graded.run, name=name))
