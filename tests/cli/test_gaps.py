import pytest

from tests.support.cli import cli, write_jsonl
from tests.support.graded import custom, row


@pytest.fixture
def rows(tmp_path):
    return custom(tmp_path, [row(number) for number in range(4)])


def said(path, *numbers, **fields):
    return write_jsonl(path, [{"id": n, **(fields or {"response": "A"})} for n in numbers])


@pytest.mark.parametrize("verb", ["score", "compare", "report"])
def test_every_verb_warns_of_missing_rows_and_failed_calls(rows, tmp_path, verb):
    whole = said(tmp_path / "whole.jsonl", 0, 1, 2, 3)
    broken = said(tmp_path / "broken.jsonl", 0, 1, 2, error="timed out")
    others = [whole] if verb == "compare" else []
    flags = ["--overwrite", "--out", tmp_path / ("page.html" if verb == "report" else "table.csv")]
    warned = cli(verb, *rows, *others, broken, *flags).err
    assert '"broken" lacks 1 of 4 rows' in warned
    assert '"broken" has a failed call for 3 of 4 rows' in warned
    assert cli(verb, *rows, *others, whole, *flags).err == ""


@pytest.mark.parametrize("format", ["markdown", "latex"])
def test_a_papers_table_carries_the_counts(rows, tmp_path, format):
    broken = said(tmp_path / "broken.jsonl", 0, 1, 2, error="timed out")
    assert "3 error, 1 missing" in cli("score", *rows, broken, "--format", format).out


def test_a_run_on_other_rows_than_those_selected_is_pointed_out(rows, tmp_path):
    warned = cli("score", *rows, said(tmp_path / "run.jsonl", 1, 2, 3), "--limit", 2).err
    assert "lacks 1 of 2 rows, which count as wrong; it has 2 other rows" in warned


def test_every_verb_takes_shards_joined_with_commas(rows, tmp_path):
    shards = f"{said(tmp_path / 'a.jsonl', 0, 1)},{said(tmp_path / 'b.jsonl', 2, 3)}"
    assert cli("score", *rows, shards, "--json").json["counts"]["correct"] == 4
    assert "no two judges" in cli("judge", *rows, shards, "--agreement").err
    sent = cli("publish", *rows, "--results", shards, "--dataset", "a/b", "--repo", "a/c", "--dry-run")
    assert (sent.code, sent.err) == (0, "")
