"""Questions on clips of one colour, which the smallest model answers if it sees them, and only then."""

import av
import numpy as np
from PIL import Image

from tests.support.cli import write_jsonl
from tests.support.clips import encoded_clip

COLOURS = ["red", "green", "blue", "yellow"]
# Frames at 10 a second. The last clip is too short to give four.
LENGTHS = {"red": 40, "green": 40, "blue": 40, "yellow": 2}
# Blind, SmolVLM2 guesses red or blue. Asked "What colour is it?", it may do so although it sees.
QUESTION = "Name the color that fills the screen."


def _row(id, *colours, **changes):
    row = {"id": id, "benchmark": "custom", "question": QUESTION, "kind": "open"}
    return row | {"answer": colours[0], "videos": [{"path": f"{name}.mp4"} for name in colours]} | changes


def _choice(id, colour, **changes):
    return _row(id, colour, kind="choice", choices=COLOURS, answer="ABCD"[COLOURS.index(colour)], **changes)


ROWS = [
    _row("red", "red"),
    _row("green", "green"),
    _choice("pick", "blue"),
    _row("audible", "green", videos=[{"path": "audible.mp4"}]),
    _row("stretch", "green", videos=[{"path": "audible.mp4", "start_s": 1, "end_s": 3}]),
    _row("pair", "red", "blue"),
    _row("uneven", "red", "yellow"),
    _row("talk/1", "green", dialogue_id="talk", turn=1, answer="green, " * 9 + "green"),
    _row("talk/2", "green", dialogue_id="talk", turn=2, question="Name the color again."),
]


def colour_set(folder):
    """The `custom` benchmark in `folder`."""
    for colour, length in LENGTHS.items():
        encoded_clip(folder / f"{colour}.mp4", [np.asarray(Image.new("RGB", (64, 64), colour))] * length)
    _with_sound_track(folder / "green.mp4", folder / "audible.mp4")
    write_jsonl(folder / "questions.jsonl", ROWS)
    return folder


def _with_sound_track(source, path):
    with av.open(str(source)) as old, av.open(str(path), "w") as new:
        video, audio = new.add_stream_from_template(old.streams.video[0]), new.add_stream("aac", 16000)
        for packet in old.demux(video=0):
            if packet.size:
                packet.stream = video
                new.mux(packet)
        sound = av.AudioFrame.from_ndarray(np.zeros((1, 4 * 16000), np.float32), "fltp", "mono")
        sound.sample_rate, sound.pts = 16000, 0
        new.mux([*audio.encode(sound), *audio.encode(None)])


def named(response):
    return [colour for colour in COLOURS if colour in response.casefold()]
