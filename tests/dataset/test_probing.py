import json

import datasets
import pytest

import multivideo_bench as mvb
from tests.support.cli import cli
from tests.support.clips import numbered_clip
from tests.support.upstream import dialogue_file, lay_out, mvu_file, mvu_row, perception_row, turn


def clip(path, frames):
    path.parent.mkdir(parents=True, exist_ok=True)
    return numbered_clip(path, frames)


def test_videos_that_arrive_later_show_on_the_next_load(tmp_path):
    def first_video(**arguments):
        split = datasets.load_dataset("multivideo_bench", "mvu_eval", data_dir=str(tmp_path), **arguments)
        return split["test"][0]["videos"][0]

    lay_out(tmp_path, mvu_file(mvu_row()))
    assert first_video()["num_frames"] is None
    clip(tmp_path / "a.mp4", 40)
    assert len(first_video()["frame_indices"]) == 32
    assert first_video(num_frames=4) == {
        "path": "a.mp4",
        "num_frames": 40,
        "fps": 10,
        "duration_s": 4,
        "width": 96,
        "height": 64,
        "frame_indices": [0, 13, 26, 39],
        "frame_timestamps_s": pytest.approx([0, 1.3, 2.6, 3.9]),
        "start_s": None,
        "end_s": None,
    }


@pytest.mark.parametrize("folder", ["data", "benchmark/videos", "elsewhere"])
def test_videos_are_found_in_each_upstream_layout_or_in_the_video_folder(tmp_path, folder):
    lay_out(tmp_path, {"questions.json": json.dumps([perception_row(1)]).encode()})
    clip(tmp_path / folder / "park walk.mp4", 5)
    [row] = mvb.load(
        "perceptioncomp", tmp_path, video_dir=tmp_path / folder if folder == "elsewhere" else None
    )
    assert row["videos"][0]["frame_indices"] == [0, 1, 2, 3, 4]


def test_evidence_past_the_end_flags_the_row(tmp_path):
    spans = [("0:01", "0:02"), ("0:02", "0:03"), ("0:02", "0:04"), ("0:03", "0:03")]
    turns = [
        turn(f"T{key}", evidence=[{"t_start": start, "t_end": end}]) for key, (start, end) in enumerate(spans)
    ]
    clip(lay_out(tmp_path, dialogue_file(*turns)) / "videos" / "v.mp4", 25)
    flags = [row["flags"] for row in mvb.load("videomembench", tmp_path)]
    assert flags == [[], [], ["evidence_past_end"], ["evidence_past_end"]]


def test_check_lists_missing_and_unreadable_videos_and_loading_goes_on(tmp_path, caplog):
    lay_out(tmp_path, mvu_file(mvu_row(["a.mp4", "b.mp4", "c.mp4"]), mvu_row(["a.mp4"])) | {"b.mp4": b""})
    clip(tmp_path / "a.mp4", 3)
    outcome = cli("download", "mvu_eval", "--data-dir", tmp_path, "--check", "--json")
    listed = json.loads(outcome.out)
    assert (outcome.code, listed["missing"], list(listed["unreadable"])) == (1, ["c.mp4"], ["b.mp4"])
    assert cli("download", "mvu_eval", "--data-dir", tmp_path, "--check", "--ids", "1").code == 0
    assert "unreadable_video" in mvb.load("mvu_eval", tmp_path)[0]["flags"]
    assert "b.mp4" in caplog.text
