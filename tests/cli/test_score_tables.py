import csv
import io
import json

import numpy as np
import pytest

from tests.support.cli import cli, write_jsonl
from tests.support.graded import custom, row, run_file
from tests.support.upstream import lay_out, mvu_file, mvu_row


def table(*arguments):
    return list(csv.reader(io.StringIO(cli("score", *arguments, "--format", "csv").out)))


@pytest.fixture
def gpt(shared):
    folder = shared / "perceptioncomp"
    return "perceptioncomp", folder / "results" / "Results-gpt-5.2.json", "--data-dir", folder


@pytest.fixture
def small(tmp_path):
    rows = [row(0, task="x"), row(1, "B", task="x", flags=["odd"])]
    return *custom(tmp_path, rows), run_file(tmp_path / "r.jsonl", "AA")


def test_the_real_run_gives_the_authors_row_in_their_order(gpt):
    header, scores, *_ = table(*gpt)
    assert header[1:3] == ["outdoor tour", "shopping"]
    assert header[8:12] == ["difficulty 1", "difficulty 2", "difficulty 3", "overall"]
    assert " ".join(scores[1:12]) == "42.97 44.16 27.46 38.28 48.99 48.00 38.71 44.42 38.07 38.76 40.75"


def test_the_real_runs_interval_is_that_of_a_bootstrap_over_videos(gpt):
    records = json.loads(gpt[1].read_text(encoding="utf-8"))
    videos = np.unique([record["video_id"] for record in records], return_inverse=True)[1]
    right = np.bincount(videos, [record["GT"] == record["Predicted Answer"] for record in records])
    drawn = np.random.default_rng(0).integers(273, size=(4000, 273))
    resampled = 100 * right[drawn].sum(axis=1) / np.bincount(videos)[drawn].sum(axis=1)
    report = cli("score", *gpt, "--json").json
    assert report["unit"] == {"name": "video", "count": 273}
    assert report["interval"]["accuracy"] == pytest.approx(np.quantile(resampled, [0.025, 0.975]), abs=0.3)


@pytest.mark.parametrize("benchmark", ["mvu_eval", "videomembench"])
def test_columns_follow_the_published_table(benchmark, shared, tmp_path):
    published = (shared / "published" / f"{benchmark}.csv").read_text().splitlines()[0].split(",")
    run = (
        run_file(tmp_path / "r.jsonl", "A")
        if benchmark == "mvu_eval"
        else shared / benchmark / "results.jsonl"
    )
    header, *_ = table(benchmark, run, "--data-dir", shared / benchmark)
    assert header[1:-1] == [name for name in published if name not in ("model", "frames")]


def test_robust_and_official_stay_in_view_under_a_third_rule(tmp_path):
    lay_out(tmp_path, mvu_file(mvu_row(), mvu_row(), mvu_row(), mvu_row()))
    run = run_file(tmp_path / "r.jsonl", dict(enumerate(["B", "Answer: B", "I choose option B.", "A"])))
    arguments = "mvu_eval", run, "--data-dir", tmp_path, "--rule", "vlmevalkit"
    overall = {line[0]: line[1] for line in table(*arguments)}
    assert [overall[f"r ({rule})"] for rule in ("vlmevalkit", "robust", "official")] == [
        "50.00",
        "75.00",
        "25.00",
    ]
    printed = " ".join(cli("score", *arguments).out.split())
    assert "vlmevalkit 95% interval robust official chance" in printed
    assert "accuracy 4 50.00 15.00 to 85.00 75.00 25.00 50.00" in printed


def test_the_effect_of_flagged_rows_is_printed(small):
    assert "50.00 with them and 100.00 without" in cli("score", *small, "--exclude-flagged").out


def test_cut_replies_are_printed(small):
    write_jsonl(small[-1], [{"id": "0", "response": "Well,", "finish_reason": "length"}])
    assert "1 were cut off (100.0%)" in cli("score", *small).out


@pytest.mark.parametrize(("name", "sign"), [("t.md", "| run |"), ("t.CSV", "run,"), ("t.tex", "run &")])
def test_the_suffix_chooses_the_format_and_stdout_keeps_the_json(small, tmp_path, name, sign):
    assert cli("score", *small, "--out", tmp_path / name, "--json").json["n"] == 2
    assert sign in (tmp_path / name).read_text()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--out", "t.docx"], "gives no format"),
        (["--out", "kept.md"], "already exists"),
        (["--out", "r.jsonl", "--format", "csv", "--overwrite"], "also an input"),
        (["--out", "t.md", "--details", "t.md"], "its own file"),
        (["--format", "markdwn"], 'Did you mean "markdown"'),
        (["--format", "csv", "--json"], "both print"),
    ],
)
def test_an_output_that_cannot_be_given_is_refused(small, tmp_path, monkeypatch, flags, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "kept.md").write_text("mine")
    outcome = cli("score", *small, *flags)
    assert outcome.code == 2
    assert message in outcome.err
    assert (tmp_path / "kept.md").read_text() == "mine"
