"""Writing our predictions file as responses arrive, and going on with one."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from multivideo_bench.errors import InputError, quoted
from multivideo_bench.files.journal import Journal, journal
from multivideo_bench.records import Record
from multivideo_bench.results.completions import Reply
from multivideo_bench.results.ourfile import FORMAT, Header, is_header, read_entry, read_header
from multivideo_bench.schema import Question, fingerprint


class Predictions:
    """`responses` and `errors` hold, by id, what the file says of the rows that are being run."""

    def __init__(self, lines: Journal, header: Header, questions: Sequence[Question]) -> None:
        self.path = lines.path
        self.responses: dict[str, str] = {}
        self.errors: dict[str, str] = {}
        self._lines = lines
        self._header: Header | None = None if lines.records else header
        if lines.records:
            check_same_run(lines.records[0], header)
            self._resume({question.id: question for question in questions})

    def answered(self, question: Question, reply: Reply) -> None:
        self._append(
            question,
            response=reply.text,
            finish_reason=reply.finish_reason,
            usage=reply.usage,
            unseen=reply.unseen or None,
        )
        self.responses[question.id] = reply.text
        self.errors.pop(question.id, None)

    def failed(self, question: Question, error: str, usage: Mapping[str, Any] | None = None) -> None:
        # Each further run would otherwise lengthen the file by all its lasting errors.
        if usage or self.errors.get(question.id) != error:
            self._append(question, response=None, error=error, usage=usage)
        self.errors[question.id] = error

    def _append(self, question: Question, response: str | None, **details: object) -> None:
        # The header waits for the first line, so that a mistyped model's name does not claim the file.
        if self._header:
            self._lines.append(header_line(replace(self._header, name=self._header.name or self.path.stem)))
            self._header = None
        known = {name: value for name, value in details.items() if value is not None}
        self._lines.append(
            {"id": question.id, "response": response, **known, "fingerprint": fingerprint(question)}
        )

    def _resume(self, questions: Mapping[str, Question]) -> None:
        for entry in map(read_entry, self._lines.records[1:]):
            said, question = entry.prediction, questions.get(entry.id)
            if question is None or entry.id in self.responses:
                continue
            if said.error or said.response is None:
                self.errors[entry.id] = said.error or "no response"
                continue
            if entry.fingerprint not in (None, fingerprint(question)):
                raise InputError(
                    f"{entry.place}: id {quoted(entry.id)} has changed since this response was given; "
                    "run into a new file, or delete the line to have it asked again."
                )
            self.responses[entry.id] = said.response
            self.errors.pop(entry.id, None)


@contextmanager
def predictions_file(path: Path, header: Header, questions: Sequence[Question]) -> Iterator[Predictions]:
    with journal(path, "run", "--out") as lines:
        yield Predictions(lines, header, questions)


def header_line(header: Header) -> dict[str, Any]:
    return {"run": {"format": FORMAT, **asdict(header)}}


def check_same_run(first: Record, wanted: Header) -> None:
    """`data` may differ, so that a selection can grow: each line's fingerprint guards its own row."""
    if not is_header(first):
        raise first.error("does not open a run's file, so nothing is added to it; choose another name.")
    found = read_header(first)
    if wanted.name is None:
        found = replace(found, name=None)
    if changes := differences(_identity(found), _identity(wanted)):
        raise first.error(f"belongs to another run ({changes}); go on with the same, or choose another file.")


def differences(found: Mapping[str, Any], wanted: Mapping[str, Any]) -> str:
    """In words, how two sets of values differ once they are JSON; "" if they do not."""
    found, wanted = (json.loads(json.dumps(values, default=str)) for values in (found, wanted))
    return "; ".join(
        f"{name} is {_worded(found.get(name))} there and {_worded(wanted.get(name))} now"
        for name in sorted(found | wanted)
        if found.get(name) != wanted.get(name)
    )


def _identity(header: Header) -> dict[str, Any]:
    arguments = {f"the argument {name}": value for name, value in header.arguments.items()}
    return {
        "benchmark": header.benchmark,
        "name": header.name,
        "model": header.model,
        **arguments,
        **header.settings,
    }


def _worded(value: object) -> str:
    return "unset" if value is None else quoted(value)
