"""Finds the orders in which a text puts numbered items."""

import re
from collections.abc import Iterator, Sequence

from multivideo_bench.extraction.counts import list_markers
from multivideo_bench.extraction.markup import clean
from multivideo_bench.extraction.numerals import IN_WORDS, PLACES, numeral_value
from multivideo_bench.extraction.patterns import compiled
from multivideo_bench.extraction.result import Force, Mention, valued

_NOUN = r"(?:(?:video|clip|segment|step|scene|item|event|part|image|frame|shot)s?|视频|片段|步骤)"
_ITEM = rf"""
    (?P<ordinal>{"|".join(PLACES)})\ (?:{_NOUN}|one)\b(?![\ :]*(?:is\ )?(?:{_NOUN}\ ?)?\d)
  | 第(?P<chinese>[一二三四五六七八九十])[个段]
  | (?P<noun>{_NOUN}\ ?\#?)?
    (?:(?<![\d:])(?<!\d\.)(?P<digits>[0-9]{{1,26}}+)(?![.:]\d|[a-z%]|\ sec)
      |(?(noun)(?P<word>{IN_WORDS})|(?!)))
"""
_PLACE = rf"(?i)(?<!at\ )\b({'|'.join(PLACES)}|last)\b(?!\ (?:{_NOUN}|one)\b(?!\ ?\d|\ is))"
_LINK = r"""(?i)(?:[^\w?⟦⟪⟧]|\d+(?:st|nd|rd|th)?[.):]|然后|接着|最后|首先|其次|之后|[再先是到和]
    |\b(?:then|and|next|last(?:ly)?|final(?:ly)?|first|second|third
    |fourth|fifth|followed\ by|follows|before|precedes|to|comes?|goes|is|the|with|end(?:s|ing)?
    |after\ that|afterwards?|at|by|which|that|step|moves?|on)\b)*+"""
_SEQUENCE = (
    r"(?i)\b(?:then|next|last(?:ly)?|finally|followed\ by|after\ that|afterwards?)\b|然后|接着|最后|->|→"
)
_REVERSING = r"(?i)\b(?:after(?!\ that)|preceded|follows(?!\W*\Z)|before\ (?:that|it|this)|earlier)\b|之前"


def spot_orders(
    text: str, count: int, choices: Sequence[str], question: str
) -> Iterator[Mention[tuple[int, ...]]]:
    """Each run of items that are named one after another. It has a value if it names every item once."""
    run: list[tuple[int, int, list[int]]] = []
    for item in _items(text, count, choices):
        if run and not _is_linked(text[run[-1][1] : item[0]], sum(len(each[2]) for each in run) >= count):
            yield from _order(text, run, count, question)
            run = []
        run.append(item)
    yield from _order(text, run, count, question)


def _items(text: str, count: int, choices: Sequence[str]) -> Iterator[tuple[int, int, list[int]]]:
    """Where each item is named, by its text or its number. "231" names three."""
    names = {" ".join(clean(choice).lower().split()).rstrip("."): at for at, choice in enumerate(choices, 1)}
    texts = "|".join(re.escape(name) for name in sorted(names, key=len, reverse=True) if len(name) > 1)
    markers = list_markers(text)
    last = (-9, 0)
    for match in re.finditer(
        rf"(?<![a-z])(?P<text>{texts or '(?!)'})(?![a-z0-9])|{_ITEM}", text, re.I | re.X
    ):
        if match.start() in markers or (
            compiled(rf"(?i)[.:)]\ +{_NOUN}\ ?\d").match(text, match.end())
            and (not match["noun"] or text[match.end()] == ":")
        ):
            continue
        if match["text"]:
            numbers = [names.get(match["text"].lower(), 0)]
        elif match["ordinal"]:
            numbers = [PLACES[match["ordinal"].lower()]]
        elif match["digits"] and len(match["digits"]) == count < 10:
            numbers = [int(digit) for digit in match["digits"]]
        else:
            numbers = [int(numeral_value(match["digits"] or match["word"] or match["chinese"]))]
        is_gloss = numbers[0] == last[1] and (match["text"] or text[match.start() - 1] == "(")
        is_gloss = is_gloss and match.start() - last[0] < 5
        yield match.start(), match.end(), [] if is_gloss else numbers
        last = (match.end(), numbers[0])


def _is_linked(between: str, is_complete: bool) -> bool:
    between = compiled(r"\([^()]*\)").sub("", between)
    if is_complete:
        return compiled(r"[\ ,>→-]*(?:then\ )?|\W*\(").fullmatch(between) is not None and "(" not in between
    if len(between) > 300 or compiled(_REVERSING).search(between):
        return False
    is_listed = compiled(r"(?i)[^\n]*\n\s*(?:step\ )?\d+[.):]\s*").fullmatch(between)
    return bool(is_listed or compiled(_LINK).fullmatch(between) or compiled(_SEQUENCE).search(between))


def _order(
    text: str, run: list[tuple[int, int, list[int]]], count: int, question: str
) -> Iterator[Mention[tuple[int, ...]]]:
    order = tuple(number for _, _, numbers in run for number in numbers)
    if len(order) < min(count, 2) or not run:
        return
    start, end = run[0][0], run[-1][1]
    is_whole = len(order) == count and sorted(order) == list(range(1, count + 1))
    said = text[start:end]
    places = compiled(_PLACE).findall(
        text[max(0, start - 24) : start].split(".")[-1] + said + text[end : end + 10].split(".")[0]
    )
    ranks = [PLACES.get(place.lower(), 99) for place in places]
    is_whole = is_whole and ranks == sorted(ranks)
    # "Videos 1, 2 and 3" and a numbered description go through the items without ordering them.
    is_roll_call = order == tuple(sorted(order)) and not compiled(rf"{_SEQUENCE}|>|before").search(said)
    force = Force.NONE if said in question else Force.POINTED if is_whole else Force.PROSE
    if is_roll_call and not compiled(r"(?i)(?:order|sequence|answer|顺序)[^.]*\Z|[⟦⟪]\s*\Z").search(
        text, max(0, start - 60), start
    ):
        force = Force.NONE
    yield valued(start, end, order if is_whole else None, force)
