"""Filling the templates in `cards/`, so that any value stays text unless it is marked as Markdown."""

import re
from functools import cache
from typing import Any
from urllib.parse import quote

import jinja2

from multivideo_bench.files.paths import bundled
from multivideo_bench.reports.table_formats import markdown_text
from multivideo_bench.reports.text_table import percent, span

_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff]")


class _Markdown(str):
    __slots__ = ()


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values).strip() + "\n"


def as_text(value: object) -> str:
    if isinstance(value, _Markdown):
        return value
    if isinstance(value, int):
        return f"{value:,}"
    return markdown_text(" ".join(_CONTROL.sub("\ufffd", "" if value is None else str(value)).split()))


def _code_block(text: str) -> _Markdown:
    """Indented, since no line can close that as one could close a fence."""
    lines = _CONTROL.sub("\ufffd", text).strip().splitlines()
    return _Markdown("\n".join(f"    {line}".rstrip() for line in lines))


def _link(address: str) -> _Markdown:
    return _Markdown(quote(address, safe=":/?#&=%+~@"))


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(bundled("cards")),
        undefined=jinja2.StrictUndefined,
        finalize=as_text,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(raw=_Markdown, code_block=_code_block, link=_link, percent=percent, span=span)
    return environment
