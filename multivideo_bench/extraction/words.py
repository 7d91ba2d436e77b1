"""Splits text into words in a form that ignores spelling: "Three metres" and "3 m" are the same two words."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from multivideo_bench.extraction.patterns import UNSPACED, compiled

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
    grey gray 灰 | color colour | center centre | rear back | ok okay | and & 和 | to 到 向
    | % percent | degree ° 度 ^\\circ
    | video clip vid 视频 | m meter metre 米 | km kilometer kilometre 公里
    | cm centimeter centimetre 厘米 | kg kilogram kilo 公斤 千克
    | sec s 秒 | min minute 分钟 | h hr hour 小时 | ft foot feet
    | 1 single | is are was were | people person | cannot can't
    | red 红 | blue 蓝 | green 绿 | yellow 黄 | black 黑 | white 白 | purple 紫 | orange 橙 | brown 棕
    | pink 粉 粉红 | gold golden 金 | silver 银 | left 左 | right 右 | front 前 | behind 后
    | east 东 | south 南 | west 西 | north 北
    | southeast 东南 | southwest 西南 | northeast 东北 | northwest 西北
"""
_SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "万": 10**4, "亿": 10**8}
_HUE = "[红蓝绿黄黑白灰紫橙棕粉金银]"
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
  | (?P<chinese> (?!一[样起些直致定般下共边旁侧会]|十分|两者
                  |(?<=进)一步|(?<=[数看想])一[数看想]|(?<=是)一[个种段]\w{{3}})
                [零一二两三四五六七八九十]{{1,3}} )
  | (?P<glossed> 粉红色? | {_HUE}(?:色|(?={_HUE}色)) | (?<![^\W是为]){_HUE}(?=的|\b)
               | (?!左右)(?<!左)[左右][边侧面方]?
               | (?<=[左右])[前后]方? | (?<!最)[前后][边面方] | [东西][南北][边侧面方]?
               | (?<=[正朝向往])[东南西北][边侧面方]? | [东南西北](?:[边侧面方]|\b(?<!东西)) )
  | (?P<item> \n\ {{0,8}}[2-9][.)]\ {{1,4}}(?=video|clip|视频) )
  | (?P<stop> [.!?](?![^\s⟧]) | \n | [⟦⟪⟧] )
  | \^\ *\\circ | 视频 | 分钟 | 小时 | 公[里斤] | 厘米 | 千克
  | [{UNSPACED}%°&] | [^\W\d{UNSPACED}]++(?:'[a-z]{{1,2}}\b)?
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
        elif found in _SCALES and words and compiled(r"[0-9]{1,9}(?:\.[0-9]+)?").fullmatch(words[-1].form):
            value, start, _ = words.pop()
            words.append(Word(str(round(float(value) * _SCALES[found])), start, match.end()))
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
        case "item":
            return "then"
        case "digits":
            return re.sub(r"^0(?=\d:)|(?<=\d)\.0{1,9}$", "", word.replace(",", ""))
        case "english":
            return str(english_number(word))
        case "chinese":
            return str(_chinese_number(word))
        case "glossed":
            return _SAME[word.rstrip("色边侧面方")]
        case "ordinal":
            number = word.strip("第个段位stndrh")
            return f"{number if number.isdigit() else _chinese_number(number)}th"
    return _spelling(word)


def _spelling(word: str) -> str:
    """A word less its accents and plural, and "east" for "eastward"."""
    word = "".join(char for char in unicodedata.normalize("NFD", word) if not unicodedata.combining(char))
    if len(word) > 3 and word.endswith("s") and not word.endswith(("ss", "'s")):
        word = word[:-1]
    word = re.sub("(?<=..)ie$", "y", word)
    word = re.sub("(?<=[ts][th])(?:ward|bound)$", "", word)
    return _SAME.get(word) or word.replace("lled", "led")
