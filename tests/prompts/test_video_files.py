"""Handing a model the video file itself."""

import base64
import json
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest

import multivideo_bench as mvb
from tests.support.asking import question
from tests.support.clips import number_of, numbered_clip, numbered_folder, plain_decode

RATE = 8000


@pytest.fixture
def where(tmp_path):
    """`secret.mkv` has 40 numbered frames in four seconds. Second k of its sound is a tone of 500(k+1) Hz."""
    with (
        av.open(numbered_clip(tmp_path / "mute.mp4", 40)) as mute,
        av.open(tmp_path / "secret.mkv", "w") as out,
    ):
        video, audio = (
            out.add_stream_from_template(mute.streams.video[0]),
            out.add_stream("flac", RATE, layout="mono"),
        )
        for packet in mute.demux():
            if packet.dts is not None:
                packet.stream = video
                out.mux(packet)
        for second in range(4):
            tone = 9000 * np.sin(2 * np.pi * 500 * (second + 1) * np.arange(RATE) / RATE)
            frame = av.AudioFrame.from_ndarray(tone.astype(np.int16)[None], "s16", "mono")
            frame.sample_rate, frame.time_base, frame.pts = RATE, Fraction(1, RATE), second * RATE
            out.mux(audio.encode(frame))
        out.mux(audio.encode(None))
    numbered_folder(tmp_path / "stills")
    return {"data_dir": tmp_path, "cache_dir": tmp_path / "cache"}


def row(path, **ends):
    return question(0) | {"videos": [{"path": path, **ends}]}


def numbers(path):
    with av.open(path) as clip:
        return [number_of(frame.to_image()) for frame in clip.decode(video=0)]


def video_part(given, where, **settings):
    return mvb.messages(given, layout="file", **where, **settings)[0]["content"][1]


def test_a_whole_file_goes_unchanged_in_each_servers_form_and_without_its_name(where):
    data = base64.b64encode((where["data_dir"] / "mute.mp4").read_bytes()).decode()
    url = {"url": f"data:video/mp4;base64,{data}"}
    assert video_part(row("mute.mp4"), where) == {"type": "video_url", "video_url": url}
    assert video_part(row("mute.mp4"), where, file_as="image_url") == {"type": "image_url", "image_url": url}
    assert video_part(row("mute.mp4"), where, file_as="input_video")["input_video"] == {"data": data}
    path = video_part(row("secret.mkv"), where, file_as="path")["video_url"]["url"]
    assert video_part(row("secret.mkv"), where, format="transformers") == {"type": "video", "video": path}
    assert ("secret" in Path(path).name, numbers(path)) == (False, list(range(40)))


def test_a_stretch_holds_only_its_own_frames_and_sound(where):
    [clip] = mvb.video_paths(row("secret.mkv", start_s=1, end_s=3), **where)
    assert numbers(clip) == list(range(10, 30))
    with av.open(clip) as opened:
        sound = np.concatenate([frame.to_ndarray()[0] for frame in opened.decode(audio=0)])
    power, hertz = abs(np.fft.rfft(sound)) ** 2, np.fft.rfftfreq(len(sound), 1 / 44100)
    shares = [power[abs(hertz - tone) < 50].sum() / power.sum() for tone in (500, 1000, 1500, 2000)]
    assert shares == pytest.approx([0, 0.5, 0.5, 0], abs=0.02)
    sent = video_part(row("secret.mkv", start_s=1, end_s=3), where)["video_url"]["url"]
    assert base64.b64decode(sent.partition(",")[2]) == clip.read_bytes()


@pytest.mark.parametrize(("path", "kept"), [("mute.mp4", range(25, 40)), ("stills", range(3, 12))])
def test_a_stretch_without_sound_is_cut_too(where, path, kept):
    assert numbers(video_part(row(path, start_s=2.5), where, format="transformers")["video"]) == list(kept)


def test_video_paths_gives_whole_videos_where_they_lie(where):
    folder = where["data_dir"]
    assert mvb.video_paths(question(0, ["mute.mp4", "stills"]), **where) == [
        folder / "mute.mp4",
        folder / "stills",
    ]
    assert mvb.video_paths(row("mute.mp4", end_s=1), cut=False, **where) == [folder / "mute.mp4"]
    for path, message in (("gone.mp4", "pass data_dir"), ("../mute.mp4", "leaves")):
        with pytest.raises(mvb.InputError, match=message):
            mvb.video_paths(row(path), **where)


def test_clearing_the_cache_removes_the_clips_and_no_video(where):
    video_part(row("mute.mp4"), where), video_part(row("mute.mp4", end_s=1), where)
    mvb.frames(clear=True, cache_dir=where["cache_dir"])
    assert (list(where["cache_dir"].rglob("*.mp4")), len(plain_decode(where["data_dir"] / "mute.mp4"))) == (
        [],
        40,
    )


@pytest.mark.parametrize("setting", [{"num_frames": 2}, {"fps": 1}, {"long_side": 64}, {"show": "merged"}])
def test_a_setting_that_a_file_cannot_obey_is_refused(where, setting):
    with pytest.raises(mvb.InputError, match="cannot apply"):
        video_part(row("mute.mp4"), where, **setting)


def test_batch_files_carry_the_file_where_the_provider_takes_one(where, tmp_path):
    mvb.requests([row("mute.mp4")], tmp_path / "g", format="gemini", layout="file", **where)
    [content] = json.loads((tmp_path / "g/requests-001.jsonl").read_text())["request"]["contents"]
    assert content["parts"][1]["inline_data"]["mime_type"] == "video/mp4"
    with pytest.raises(mvb.InputError, match="--layout file"):
        mvb.requests([row("mute.mp4")], tmp_path / "a", format="anthropic", model="m", layout="file", **where)
