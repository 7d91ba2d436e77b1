"""The examples in the manual's pages."""

import re
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]


def page(path):
    return (CHECKOUT / path).read_text("utf-8")


def blocks(markdown, language):
    return re.findall(rf"(?sm)^```{language}\n(.*?)^```$", markdown)
