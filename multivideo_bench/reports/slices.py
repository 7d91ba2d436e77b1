"""The ways in which rows are split into the cells of a breakdown."""

from collections.abc import Callable, Sequence

from multivideo_bench.benchmark import Benchmark
from multivideo_bench.schema import Question

Slices = dict[str, dict[str, list[int]]]

_COLUMNS: dict[str, Callable[[Question], str | int | None]] = {
    "task": lambda question: question.task,
    "group": lambda question: question.group,
    "subtask": lambda question: question.subtask and f"{question.task}/{question.subtask}",
    "difficulty": lambda question: question.difficulty,
}


def slices(benchmark: Benchmark, questions: Sequence[Question]) -> Slices:
    """For each breakdown that applies, each cell's row positions. Cells come in the paper's order."""
    papers = {
        name: rank for rank, name in enumerate([*benchmark.tasks, *dict.fromkeys(benchmark.tasks.values())])
    }
    result: Slices = {}
    for name, value_of in _COLUMNS.items():
        cells: dict[str | int, list[int]] = {}
        for position, question in enumerate(questions):
            if (value := value_of(question)) is not None:
                cells.setdefault(value, []).append(position)
        if cells:
            order = sorted(cells, key=lambda value: (papers.get(str(value), len(papers)), value))
            result[name] = {str(value): cells[value] for value in order}
    return result
