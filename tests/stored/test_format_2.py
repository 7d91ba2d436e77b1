"""A question set with stretches and groups, as `check` writes one. Never write it anew."""

from pathlib import Path

import pytest

import multivideo_bench as mvb


def test_a_question_set_keeps_its_stretches_groups_and_signature():
    rows = mvb.load("custom", Path(__file__).parent / "format_2")
    stretches = [(video["start_s"], video["end_s"]) for row in rows for video in row["videos"]]
    assert stretches == [(10, 30), (None, 5), (None, None)]
    report = mvb.score(["12-13", "Yes", "No"], rows)
    assert report.metrics == pytest.approx({"accuracy": 250 / 3, "group_acc": 100})
    assert "|data:7d7f4114|" in report.signature
