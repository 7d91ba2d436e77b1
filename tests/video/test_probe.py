from multivideo_bench.errors import InputError
from multivideo_bench.video.probe import probe_all
from tests.support.clips import cut_short, numbered_clip
from tests.support.files_read import bytes_read


def test_a_batch_gives_each_file_its_facts_or_its_error(tmp_path):
    good, cut = numbered_clip(tmp_path / "a.mp4", 12), cut_short(numbered_clip(tmp_path / "b.mkv"))
    found = probe_all([good, cut, tmp_path / "c.mp4", good], tmp_path / "cache")
    assert list(found) == [good, cut, tmp_path / "c.mp4"]
    assert (found[good].num_frames, found[good].timestamps_s([11, 3])) == (12, [1.1, 0.3])
    assert all(
        isinstance(found[path], InputError) and path.name in str(found[path]) for path in list(found)[1:]
    )


def test_a_second_probe_does_not_read_the_video(tmp_path):
    path = numbered_clip(tmp_path / "a.mp4", 100)
    first = probe_all([path], tmp_path)
    before = bytes_read()
    assert probe_all([path], tmp_path) == first
    assert bytes_read() - before < path.stat().st_size / 5


def test_videos_that_arrive_or_change_are_probed_anew(tmp_path):
    path = tmp_path / "a.mp4"
    assert isinstance(probe_all([path], tmp_path)[path], InputError)
    for count in (5, 9):
        numbered_clip(path, count)
        assert probe_all([path], tmp_path)[path].num_frames == count


def test_a_cache_that_cannot_be_written_is_done_without(tmp_path):
    path = numbered_clip(tmp_path / "a.mp4", 7)
    assert probe_all([path], cache_dir=path)[path].num_frames == 7
