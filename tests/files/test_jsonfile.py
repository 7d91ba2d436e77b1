import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from multivideo_bench.errors import InputError
from multivideo_bench.files.jsonfile import read_records

RECORDS = [{"id": 1, "text": "é {"}, {"id": 2, "usage": {"n": 3}, "text": "答\u2028案"}]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)


def read(folder, data):
    (folder / "a.json").write_bytes(data)
    return [record.fields for record in read_records(folder / "a.json")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", [LINES, LINES.replace("\n", "\r\n\r\n"), json.dumps(RECORDS, indent=2)])
def test_lines_and_lists_read_alike_however_they_are_saved(tmp_path, text, encoding):
    assert read(tmp_path, text.encode(encoding)) == RECORDS


def test_files_joined_with_their_byte_order_marks_are_read(tmp_path):
    assert read(tmp_path, LINES.encode("utf-8-sig") * 2) == RECORDS * 2


def test_a_line_cut_at_any_byte_is_named_with_the_remedy(tmp_path):
    first, second = LINES.encode().splitlines(keepends=True)
    for length in range(1, len(second) - 1):
        with pytest.raises(InputError, match=r"a.json line 2: .*cut short.*resume the run"):
            read(tmp_path, first + second[:length])


def test_a_torn_line_in_the_middle_is_named_and_not_its_neighbour(tmp_path):
    with pytest.raises(InputError, match=r"line 1: .*cut short"):
        read(tmp_path, b'{"id": 0, "text": "It is\n' + LINES.encode())


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b'{"7": "A", "7": "B"}', 'key "7" is repeated'),
        (b"[" * 200 + b"]" * 200, "nested deeper"),
        (b"[" * 200_000, "nested deeper"),
        (b'["A", "B"]', "item 1: expected an object"),
        (b'{"a": "\xe9"}\n', "save it as UTF-8"),
        (b'[\n{"a": 1},\n{"a": }\n]', "line 3: not valid JSON"),
    ],
    ids=["repeated key", "deep", "very deep", "no objects", "cp1252", "syntax"],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, data, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, data)


@given(st.integers(0, 80), st.integers(0, 5), st.binary(max_size=4))
def test_damage_is_refused_or_leaves_objects(tmp_path, at, removed, inserted):
    data = LINES.encode()
    with suppress(InputError):
        assert all(
            isinstance(item, dict) for item in read(tmp_path, data[:at] + inserted + data[at + removed :])
        )
