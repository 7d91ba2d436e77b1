"""docs/extraction.md says what the code does."""

import re
from pathlib import Path

from multivideo_bench.scoring.extraction import Method, extract_choice

PAGE = (Path(__file__).resolve().parents[3] / "docs" / "extraction.md").read_text(encoding="utf-8")


def test_the_example_runs():
    (example,) = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    names = {}
    exec(example, names)
    assert names["found"].letter == "C"


def test_every_ruling_gives_the_result_shown():
    rulings = dict(re.findall(r"\| `(.+)` \| ([A-D]|none) \|\n", PAGE))
    choices = ["White", "Black", "Black and gold", "Orange"]
    assert len(rulings) == 16
    assert {response: extract_choice(response, choices).letter or "none" for response in rulings} == rulings


def test_every_method_is_explained():
    assert [method for method in Method if f"| `{method}` |" not in PAGE] == []
