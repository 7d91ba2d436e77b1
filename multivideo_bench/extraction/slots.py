"""Weighs the answer slots that no option follows at once."""

import re
from bisect import bisect_left
from collections.abc import Iterator

from multivideo_bench.extraction.markup import BOX, END, TAG
from multivideo_bench.extraction.outline import Outline
from multivideo_bench.extraction.patterns import any_of, compiled
from multivideo_bench.extraction.phrases import (
    ANSWER,
    ANSWER_ABROAD,
    CLAUSE,
    FINAL,
    IS,
    NO_OPTION,
    REFUSAL,
    SURELY,
)
from multivideo_bench.extraction.result import Claim, Force, Method

_SLOT = rf"""
    (?P<enclosure> [⟦⟪] )
  | (?P<label> {CLAUSE} (?:{FINAL},?){{0,4}} (?:{ANSWER}|{ANSWER_ABROAD}) (?:[:=\]\n]|is:|[是为]:) )
  | (?P<phrase> {ANSWER} {SURELY}{{0,2}} {IS} :? )
"""
_ENCLOSED = r"\n*+ ([^⟦⟪⟧]*+)"
_REST_OF_LINE = r"\n*+ ([^\n⟦⟪⟧]{0,400})"
_PLACEHOLDER = r"""
    [<\[(]? (?:(?:your|the|option|final|correct)\ )* (?:answer|letter|option|choice) (?:\ here|\ letter)?
    [>\])]? (?:\.|\Z)
  | \.\.\. | Ⓧ,?\(?where
"""
_REMARK = any_of("""
    correct | right | clear | obvious | confirmed | certain | final | simple | straightforward | supported
    as follows | above | below | not(?! [a-z])
""")
_NO_ANSWER = rf"[(\[]? (?:Ⓧ|{NO_OPTION})"


def weigh_slots(outline: Outline, picks: list[Claim]) -> Iterator[Claim]:
    """A claim without options for each slot that sets aside what was said before it."""
    text = outline.text
    stated = [pick.at for pick in picks if pick.force is Force.STATED]
    for slot in compiled(_SLOT).finditer(text):
        content = compiled(_ENCLOSED if slot["enclosure"] else _REST_OF_LINE).match(text, slot.end())
        if content is None or text.startswith((TAG, BOX), content.end()):
            continue
        is_filled = bisect_left(stated, slot.end()) < bisect_left(stated, content.end())
        if not is_filled and not compiled(rf"{_PLACEHOLDER}|{_REMARK}(?:\.|:|\Z|Ⓛ|Ⓝ|Ⓣ)").match(content[1]):
            yield from _set_aside(slot, content[1], is_closed=text.startswith(END, content.end()))


def _set_aside(slot: re.Match[str], content: str, *, is_closed: bool) -> Iterator[Claim]:
    """A slot that plainly holds no option withdraws anything; one that holds prose, only loose picks."""
    is_short = len(content.split()) <= 3 and len(content) < 30
    declines = compiled(_NO_ANSWER).match(content) or compiled(REFUSAL).search(content[:120])
    if declines or (slot["enclosure"] and is_closed) or (slot["label"] and is_short and content):
        yield Claim(slot.start(), Force.STATED, Method.WITHDRAWN)
    elif not slot["phrase"] or is_short:
        yield Claim(slot.start(), Force.IMPLIED, Method.NONE)
