"""Finds options that are named by their place in the list."""

from collections.abc import Iterator, Sequence

from multivideo_bench.extraction.patterns import compiled
from multivideo_bench.extraction.result import Mention, MentionType
from multivideo_bench.extraction.wordings import own_wording
from multivideo_bench.extraction.words import ORDINALS, split_words

_PLACE = rf"""(?P<place> \b(?:{"|".join(ORDINALS)}|[0-9]{{1,2}}(?:st|nd|rd|th)|last)\b
                      | 第[1-9一二三四五六七八九十] | 最后一 )"""
# In a description "the second one" is a thing, so without "option" it must be all that is answered.
_ANNOUNCED = r"(?:\A|(?<=answer:)|(?<=answer\ is)|(?<=choose)|(?<=pick)|(?<=答案[是:])|(?<=[⟦⟪选]))"
_POSITIONS = {
    "outright": rf"(?i) (?:\bthe\ )? {_PLACE} (?:\ (?:option|choice)\b|个?选项|项)",
    "numbered": r"(?i) (?:\boption\ |选项) (?P<place>[0-9]{1,2}) (?![0-9])",
    "alone": rf"""(?i) {_ANNOUNCED} \ {{0,4}} (?:the\ )? {_PLACE} (?:\ one|个)?
                 (?P<video>\ video|\ clip|视频)? (?=[\ .!⟧]{{0,12}}\Z)""",
}


def find_positions(text: str, choices: Sequence[str]) -> Iterator[Mention]:
    """Options named as "the second option" or, where that is no option's text, "option 2", "the last one"."""
    if not compiled(rf"(?i){_PLACE}|option\ \d|选项\d").search(text):
        return
    wordings = [own_wording(choice) for choice in choices]
    is_counting = any(form[0].isdigit() or form == "last" for wording in wordings for form in wording)
    for way, pattern in _POSITIONS.items():
        for match in compiled(pattern).finditer(text):
            form = split_words(match["place"])[0].form.removesuffix("th")
            number = int(form) if form.isdigit() else len(choices)
            if not 0 < number <= len(choices):
                continue
            is_clear = not is_counting and match.lastgroup != "video"
            if way == "outright" or is_clear or wordings[number - 1] == ("video", str(number)):
                yield Mention(*match.span(), MentionType.LABEL, frozenset([number - 1]))
