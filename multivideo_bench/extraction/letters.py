"""Finds options that are named by letter or by place, and tells letters from articles, initials and names."""

from collections.abc import Iterator

from multivideo_bench.extraction.lexicon import grammar, outline
from multivideo_bench.extraction.numerals import ORDINAL, ordinal_value
from multivideo_bench.extraction.patterns import UNSPACED, compiled
from multivideo_bench.extraction.result import Mention, Naming
from multivideo_bench.extraction.texts import Options

_WORD_CHARACTER = rf"[^\W{UNSPACED}\uac00-\ud7af]"
_LETTERS = rf"""
    (?:(?<!{_WORD_CHARACTER})|(?<=nswer|ption|er\ is)(?=[A-Z])) (?<![A-Za-z]') (?<![°\\∠△^])
    (?P<letters>[A-Z]{{1,26}}+|[a-z]) (?!{_WORD_CHARACTER})"""
_LABEL = r"(?i)(?:(?:\b(?:options?|choices?|caption|sentence|statement{})|[选選][项項])[\ \#-]*)?(?P<open>[(\[<]\ *)?\Z"
_CLOSE = r"(?P<close>\ *[)\]>])?(?P<suffix>\ ?选?项)?"
# What may follow the letters A and I, but hardly the article or the pronoun.
_FOLLOWS = r"""(?i:is|isn't|and|n?or|because|since|as|but|given|based|due|with|for|here|over|not|seems|appears
    |looks|fits|matches|describes|says|has|does|doesn't|remains|makes|wins|corresponds|aligns|shows|stands
    |states|best\ [a-z]+s|instead|rather|though|then|which|it|the|this|that|in|if|so|on)\b"""
_PLAIN_WORD = rf"""
    (?: (?<![a-z,]\ )A | a ) \ ++ (?!{_FOLLOWS}|(?:was|[wc]ould|should|must|might|may|can(?:not)?|will|\w+ly\ \w+s)\b)
    (?=[a-z\d]|[A-Z][A-Za-z-])
  | [Ii] (?: ' | \ ++(?!{_FOLLOWS})(?=[a-z]) | ,\ for )
  | [A-Za-z] (?: -[a-z] | -[A-Z][a-z] | '(?!s\b) | \.[A-Za-z]\. | \ *+[=+^<×] | &[A-Z]\ [a-z] | \ {{1,2}}\d\ \  | \((?:\w\ ?[,)]|\d) )
  | (?<=\b[A-Za-z]\.)[A-Za-z]\. | [Nn]/[Aa] | (?<=[Nn]/)[Aa] | (?<=[a-z]-)[A-Za-z] | (?<=[\d+=]\ )[a-z] | (?<==\ \()[a-z] | (?<==\ )(?<![A-Za-z]{{3}}\ =\ )[A-Z]
  | [A-Z]\.\ [A-Z]\.\ [A-Z][a-z] | (?:(?<=\b[A-Z]\.\ )|(?<=\b[MD][rs]\.\ ))[A-Z]\.\ [A-Z][a-z]
"""
_PLACE = rf"""(?i) (?:\bthe\ )? (?P<place>{ORDINAL}|\blast|最后一个?) (?:\ (?:option|choice)\b|选?项)
  | (?:\b(?:option|choice|caption|sentence)\ |选项) (?P<number>[0-9]{{1,2}}) (?![0-9]|\.\d)
  | (?:\A|(?<=answer:)|(?<=\ is)|(?<='s)|(?<=choose)|(?<=pick)|(?<=答案[是:])|(?<=[⟦⟪选])) \ {{0,4}} (?:the\ )?
    (?P<alone>{ORDINAL}|last) (?:\ one|(?P<video>\ video|\ clip))? (?=[\ .!⟧]{{0,12}}\Z|:)"""
_COUNTING = rf"(?i)(?:the\ )?(?:{ORDINAL}|last)(?:\ \w+)?\W*|(?:\w+\ )?\d+\W*"


def find_letters(text: str, choices: tuple[str, ...], question: str) -> Iterator[Mention[Options]]:
    """Every letter in cleaned `text` that may stand for an option, or for one past the last.

    A word that `question` puts before its letters, as in "Plan A:", makes a letter a label like "option".
    """
    own = compiled(r"(?m)^([A-Za-z]+)\ A:").search(question) if " A:" in question else None
    labelled = compiled(_LABEL.format(f"|{own[1]}" if own else ""))
    next_item = None
    for match in compiled(_LETTERS).finditer(text):
        letters, (start, end) = match["letters"], match.span()
        options = frozenset(ord(letter) - ord("A") for letter in letters.upper())
        if len(letters) > 1 and (max(options) >= len(choices) or len(options) < len(letters)):
            continue
        before = labelled.search(text, max(0, start - 16), start)
        after = compiled(_CLOSE).match(text, end)
        assert before and after
        is_worded = len(before[0]) > len(before["open"] or "") and (letters not in "ai" or before["open"])
        is_item = compiled(rf"[A-Z][.:)]\ *(?:[A-Z\d{UNSPACED}]|[a-z]+\ )").match(text, start) is not None
        is_bracketed = before["open"] and after["close"] and not compiled(r"\b[A-Za-z]\Z").search(text, max(0, before.start() - 2), before.start())
        # In "A. Red B. Blue" the B follows a word, yet names nothing.
        is_label = is_worded or is_bracketed or after["suffix"] or (is_item and options == next_item)
        if not is_label and (compiled(_PLAIN_WORD).match(text, start) or (before["open"] and after["close"])):
            continue
        if not is_label and _is_name(text, start):
            if letters.isupper() and choices[: len(choices)] == tuple(map(chr, range(65, 65 + len(choices)))):
                noun = compiled(r"\w+\ \Z").search(text, max(0, start - 16), start)
                if noun and max(options) < len(choices) and len(letters) == 1:
                    yield Mention(noun.start(), end, Naming.PART, options)
            continue
        next_item = {max(options) + 1} if is_item else None
        if is_label or (after["close"] and not before["open"]):
            start = before.start() if after["close"] or not before["open"] else start
            end, is_label = after.end() if before["open"] or not is_worded or after["suffix"] else end, True
        if max(options) < len(choices):
            # "(a) The mass is ..." is a part of the question.
            is_part = len(letters) > 1 or (letters.islower() and (compiled(r"\ +[A-Z\d]").match(text, end) if is_label else len(text) > 80))
            naming = Naming.PART if is_part else Naming.LABEL if is_label else Naming.LETTER
            yield Mention(start, end, naming, options)
        elif letters.isupper():
            yield Mention(start, end, Naming.STRAY, None)


def _is_name(text: str, at: int) -> bool:
    """Whether a letter comes straight after a noun, as in "person B", or answers a "Q:"."""
    if text.startswith("A:", at) and "Q:" in text[max(0, at - 200) : at]:
        return True
    before = compiled(rf"(?:[\w']+\ )?(?:[A-Za-z]{{2,}}\ |[{UNSPACED}]{{1,4}}\ ?)\Z").search(text, max(0, at - 24), at)
    return bool(before and grammar(r"WORD\Z").search(outline(before[0])) or (before and before[0].endswith(("oints ", "ertices "))))


def find_places(text: str, choices: tuple[str, ...]) -> Iterator[Mention[Options]]:
    """Options named as "the second option", "option 2" or, where that is no option's text, "the last one"."""
    if not compiled(r"(?i)option|choice|caption|sentence|项|(?:st|nd|rd|th|one|video|clip)[\ .!⟧]*(?:\Z|:)").search(text):
        return
    for match in compiled(_PLACE).finditer(text):
        place = (match["place"] or match["alone"] or "").lower()
        number = len(choices) if place.startswith(("last", "最")) else ordinal_value(place) if place else int(match["number"])
        if not 0 < number <= len(choices):
            continue
        is_counting = not match["place"] and any(map(compiled(_COUNTING).fullmatch, choices))
        is_its_video = choices[number - 1].lower().rstrip(".") == f"video {number}"
        if is_its_video or not (is_counting or match["video"]):
            yield Mention(*match.span(), Naming.LABEL, frozenset([number - 1]))
