"""Frames by rate, and a budget that a question's videos share."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import multivideo_bench as mvb
from multivideo_bench.video.protocol import FrameProtocol
from tests.support.asking import outline, question, question_set
from tests.support.cli import cli

LONG, SHORT = {"path": "secret_first.mp4"}, {"path": "secret_second.mp4", "start_s": 1, "end_s": 2}
ROW = question(0) | {"videos": [LONG, SHORT]}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return question_set(tmp_path_factory.mktemp("budget"), [ROW])


def shown(data, **settings):
    return [
        part for part in outline(mvb.messages(ROW, data_dir=data, **settings)[0]) if isinstance(part, tuple)
    ]


def test_frames_come_at_the_rate_from_each_videos_start(data):
    assert shown(data, fps=2) == [*((1, number) for number in range(0, 40, 5)), (2, 10), (2, 15)]


@pytest.mark.parametrize(
    ("settings", "counts"),
    [
        ({"fps": 0.01}, [1, 1]),
        ({"fps": 99}, [40, 10]),
        ({"fps": 10, "num_frames": 12}, [12, 10]),
        ({"fps": 10, "max_frames": 10}, [8, 2]),
        ({"fps": 1, "max_frames": 10}, [4, 1]),
        ({"max_frames": 7}, [4, 3]),
        ({"num_frames": 2, "max_frames": 7}, [2, 2]),
    ],
)
def test_the_counts_are_those_estimated_and_cached(data, tmp_path, settings, counts):
    options = {"data_dir": data, "cache_dir": tmp_path, "size": (56, 28), **settings}
    assert mvb.frames([ROW], **options)["decoded"] == 2
    assert list(Counter(tag for tag, _ in shown(data, **settings)).values()) == counts
    mvb.messages(ROW, **options)
    assert mvb.frames(cache_size=True, cache_dir=tmp_path)["entries"] == 2
    assert mvb.visual_tokens(ROW, **options) == 2 * sum(counts)


def test_rate_and_budget_are_in_the_signature_and_bad_ones_are_refused(data, tmp_path):
    mvb.run([ROW], lambda chat: "A", tmp_path / "a.jsonl", data_dir=data, fps=0.5, max_frames=64)
    assert "-fps0.5-max64|" in mvb.score(tmp_path / "a.jsonl", [ROW]).signature
    for flags, message in (
        ("--fps 0", "fps is"),
        ("--fps nan", "fps is"),
        ("--max-frames 1", "cannot share"),
    ):
        outcome = cli("frames", "custom", "--data-dir", data, *flags.split())
        assert (outcome.code > 0, message in outcome.err) == (True, True)


@given(st.lists(st.integers(1, 300), min_size=1, max_size=13), st.integers(13, 500))
def test_a_budget_is_used_up_and_gives_no_video_more_than_it_wants(wanted, budget):
    protocol = FrameProtocol(300, fps=1.5, max_frames=budget)
    counts = [min(own.num_frames, want) for own, want in zip(protocol.shared(wanted), wanted, strict=True)]
    assert sum(counts) == min(budget, sum(wanted))
    assert FrameProtocol.from_key(protocol.key) == protocol
