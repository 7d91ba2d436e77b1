import json
from pathlib import Path

import numpy as np
import pytest

from multivideo_bench.video.encode import write_clip
from tests.support.cli import cli, write_jsonl


def waves(path, speed, scenes=1, fps=10):
    """Four seconds of waves that move `speed` pixels a second, in another colour and phase in each scene."""
    frames = []
    for number in range(4 * fps):
        scene = number * scenes // (4 * fps)
        frame = np.full((64, 96, 3), 30, np.uint8)
        frame[..., scene % 3] = 150 + 90 * np.sin((np.arange(96) + speed * number / fps) / 8 + scene)
        frames.append(frame)
    write_clip(path, frames, fps)


def by_name(videos):
    return {Path(video["path"]).stem: video for video in videos}


def test_videos_are_ranked_by_motion_and_cuts_whatever_their_frame_rate(tmp_path):
    for name, shape in {
        "still": (0,),
        "slow": (5,),
        "fast": (30,),
        "busy": (30, 4),
        "slides": (0, 3),
    }.items():
        waves(tmp_path / f"{name}.mp4", *shape)
    waves(tmp_path / "deeper" / "smooth.MP4", 5, fps=30)
    found = by_name(cli("complexity", tmp_path, "--json").json["videos"])
    assert {name: video["cuts"] for name, video in found.items() if video["cuts"]} == {"busy": 3, "slides": 2}
    assert [name for name in found if name not in ("slides", "smooth")] == ["busy", "fast", "slow", "still"]
    assert found["busy"]["cuts_per_minute"] == pytest.approx(45)
    assert found["slides"]["motion"] < 0.5
    assert found["smooth"]["motion"] == pytest.approx(found["slow"]["motion"], rel=0.2)


def test_a_broken_file_does_not_stop_the_others_and_a_changed_one_is_measured_anew(tmp_path):
    videos = write_jsonl(tmp_path / "videos.jsonl", [{"path": "a.mp4"}, {"path": "broken.mp4"}])
    (tmp_path / "broken.mp4").write_text("no video")
    for scenes in (1, 1, 2):
        if scenes == 2 or not (tmp_path / "a.mp4").exists():
            waves(tmp_path / "a.mp4", 5, scenes)
        outcome = cli("complexity", "--videos", videos, "--json")
        assert (outcome.code, list(json.loads(outcome.out)["failed"])) == (1, [str(tmp_path / "broken.mp4")])
        assert by_name(json.loads(outcome.out)["videos"])["a"]["cuts"] == scenes - 1
    assert "optical flow" in cli("complexity", tmp_path / "a.mp4").out
