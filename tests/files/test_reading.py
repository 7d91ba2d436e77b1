from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from multivideo_bench.errors import InputError
from multivideo_bench.files.reading import read_text


@given(
    st.text(st.sampled_from("ab, \n’é①答{|}😀"), max_size=200),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_unicode_text_is_never_taken_for_a_code_page(tmp_path, text, encoding):
    (tmp_path / "file").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "file") == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("id;response\n1;The café’s sign – so B\n", "cp1252"),
        ("id,response\n1,根据视频内容，答案是B。\n", "gbk"),
    ],
)
def test_a_spreadsheets_code_page_is_read_with_a_warning(tmp_path, caplog, text, encoding):
    (tmp_path / "file").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "file") == text
    assert "save it as UTF-8" in caplog.text


def test_a_line_past_the_limit_is_refused_also_from_a_device_that_never_ends():
    with pytest.raises(InputError, match="line 1: longer than the limit of 64 MiB"):
        read_text(Path("/dev/zero"))
