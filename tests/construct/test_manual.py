import re
import shlex
from pathlib import Path

import datasets

from tests.support.cli import cli
from tests.support.footage import rows_in

PAGE = Path(__file__).resolve().parents[2] / "docs" / "building.md"


def test_the_tutorial_goes_from_clips_to_a_published_and_scored_benchmark(tmp_path, monkeypatch, hub):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HF_TOKEN", "hf_test")
    printed = {}
    for language, block in re.findall(r"```(\w+)\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL):
        if language == "python":
            exec(block, {})
        for _, _, verb, *flags in map(shlex.split, block.splitlines() if language == "console" else []):
            outcome = cli(verb, *flags)
            assert outcome.code == 0, outcome.err
            printed[verb] = outcome.out
    final = rows_in(tmp_path / "final")
    assert 20 < len(final) < len(rows_in(tmp_path / "draft"))
    assert "100.00" in printed["score"]
    published = datasets.load_dataset(
        "my-lab/shapes", "custom", split="test", cache_dir=str(tmp_path / "cache")
    )
    assert list(published["id"]) == [row.id for row in final]
    files = hub.repos["dataset", "my-lab/shapes"].files
    assert f"custom/files/{final[0].videos[0].path}" in files
    assert not any(b"scene_00" in content for content in files.values())
    assert any(b"100" in content for content in hub.repos["model", "my-lab/my-model"].files.values())
