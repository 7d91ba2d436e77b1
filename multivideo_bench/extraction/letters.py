"""Finds options that are named by letter or by place, and tells letters from articles, initials and names."""

import re
from collections.abc import Iterator

from multivideo_bench.extraction.lexicon import grammar, outline
from multivideo_bench.extraction.numerals import ORDINAL, ordinal_value
from multivideo_bench.extraction.patterns import UNSPACED, compiled
from multivideo_bench.extraction.result import Mention, Naming, Span
from multivideo_bench.extraction.texts import Options

_WORD_CHARACTER = rf"[^\W{UNSPACED}\uac00-\ud7af]"
_LETTERS = rf"""
    (?:(?<!{_WORD_CHARACTER})|(?<=nswer|ption|er\ is)(?=[A-Z])) (?<![A-Za-z]') (?<![°\\∠△^]) (?<!\b[A-Za-z]\()
    (?:[A-Z]{{1,26}}+|[a-z]) (?!{_WORD_CHARACTER})"""
_LABEL = r"""(?i) (?:(?:\b(?:options?|choices?|caption|sentence|statement{})|[选選][項项])[\ \#-]*)?
    (?P<open>[(\[<]\ *)?\Z"""
_ITEM = rf"[A-Z][.:)]\ *(?:[A-Z\d{UNSPACED}]|[a-z]+\ )"
_CLOSE = r"(?P<close>\ *[)\]>])?(?P<suffix>\ ?选?项)?"
# What may follow the letters A and I, but hardly the article or the pronoun.
_FOLLOWS = r"""(?i:is|isn't|and|n?or|because|since|as|but|given|based|due|with|for|here|over|not|seems|appears
    |looks|fits|matches|describes|says|has|does|doesn't|remains|makes|wins|corresponds|aligns|shows|stands
    |states|best\ [a-z]+s|instead|rather|though|then|which|it|the|this|that|in|if|so|on)\b"""
# Articles, pronouns, variables, abbreviations and initials.
_PLAIN_WORD = rf"""
    (?: (?<![a-z,]\ )A | a ) \ ++
    (?!{_FOLLOWS}|(?:was|[wc]ould|should|must|might|may|can(?:not)?|will|\w+ly\ \w+s)\b)
    (?=[a-z\d]|[A-Z][A-Za-z-])
  | [Ii] (?: ' | \ ++(?!{_FOLLOWS})(?=[a-z]) | ,\ for )
  | [A-Za-z] (?: -[a-z] | -[A-Z][a-z] | '(?!s\b) | \.[A-Za-z]\. | &[A-Z]\ [a-z]
               | \ *+[=+^<×] | \ {{1,2}}\d\ \  | \((?:\w\ ?[,)]|\d) )
  | (?<=[\d+=]\ )[a-z] | (?<=\([a-z],\ )[a-z] | (?<==\ \()[a-z] | (?<==\ )(?<![A-Za-z]{{3}}\ =\ )[A-Z]
  | (?<=\b[A-Za-z]\.)[A-Za-z]\. | [Nn]/[Aa] | (?<=[Nn]/)[Aa] | (?<=[a-z]-)[A-Za-z]
  | [A-Z]\.\ [A-Z]\.\ [A-Z][a-z] | (?:(?<=\b[A-Z]\.\ )|(?<=\b[MD][rs]\.\ ))[A-Z]\.\ [A-Z][a-z]
"""
_PLACE = rf"""(?i) (?:\bthe\ )? (?P<place>{ORDINAL}|\blast|最后一个?) (?:\ (?:option|choice)\b|选?项)
  | (?:\b(?:option|choice|caption|sentence)\ |选项) (?P<number>[0-9]{{1,2}}) (?![0-9]|\.\d)
  | (?:\A|(?<=answer:)|(?<=\ is)|(?<='s)|(?<=choose)|(?<=pick)|(?<=答案[是:])|(?<=[⟦⟪选])) \ {{0,4}}
    (?:the\ )? (?P<alone>{ORDINAL}|last) (?:\ one|(?P<video>\ video|\ clip))? (?=[\ .!⟧]{{0,12}}\Z|:)"""
_COUNTING = rf"(?i)(?:the\ )?(?:{ORDINAL}|last)(?:\ \w+)?\W*|(?:\w+\ )?\d+\W*"


def find_letters(text: str, choices: tuple[str, ...], question: str) -> Iterator[Mention[Options]]:
    """Every letter in cleaned `text` that may stand for an option, or for one past the last.

    A word that `question` puts before its letters, as in "Plan A:", makes a letter a label like "option".
    """
    own = compiled(r"(?m)^([A-Za-z]+)\ A:").search(question) if " A:" in question else None
    labelled = compiled(_LABEL.format(f"|{own[1]}" if own else ""))
    next_item = None
    for match in compiled(_LETTERS).finditer(text):
        letters, (start, end) = match[0], match.span()
        options = frozenset(ord(letter) - ord("A") for letter in letters.upper())
        is_option = max(options) < len(choices)
        if len(letters) > 1 and (not is_option or len(options) < len(letters)):
            continue
        is_item = compiled(_ITEM).match(text, start) is not None
        # In "A. Red B. Blue" the B follows a word, yet names nothing.
        label = _label(text, match, labelled, is_listed=is_item and options == next_item)
        if not label and compiled(_PLAIN_WORD).match(text, start):
            continue
        if not label and _is_name(text, start):
            # Where the option's text is its letter, "figure B" words it.
            noun = compiled(r"\w+\ \Z").search(text, max(0, start - 16), start)
            if noun and is_option and choices[min(options)] == letters:
                yield Mention(noun.start(), end, Naming.TEXT, options)
            continue
        next_item = frozenset([max(options) + 1]) if is_item else None
        start, end = label or (start, end)
        # "(a) The mass is ..." answers a part of the question. A small letter in a long text is a variable.
        is_small = letters.islower() and (
            compiled(r"\ +[A-Z\d]").match(text, end) if label else len(text) > 80
        )
        naming = Naming.PART if len(letters) > 1 or is_small else Naming.LABEL if label else Naming.LETTER
        if is_option or letters.isupper():
            yield Mention(start, end, naming if is_option else Naming.STRAY, options if is_option else None)


def _label(text: str, letter: re.Match[str], labelled: re.Pattern[str], *, is_listed: bool) -> Span | None:
    """A letter with the word or brackets that make it a label, if it has any."""
    start, end = letter.span()
    before, after = labelled.search(text, max(0, start - 16), start), compiled(_CLOSE).match(text, end)
    assert before and after
    is_worded = len(before[0]) > len(before["open"] or "") and (letter[0] not in "ai" or before["open"])
    is_closed = after["close"] and (
        before["open"] or not (compiled(_PLAIN_WORD).match(text, start) or _is_name(text, start))
    )
    if not (is_worded or is_closed or after["suffix"] or is_listed):
        return None
    return (
        before.start() if after["close"] or not before["open"] else start,
        after.end() if before["open"] or not is_worded or after["suffix"] else end,
    )


def _is_name(text: str, at: int) -> bool:
    """Whether a letter comes straight after a noun, as in "person B", or answers a "Q:"."""
    if text.startswith("A:", at) and "Q:" in text[max(0, at - 200) : at]:
        return True
    before = compiled(rf"(?:[\w']+\ )?(?:[A-Za-z]{{2,}}\ |[{UNSPACED}]{{1,4}}\ ?)\Z").search(
        text, max(0, at - 24), at
    )
    if before is None:
        return False
    return (
        before[0].endswith(("oints ", "ertices "))
        or grammar(r"WORD\Z").search(outline(before[0])) is not None
    )


def find_places(text: str, choices: tuple[str, ...]) -> Iterator[Mention[Options]]:
    """Options named as "the second option", "option 2" or, where that is no option's text, "the last one"."""
    if not compiled(
        r"(?i)option|choice|caption|sentence|项|(?:st|nd|rd|th|one|video|clip)[\ .!⟧]*(?:\Z|:)"
    ).search(text):
        return
    for match in compiled(_PLACE).finditer(text):
        place = (match["place"] or match["alone"] or "").lower()
        number = (
            len(choices)
            if place.startswith(("last", "最"))
            else ordinal_value(place)
            if place
            else int(match["number"])
        )
        if not 0 < number <= len(choices):
            continue
        is_counting = not match["place"] and any(map(compiled(_COUNTING).fullmatch, choices))
        is_its_video = choices[number - 1].lower().rstrip(".") == f"video {number}"
        if is_its_video or not (is_counting or match["video"]):
            yield Mention(*match.span(), Naming.LABEL, frozenset([number - 1]))
