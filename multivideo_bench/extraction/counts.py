"""Finds the numbers in a text that could answer a question."""

import re
from collections.abc import Iterator
from decimal import Decimal

from multivideo_bench.extraction.numerals import NUMERAL, numeral_value
from multivideo_bench.extraction.patterns import compiled
from multivideo_bench.extraction.result import Force, Mention, valued

_WORDS = {"once": "1", "twice": "2", "thrice": "3", "single": "1", "half": "0.5"}
_QUANTITY = rf"""(?i)
    (?P<clock> [0-9]++(?::[0-9]{{2}})++(?:\.[0-9]++)? )
  | (?P<range> (?:between\ {NUMERAL}\ and[ ]
              |(?<![a-z]){NUMERAL}(?:-|\ ?(?:~|(?:or|to)\b|或者?|到|至)\ ?)) {NUMERAL} )
  | (?P<sign> (?<![\w)%-])- | \b(?:minus|negative)\  | 负 )?
    (?: \\[dt]?frac\ *(?P<above>[0-9]{{1,9}})\ +(?P<below>[0-9]{{1,9}})\b
      | (?:(?P<whole>[0-9]{{1,9}})\ )? (?<![0-9.])(?P<over>[0-9]{{1,9}})/(?P<under>[0-9]{{1,9}})\b
      | (?<![a-z]) (?P<numeral>{NUMERAL}) (?P<half>\ and\ a\ half)? )
  | \b(?P<word> once(?!\ (?:again|more|the|he|she|they|it|you|we|i|an?)\b)
            | twice | thrice | (?<=a\ )single | half(?=\W*\Z) )\b
  | (?P<zero> \b(?:none(?!\ of\ the\ (?:above|options))|never|no\ one
              |nobody|not\ (?:even\ )?once|not\ a\ single
              |no(?=\ (?!wait|idea|way|doubt|more|other
              |further|longer|answer|video|information|clear)[a-z]))\b
            | 一次[也都]没有 | 没有 )
"""
_LABEL = r"""(?i)(?:
    \b(?:video|clip|frame|segment|step|scene|image|view|camera|option|question|person|player
        |no\.|out\ of|of\ (?:the|these|all)|at\ least|at\ most|up\ to)
  | [\#第^/] | 视频 | 片段 | 至少 | [\d)]\ ?[-+×]
)\ *\Z"""
_NO_COUNT = r"""(?i)
    (?:st|nd|rd|th|d)\b | -[a-z] | \ *[+×^/] | \ +[-x]\ +\d | \ *=
  | (?<=一)[共样起些直致定般下边旁侧会] | (?<=十)分(?!钟)
  | (?<=one)\ (?:by|another|after|can|could|might|would)\b
"""
_PRONOUN = r"(?i)\b(?:the|this|that|which|each|every|any|by|another|first|second|third|last|other|next)\ \Z"
_MOMENT = r"(?i)\b(?:at|from|after|until)\ (?:about\ |around\ |the\ )?\Z"
_UNIT = r"(?i)\ *(?:[个只位名辆条件])?([a-z]+(?:\ [a-z]+)?|\w)?"
_ASKED = r"(?i)(?:how\ many|number\ of)\ (?:different\ |distinct\ )?([a-z]+)|(?:多少|几)[个只位名辆条件]?(\w)"
_ITEM = r"(?m)^\ *([0-9]{1,2})[.)]\ +\S"


def list_markers(text: str) -> set[int]:
    """Where the numbers of a numbered list start."""
    items = list(compiled(_ITEM).finditer(text))
    is_list = [item[1] for item in items[:2]] == ["1", "2"]
    return {item.start(1) for item in items} if is_list else set()


def spot_numbers(text: str, question: str) -> Iterator[Mention[Decimal]]:
    """Each quantity, weighed by whether it counts the thing that `question` asks about."""
    markers = list_markers(text)
    asked = compiled(_ASKED).search(question)
    units = {(asked[1] or asked[2]).lower().rstrip("s")} if asked else {"time", "repetition", "rep", "次"}
    for match in compiled(_QUANTITY).finditer(text):
        start, end = match.span()
        before = text[max(0, start - 24) : start]
        if match["clock"] or start in markers or compiled(_NO_COUNT).match(text, end):
            continue
        if compiled(_LABEL).search(before) or (
            match[0].lower() == "one" and compiled(_PRONOUN).search(before)
        ):
            continue
        unit = compiled(_UNIT).match(text, end)
        words = (unit[1] or "").lower().split() if unit else []
        force = Force.PROSE
        if words and f" {match[0].lower()} {words[0]}" in f" {question.lower()}":
            force = Force.NONE
        elif units & {word.rstrip("s") for word in words} or (match["word"] and "time" in units):
            force = Force.POINTED
        elif compiled(r"\ (?:out\ )?of\ (?:them|those|these|(?:the\ )?\d)").match(text, end):
            force = Force.IMPLIED
        elif (
            (asked and words and compiled(r"s\b|sec|minute|frame").match(words[0]))
            or compiled(_MOMENT).search(before)
            or (match[0].lower() in ("no", "没有") and not _is_short(text))
        ):
            force = Force.NONE
        elif compiled(r"(?i)\b(?:count(?:ed)?|there\ (?:are|were)|of\ [\w\ ]+\ is)\ \Z").search(before):
            force = Force.POINTED
        yield valued(start, end, _value(match), force)


def _is_short(text: str) -> bool:
    return compiled(r"(?i)\s*(?:there\ (?:are|were|is|was)\ no\ [\w\ ]+|没有)\W*").fullmatch(text) is not None


def _value(match: re.Match[str]) -> Decimal | None:
    if match["zero"] or match["word"]:
        return Decimal(_WORDS[match["word"].lower()] if match["word"] else 0)
    if match["numeral"]:
        value = numeral_value(match["numeral"])
        value = value + Decimal("0.5") if match["half"] else value
    elif below := int(match["below"] or match["under"] or 0):
        value = int(match["whole"] or 0) + Decimal(match["above"] or match["over"]) / below
    else:
        return None
    return value.copy_negate() if match["sign"] and value else value
