"""The tables in cases/: every ruling, and responses sorted by how they give their answer."""

from pathlib import Path

import pytest

from multivideo_bench.extraction import extract_choice, extract_truth

TRUTH_MARKS = {True: "T", False: "F", None: "-"}


def read_cases():
    for path in sorted((Path(__file__).parent / "cases").glob("*.txt")):
        for number, line in enumerate(path.read_text(encoding="utf-8").split("\n"), 1):
            if line.startswith("@ "):
                choices = line[2:].split(" | ")
            elif line and not line.startswith("#"):
                yield pytest.param(choices, line[2:].replace("⏎", "\n"), line[0], id=f"{path.stem}:{number}")


def read(response, choices):
    if choices == ["truth"]:
        return TRUTH_MARKS[extract_truth(response).value]
    return extract_choice(response, choices).letter or "-"


@pytest.mark.parametrize(("choices", "response", "expected"), list(read_cases()))
def test_a_response_is_read_as_a_careful_reader_would(choices, response, expected):
    assert read(response, choices) == expected
    assert read(f"\ufeff \r\n{response.replace(chr(10), chr(13) + chr(10))} \r\n", choices) == expected
