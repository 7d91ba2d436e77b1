from dataclasses import dataclass
from itertools import count
from pathlib import Path

import pytest

from tests.support.asking import lines
from tests.support.cli import Outcome, cli
from tests.support.colours import colour_set


@dataclass(frozen=True)
class Run:
    outcome: Outcome
    folder: Path
    path: Path

    @property
    def rows(self):
        assert self.outcome.code == 0, self.outcome.err
        return {row["id"]: row for row in lines(self.path)[1:]}

    @property
    def responses(self):
        kept = lines(self.path)[1:] if self.path.exists() else []
        return [row["response"] for row in kept if row.get("response") is not None]

    def tokens(self, id):
        return self.rows[id]["usage"]["prompt_tokens"]

    def score(self):
        ids = ",".join(self.rows)
        return cli("score", "custom", self.path, "--data-dir", self.folder, "--ids", ids, "--json").json


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    return colour_set(tmp_path_factory.mktemp("colours"))


@pytest.fixture
def run(folder, tmp_path):
    """`multivideo-bench run` on a server, into a new file. A keyword is a flag."""
    paths = (tmp_path / f"{number}.jsonl" for number in count())

    def run(server, ids, **settings):
        given = {"base_url": server.url, "model": server.model, "data_dir": folder, "out": next(paths)}
        given |= {"ids": ids, "temperature": 0, "max_tokens": 12, "retries": 0} | settings
        flags = [
            f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
            for name, value in given.items()
        ]
        return Run(cli("run", "custom", *flags), folder, given["out"])

    return run
