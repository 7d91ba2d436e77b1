import pytest

from multivideo_bench.dataset.rowfile import read_rows, write_rows
from multivideo_bench.errors import InputError
from tests.support.asking import lines
from tests.support.cli import write_jsonl
from tests.support.footage import question


def test_only_rows_with_a_stretch_or_a_group_id_take_the_newer_format(tmp_path):
    videos = [{"path": "a.mp4", "start_s": 0, "end_s": 0.3}, {"path": "a.mp4", "end_s": 0}, {"path": "b.mp4"}]
    given = [question("plain"), question("cut", videos=videos), question("paired", group_id="p")]
    rows = list(read_rows(write_jsonl(tmp_path / "given.jsonl", given)))
    write_rows(path := tmp_path / "written.jsonl", rows)
    assert [line["format"] for line in lines(path)] == [1, 2, 2]
    assert lines(path)[1]["videos"] == videos
    assert list(read_rows(path)) == rows


@pytest.mark.parametrize(
    ("fields", "message"),
    [({"start_s": 0}, "video's object"), ({"end_s": 3}, "video's object"), ({"format": 3}, "upgrade")],
)
def test_a_row_that_would_be_misread_is_refused(tmp_path, fields, message):
    with pytest.raises(InputError, match=f"line 1: .*{message}"):
        list(read_rows(write_jsonl(tmp_path / "rows.jsonl", [question("q", **fields)])))
