"""Joins mentions that belong together: a letter with its text, and options named in one breath."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from multivideo_bench.extraction.patterns import any_of, compiled
from multivideo_bench.extraction.result import Mention, MentionType

_PRECEDENCE = (MentionType.LABEL, MentionType.LETTER, MentionType.TEXT, MentionType.PART, MentionType.STRAY)
_LETTERS = (MentionType.LETTER, MentionType.LABEL)
_LABEL_GAPS = ("", ":", ".", "-", "(", ",", ".(", ":(", "=", "|")
_GLOSS_GAPS = ("is", "says", "是")
_AND = any_of("and/or | and | or | nor | as well as | & | / | 和 | 或者? | 与 | 以?及 | 还是 | 也可能是")
_MAYBE = any_of("maybe | perhaps | possibly | (?:it )?(?:might|could|may) be")
_HEDGE = f"(?:{_MAYBE}|{any_of('also | even | then | 是')})"
_LIST_GAP = rf"(?i) \ *+ (?P<comma>[,;]\ *+)? (?:(?P<conjunction>{_AND})\ *+{_HEDGE}?)? \ *+"
_OWN_VERB = r"(?i)\ *+" + any_of("""
    is | isn't | was | has | does | doesn't | shows | seems | fits | matches | would | only | lacks | being
    则 | 是 | 不 | 才 | 错误 | 正确
""")
_GOES_ON = rf"\ *+(?!{_AND})\w"
# In "Compared with Video 1, Video 2 has more" the comma closes a phrase.
_SET_BESIDE = any_of("with | to | than | unlike | between | among | of | besides | 比 | 于")


def join_mentions(text: str, found: Iterable[Mention], choices: Sequence[str]) -> list[Mention]:
    """The mentions of cleaned `text` in order, none overlapping another."""
    return _join_lists(text, _join_labels(text, _outermost(found), choices))


def _outermost(found: Iterable[Mention]) -> list[Mention]:
    """Drop mentions that lie in others. A letter in range beats the same letter as an option's text."""
    kept: list[Mention] = []
    for mention in sorted(found, key=lambda each: (each.start, -each.end, _PRECEDENCE.index(each.kind))):
        if not kept or mention.start >= kept[-1].end:
            kept.append(mention)
        elif kept[-1].kind is MentionType.STRAY:
            kept[-1] = replace(mention, start=kept[-1].start, end=max(mention.end, kept[-1].end))
    return kept


def _join_labels(text: str, mentions: Iterable[Mention], choices: Sequence[str]) -> list[Mention]:
    """Make one mention of "B: Blue" or "Blue (B)", in which the letter decides."""
    joined: list[Mention] = []
    for mention in mentions:
        if joined and (letter := _deciding_letter(text, joined[-1], mention, choices)):
            first = joined.pop()
            opened = "(" in text[first.end : mention.start]
            closing = compiled(r"\ *\)").match(text, mention.end) if opened else None
            joined.append(
                Mention(
                    first.start, closing.end() if closing else mention.end, MentionType.LABEL, letter.options
                )
            )
        else:
            joined.append(mention)
    return joined


def _deciding_letter(text: str, first: Mention, second: Mention, choices: Sequence[str]) -> Mention | None:
    gap = text[first.end : second.start].replace(" ", "")
    if gap in _GLOSS_GAPS and first.kind is MentionType.LABEL and first.options == second.options:
        return first
    if gap not in _LABEL_GAPS:
        return None
    if first.kind in _LETTERS and (first.options <= second.options or _spells(text, second, first, choices)):
        return first
    if second.kind in _LETTERS:
        bracketed = "." not in gap and ("(" in gap or text[second.start] in "([")
        labels_next = first.options != second.options and compiled(r"\ *+\w").match(text, second.end)
        is_text = first.kind not in _LETTERS or _spells(text, first, second, choices)
        return second if bracketed and is_text and not labels_next else None
    if (
        first.kind not in _LETTERS
        or second.kind is not MentionType.TEXT
        or gap == ","
        or _is_negated(text, first)
    ):
        return None
    return first if gap != "." or compiled(r"\ *+(?:[^\w\ ]|\Z)").match(text, second.end) else None


def _spells(text: str, mention: Mention, letter: Mention, choices: Sequence[str]) -> bool:
    """Whether `mention` is the text of the option `letter`, where options are letters themselves."""
    if mention.end - mention.start > 5:
        return False
    return (
        text[mention.start : mention.end].strip("() ").lower()
        == choices[min(letter.options)].strip(". ").lower()
    )


def _follows(pattern: str, text: str, mention: Mention) -> bool:
    """Whether `pattern` comes straight before a mention."""
    before = compiled(rf"(?i)(?:{pattern})\ *\Z").search(text, max(0, mention.start - 16), mention.start)
    return before is not None


def _is_negated(text: str, mention: Mention) -> bool:
    return _follows("not|n't|不是?", text, mention)


def _join_lists(text: str, mentions: Iterable[Mention]) -> list[Mention]:
    """Make one mention of "A, B or D"."""
    joined: list[Mention] = []
    for mention in mentions:
        if joined and joined[-1].options and mention.options and _continues_list(text, joined[-1], mention):
            joined[-1] = replace(joined[-1], end=mention.end, options=joined[-1].options | mention.options)
        else:
            joined.append(mention)
    return joined


def _continues_list(text: str, first: Mention, second: Mention) -> bool:
    gap = compiled(_LIST_GAP).fullmatch(text, first.end, second.start)
    if gap is None:
        return _is_chained(text, first, second)
    conjunction = (gap["conjunction"] or "").strip().lower()
    goes_on = compiled(_GOES_ON).match(text, second.end)
    if (
        (first.kind, second.kind) == (MentionType.TEXT, MentionType.PART)
        and goes_on
        and text[second.start].isalpha()
    ):
        return False
    if not conjunction:
        if MentionType.PART in (first.kind, second.kind) and first.kind is not second.kind:
            return text[first.start : first.end].lower().startswith(("videos", "clips"))
        if first.kind in _LETTERS and second.kind is MentionType.TEXT:
            return False
        if not gap["comma"]:
            return first.kind in _LETTERS
        if goes_on and (";" in gap["comma"] or _follows(_SET_BESIDE, text, first)):
            return False
        if len(first.options) == 1 and _opens_verdict(text, first, second):
            return False
        if len(first.options) == 1 and _is_negated(text, first):
            return compiled(r"\ *+(?:,|n?or\b)").match(text, second.end) is not None
    # In "B, and C is wrong" a new clause starts.
    return conjunction not in ("", "and") or not compiled(_OWN_VERB).match(text, second.end)


def _opens_verdict(text: str, first: Mention, second: Mention) -> bool:
    """Whether `second` starts a clause on other options, as in "The answer is C, A and B are wrong"."""
    announced = compiled(r"(?:\bis|[选是为])\ *\Z").search(text, max(0, first.start - 6), first.start)
    return bool(announced and compiled(r"(?:[A-Z,\ 和]|and){1,24}(?:are\b|[均都])").match(text, second.start))


def _is_chained(text: str, first: Mention, second: Mention) -> bool:
    """Whether two mentions stand in a chain such as "A-B", or are bare letters on successive lines."""
    between = text[first.end : second.start].strip(" ")
    if first.kind is not second.kind or first.kind is MentionType.LABEL:
        return False
    if first.kind is MentionType.TEXT and between.lstrip(", ") in ("then", "然后", "再"):
        return not _is_negated(text, first)
    if between == "就是" or compiled(rf",?\ *{_MAYBE}").fullmatch(between):
        return _follows(f"{_MAYBE}|不是", text, first)
    if between == "\n":
        return (
            first.kind is MentionType.LETTER
            and compiled(r"\ *+(?:\n|\Z)").match(text, second.end) is not None
        )
    return between in ("-", "->", "→", ">", "+") and not _is_negated(text, first)
