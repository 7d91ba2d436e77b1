"""Inputs for `build` and `check`, and their outputs read back."""

import json

from multivideo_bench.benchmark import find
from multivideo_bench.dataset.loading import read_questions
from multivideo_bench.dataset.sources import Location
from tests.support.cli import cli, write_jsonl


def rows_in(folder):
    return read_questions(Location(find("custom"), folder))


def sources_in(folder):
    lines = map(json.loads, (folder / "sources.jsonl").read_text().splitlines())
    return {line["path"]: line for line in lines}


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def right_text(row):
    return row.choices[row.letters.index(row.answer)] if row.choices else row.answer


def build(folder, lines, *flags, out="out"):
    """Run `build` on these input lines, into `folder / out`."""
    return cli(
        "build", "--videos", write_jsonl(folder / "videos.jsonl", lines), "--out", folder / out, *flags
    )


def question(name, **fields):
    row = {"question": f"What is in {name}?", "choices": ["cat", "dog", "hen", "owl"], "answer": "A"}
    return {"id": name, **row, "videos": ["a.mp4", "b.mp4"], **fields}


def check(folder, rows, *flags):
    """Run `check` on a custom set of these rows, into `folder / "out"`."""
    write_jsonl(folder / "set" / "questions.jsonl", rows)
    return cli("check", "custom", "--data-dir", folder / "set", "--out", folder / "out", "--json", *flags)


def stage(outcome, name):
    return next(stage for stage in outcome.json["stages"] if stage["name"] == name)


def dropped(outcome, name):
    return {note["id"]: note["reason"] for note in stage(outcome, name)["dropped"]}
