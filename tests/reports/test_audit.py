import re
from pathlib import Path

import pytest

from tests.support.cli import cli, write_jsonl
from tests.support.clips import numbered_clip


def audited(shared, name):
    return cli("audit", name, "--data-dir", shared / name, "--json").json


def leak(result, strategy, label=None):
    [found] = [found for found in result["leaks"] if (found["strategy"], found["label"]) == (strategy, label)]
    return found


def test_always_c_and_the_odd_rows_are_found_in_perceptioncomp(shared):
    result = audited(shared, "perceptioncomp")
    found = leak(result, "constant_letter")
    assert (found["variant"], round(found["accuracy"], 2), len(found["ids"])) == ("C", 31.51, 351)
    assert found["chance"] == pytest.approx(20)
    odd = {8, 66, 384, 453, 455, 456, 457, 460, 926, 944, 382, *range(609, 614)}
    assert {int(name) for ids in result["flags"].values() for name in ids} == odd
    assert (result["n"], result["statistics"]["videos"]) == (1114, 273)


def test_file_names_give_away_the_ordering_answers_of_mvu_eval(shared):
    result = audited(shared, "mvu_eval")
    found = leak(result, "file_name_order", "TR/Ordering")
    assert (found["n"], len(found["ids"])) == (152, 150)
    assert {"1407", "1409"}.isdisjoint(found["ids"])
    letter = result["blind"][0]
    assert (letter["variant"], round(letter["accuracy"], 2), letter["leak"]) == ("A", 25.49, False)
    assert (result["statistics"]["videos"], result["statistics"]["video_references"]) == (4873, 8595)


def test_the_printed_audit_marks_a_leak_and_lists_flagged_ids(shared):
    lines = cli("audit", "perceptioncomp", "--data-dir", shared / "perceptioncomp").out.splitlines()
    assert any("constant letter: C" in line and "31.51" in line and "LEAK" in line for line in lines)
    assert any("duplicate_question" in line and "609, 610" in line for line in lines)


def test_dependency_shapes_are_counted(tmp_path):
    parents = [[], [("0", "answer")], [("0", "episodic"), ("1", "answer")], []]
    turns = [
        {"id": turn, "dialogue_id": "d", "question": "What now?", "answer": "a kite", "videos": ["a.mp4"]}
        | {"depends_on": [{"id": parent, "type": kind} for parent, kind in edges]}
        for turn, edges in enumerate(parents)
    ]
    write_jsonl(tmp_path / "questions.jsonl", turns)
    result = cli("audit", "custom", "--data-dir", tmp_path, "--json").json
    assert result["statistics"]["dependencies"] == {
        "dialogues": 1,
        "turns_per_dialogue": {"4": 1},
        "edges": {"answer": 2, "episodic": 1},
        "parents_per_turn": {"0": 2, "1": 1, "2": 1},
        "edge_distances": {"1": 2, "2": 1},
        "depths": {"0": 2, "1": 1, "2": 1},
    }
    assert result["blind"] == []
    assert "answer: 2, episodic: 1" in cli("audit", "custom", "--data-dir", tmp_path).out


def test_visual_tokens_cover_only_the_rows_whose_videos_are_on_disk(tmp_path):
    numbered_clip(tmp_path / "here.mp4", frames=10, size=(112, 56))
    asked = {"question": "Which?", "choices": ["this", "that"], "answer": "A"}
    rows = [asked | {"id": name, "videos": ["here.mp4", name]} for name in ("here.mp4", "gone.mp4")]
    write_jsonl(tmp_path / "questions.jsonl", rows)
    tokens = cli("audit", "custom", "--data-dir", tmp_path, "--json").json["statistics"]["tokens"]
    assert (tokens["visual"]["n"], tokens["visual"]["max"]) == (1, 2 * 10 * 4 * 2)
    assert tokens["text_estimate"]["n"] == 2


def test_the_manuals_example_finds_no_leak_in_the_demo():
    manual = (Path(__file__).parents[2] / "docs/reports.md").read_text(encoding="utf-8")
    [example] = re.findall(r"^\$ multivideo-bench (.+)", manual, re.MULTILINE)
    outcome = cli(*example.split())
    assert (outcome.code, "constant letter" in outcome.out, "LEAK" in outcome.out) == (0, True, False)
