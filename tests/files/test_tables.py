import io
import zipfile
from contextlib import suppress

import openpyxl
import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st

from multivideo_bench.errors import InputError
from multivideo_bench.files.tables import csv_text, read_table, unguard


def read(folder, data, suffix="csv"):
    (folder / f"a.{suffix}").write_bytes(data)
    records = read_table(folder / f"a.{suffix}", [["id"], ["text"]])
    return [(record.id("id"), record.optional_text("text")) for record in records]


def workbook(*sheets):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for cells in rows:
            sheet.append(cells)
    book.save(buffer)
    return buffer.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        'id,text\n007,"café, NA"\n',
        'Results, "final"\r\n\r\n ID ;Text;\r\n007;café, NA;\r\n;;\r\n',
        '```csv\nid,text\n007,"café, NA"\n```\n',
        "sep=\t\ntext\tid\ncafé, NA\t007\ntext\tid\n",
    ],
)
def test_a_table_reads_alike_however_it_is_saved(tmp_path, text, encoding):
    assert read(tmp_path, text.encode(encoding)) == [("007", "café, NA")]


@pytest.mark.parametrize(
    ("data", "suffix", "message"),
    [
        (b"id,text\n1,A, surely\n", "csv", "row 2: has more cells"),
        (b'id,text\n1,"A\n2,B\n', "csv", "row 2: cannot be split"),
        (b"id,text,Text\n", "csv", "appears twice"),
        (b"1,A\n", "csv", "no header"),
        (b"id,text\n", "xlsx", "not a whole xlsx"),
        (b"id,text\n", "parquet", "not a whole Parquet"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(tmp_path, data, suffix, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, data, suffix)


def test_the_sheet_with_the_header_is_found_and_its_texts_restored(tmp_path):
    rows = [["Title"], [], ["id", "text"], [1, "== B =="], [2.0, "so_x000D_\nB"], [3]]
    assert read(tmp_path, workbook([["notes"]], rows), "xlsx") == [
        ("1", "== B =="),
        ("2", "so\r\nB"),
        ("3", ""),
    ]


def test_two_sheets_that_could_be_meant_are_refused(tmp_path):
    with pytest.raises(InputError, match="sheets"):
        read(tmp_path, workbook(*[[["id", "text"], [1, text]] for text in "AB"]), "xlsx")


@given(st.text("=+-@'\",;\t\n aé", max_size=8).filter(lambda text: not text.startswith(" ")))
def test_written_csv_holds_no_formula_and_reads_back(tmp_path, text):
    [(_, cell)] = read(tmp_path, csv_text([["id", "text"], [1, text]]).encode())
    assert not cell.lstrip().startswith(tuple("=+-@")) and unguard(cell) == text


WHOLE = {
    "csv": b'id,text\n1,"A, B"\n',
    "xlsx": workbook([["id", "text"], [1, "A"]]),
    "parquet": pandas.DataFrame({"id": [1], "text": ["A"]}).to_parquet(),
}


def damaged(data, where, inserted):
    at = int(where * len(data))
    return data[:at] + inserted + data[at + len(inserted) :]


@given(st.sampled_from(list(WHOLE)), st.integers(0, 999), st.binary(min_size=1, max_size=3))
def test_a_damaged_file_is_refused_or_read_but_never_crashes(tmp_path, suffix, where, inserted):
    with suppress(InputError):
        assert len(read(tmp_path, damaged(WHOLE[suffix], where / 1000, inserted), suffix)) <= 3


@given(st.integers(0, 20), st.integers(0, 999), st.sampled_from([b"9", b"x", b"<", b"-"]))
def test_a_workbook_damaged_inside_never_crashes(tmp_path, member, where, inserted):
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(WHOLE["xlsx"])) as old, zipfile.ZipFile(buffer, "w") as new:
        for number, name in enumerate(old.namelist()):
            hit = number == member % len(old.namelist())
            new.writestr(name, damaged(old.read(name), where / 1000, inserted) if hit else old.read(name))
    with suppress(InputError):
        assert len(read(tmp_path, buffer.getvalue(), "xlsx")) <= 1
