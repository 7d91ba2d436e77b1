"""Splits text into words in a form that ignores spelling: "Three metres" and "3 m" are the same two words."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from multivideo_bench.scoring.extraction.patterns import UNSPACED, compiled

STOP = "."

_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
ORDINALS = _ORDINALS.split()
_VALUES = {word: value for value, word in enumerate(_SMALL.split())} | {
    word: 10 * value for value, word in enumerate(_TENS.split(), 2)
}
_TIMES = {"once": "1", "twice": "2", "thrice": "3"}
_CHINESE_DIGITS = {digit: value for value, digit in enumerate("零一二三四五六七八九")} | {"两": 2}
_SPELLINGS = """
    grey gray | color colour | center centre | rear back | ok okay | and & | % percent | degree ° 度 ^\\circ
    | video clip vid 视频 | m meter metre 米 | km kilometer kilometre | cm centimeter centimetre | kg kilogram
    | sec s 秒 | min minute 分钟 | h hr hour 小时 | ft foot feet
    | 1 single | is are was were | people person | cannot can't
"""
_SAME = {word: f"{value}th" for value, word in enumerate(ORDINALS, 1)} | {
    word: group.split()[0] for group in _SPELLINGS.split("|") for word in group.split()
}

_BELOW_100 = rf"""(?:(?:{"|".join(_TENS.split())})(?:[-\ ](?:{"|".join(_SMALL.split()[1:10])})\b)?
    |{"|".join(_SMALL.split())})\b"""
NUMBER_IN_WORDS = rf"(?:(?:a|{_BELOW_100})\ hundred\b(?:\ (?:and\ )?{_BELOW_100})?|{_BELOW_100})"
_WORD = rf"""(?i)
    (?P<ordinal> \d{{1,4}}(?:st|nd|rd|th)\b | 第(?:\d{{1,4}}|[一二三四五六七八九十]{{1,3}})[个段位]? )
  | (?P<digits> (?:(?<![\w)%-])-)? (?:\d{{1,3}}(?:,\d{{3}})++(?!\d)|\d++) (?:[.:/]\d++)*+ )
  | (?P<english> {NUMBER_IN_WORDS} )
  | (?P<chinese> (?!一[样起些直致定般下共边旁侧]|十分|两者)[零一二两三四五六七八九十]{{1,3}} )
  | (?P<stop> [.!?](?![^\s⟧]) | \n | [⟦⟪⟧] )
  | \^\ *\\circ | 视频 | 分钟 | 小时 | [{UNSPACED}%°&] | [^\W\d{UNSPACED}]++(?:'[a-z]{{1,2}}\b)?
"""


class Word(NamedTuple):
    """A word's common form and its place."""

    form: str
    start: int
    end: int


def split_words(text: str) -> list[Word]:
    """The words, numbers and full stops of cleaned text; other punctuation is dropped."""
    words = []
    for match in compiled(_WORD).finditer(text):
        found = match[0].lower()
        if found in _TIMES:
            words += [Word(_TIMES[found], *match.span()), Word("time", *match.span())]
        elif found in ("second", "seconds") and words and is_number(words[-1].form):
            words.append(Word("sec", *match.span()))
        else:
            words.append(Word(_form(match.lastgroup, found), *match.span()))
    return words


def is_number(form: str) -> bool:
    """Whether a word's form is that of a cardinal number."""
    return form[-1:].isdigit()


def english_number(words: str) -> int:
    """The value of a match of NUMBER_IN_WORDS."""
    value = 0
    for word in re.split("[- ]", words):
        value = max(value, 1) * 100 if word == "hundred" else value + _VALUES.get(word, 0)
    return value


def _chinese_number(digits: str) -> int:
    tens, ten, units = digits.rpartition("十")
    return (10 * _CHINESE_DIGITS.get(tens, 1) if ten else 0) + _CHINESE_DIGITS.get(units[-1:], 0)


@lru_cache(maxsize=4096)
def _form(kind: str | None, word: str) -> str:
    match kind:
        case "stop":
            return STOP
        case "digits":
            return re.sub(r"^0(?=\d:)|(?<=\d)\.0{1,9}$", "", word.replace(",", ""))
        case "english":
            return str(english_number(word))
        case "chinese":
            return str(_chinese_number(word))
        case "ordinal":
            number = word.strip("第个段位stndrh")
            return f"{number if number.isdigit() else _chinese_number(number)}th"
    word = "".join(char for char in unicodedata.normalize("NFD", word) if not unicodedata.combining(char))
    if len(word) > 3 and word.endswith("s") and not word.endswith(("ss", "'s")):
        word = word[:-1]
    return _SAME.get(word) or word.replace("lled", "led")
