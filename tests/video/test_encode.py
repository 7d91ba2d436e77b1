import av
import numpy as np
import pytest

from multivideo_bench.errors import InputError
from multivideo_bench.video.encode import read_frames, write_clip
from tests.support.clips import number_of, numbered_clip, numbered_frame, plain_decode


def test_a_written_clip_holds_its_frames_at_its_rate(tmp_path):
    write_clip(tmp_path / "a.mp4", (numbered_frame(n, (97, 65)) for n in range(20)), 12.5)
    images = plain_decode(tmp_path / "a.mp4")
    assert ([number_of(image) for image in images], images[0].size) == (list(range(20)), (96, 64))
    with av.open(str(tmp_path / "a.mp4")) as container:
        assert (container.streams.video[0].average_rate, container.duration) == (12.5, 1_600_000)
        assert not {"encoder", "creation_time", "title"} & {
            *container.metadata,
            *container.streams[0].metadata,
        }


def test_the_same_frames_give_the_same_bytes_and_colours(tmp_path):
    frames = [np.full((64, 64, 3), (200, 40, 60), np.uint8)] * 3
    for name in ("first.mp4", "second.mp4"):
        write_clip(tmp_path / name, frames, 10)
    assert (tmp_path / "first.mp4").read_bytes() == (tmp_path / "second.mp4").read_bytes()
    assert plain_decode(tmp_path / "first.mp4")[0].getpixel((5, 5)) == pytest.approx((200, 40, 60), abs=3)


@pytest.mark.parametrize(
    ("frames", "fps"),
    [([], 10), ([numbered_frame(0)], 0), ([numbered_frame(0), numbered_frame(1, (48, 32))], 10)],
)
def test_a_failed_write_leaves_no_file(tmp_path, frames, fps):
    with pytest.raises(InputError, match=r"a\.mp4"):
        write_clip(tmp_path / "a.mp4", frames, fps)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["a.mp4", "a.avi"])
def test_reading_gives_every_frame_of_the_range_with_its_time(tmp_path, name):
    path = numbered_clip(tmp_path / name, 50, options={"x264-params": "keyint=12:open-gop=1:b-adapt=0"})
    frames = list(read_frames(path, 2.3, 4, long_side=48))
    assert [(frame.time_s, number_of(frame.pixels)) for frame in frames] == [
        (n / 10, n) for n in range(23, 40)
    ]
    assert frames[0].pixels.shape == (32, 48, 3)


def test_reading_carries_on_where_the_index_proves_wrong(tmp_path):
    """Intra refresh marks frames as keyframes that cannot be decoded alone."""
    path = numbered_clip(
        tmp_path / "a.mp4", 30, options={"x264-params": "intra-refresh=1:keyint=8:bframes=0"}
    )
    assert [number_of(pixels) for _, pixels in read_frames(path)] == list(range(30))
