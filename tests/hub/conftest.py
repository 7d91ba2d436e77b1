import datasets
import pytest

from tests.support.cli import write_jsonl
from tests.support.clips import numbered_clip
from tests.support.upstream import dialogue_file, lay_out, mvu_file, mvu_row, turn


@pytest.fixture(autouse=True)
def own_datasets_cache(monkeypatch, tmp_path):
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "datasets-cache")


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    """A root with three small benchmarks. Each clip has 10 frames, and its tag tells it from the others."""
    root = tmp_path_factory.mktemp("data")
    rows = [mvu_row(), mvu_row(["b.mp4", "a.mp4"], "TR"), mvu_row(["b.mp4", "b.mp4"], "TR")]
    lay_out(root / "mvu_eval", mvu_file(*rows))
    opened = {"type": "open_structured", "options": None, "answer": "a secret kite"}
    turns = [turn("T1"), turn("T2", {"T1": "answer"}), turn("T3", {"T1": "episodic"}, **opened)]
    lay_out(root / "videomembench", dialogue_file(*turns))
    question = {"question": "Who waves?", "choices": ["Ann", "Bo"], "answer": "A"}
    videos = ["my clips/é 1.mp4", "two.mp4"]
    write_jsonl(
        root / "custom" / "questions.jsonl",
        [question | {"id": f"q{number}", "videos": [path]} for number, path in enumerate(videos)],
    )
    paths = ["mvu_eval/a.mp4", "mvu_eval/b.mp4", "videomembench/videos/v.mp4"]
    for tag, path in enumerate([*paths, *(f"custom/{video}" for video in videos)], 1):
        numbered_clip(root / path, 10, tag=tag)
    return root
