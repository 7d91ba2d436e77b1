"""Numbers in digits, in English words and in Chinese."""

import re
from decimal import Decimal

_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = (
    {word: value for value, word in enumerate(_SMALL.split())}
    | {word: 10 * value for value, word in enumerate(_TENS.split(), 2)}
    | {digit: value for value, digit in enumerate("零一二三四五六七八九")}
    | {"两": 2, "a": 1}
)
_SCALES = {"十": 10, "dozen": 12, "hundred": 100, "百": 100, "千": 1000}
_GROUPS = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "万": 10**4, "亿": 10**8}
_ONES = "|".join(_SMALL.split()[1:10])
_BELOW_100 = rf"(?:(?:{'|'.join(_TENS.split())})(?:[-\ ](?:{_ONES})\b)?|{'|'.join(_SMALL.split())})\b"
IN_WORDS = rf"(?:(?:a|{_BELOW_100})\ hundred\b(?:\ (?:and\ )?{_BELOW_100})?|{_BELOW_100})"
_GROUP = r"\ (?:thousand|million|billion|dozen)\b"
# The bounds keep a run of digits that is no quantity from being read as one.
DIGITS = r"(?:[0-9]{1,30}+(?:\.[0-9]{1,30}+)?+|\.[0-9]{1,30}+)(?:e[-+]?[0-9]{1,2}+)?+(?![0-9])"
NUMERAL = rf"""(?>
    (?<![0-9.]) (?:[0-9]{{1,3}}(?:,[0-9]{{3}}){{1,9}}(?![0-9])(?:\.[0-9]{{1,30}})?|{DIGITS})
    (?:{_GROUP}|[万亿])?
  | (?<![a-z]) (?:a(?={_GROUP})|{IN_WORDS}) (?:{_GROUP}(?:\ (?:and\ )?{IN_WORDS})?){{0,3}}
    (?:\ point(?:\ (?:zero|{_ONES})\b){{1,9}})?
  | [零一二两三四五六七八九十][零一二两三四五六七八九十百千万亿]{{0,15}} (?:点[零一二三四五六七八九]{{1,9}})?
)"""
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
PLACES = {word: place for place, word in enumerate(_ORDINALS.split(), 1)}
ORDINAL = rf"""(?:\b(?:{"|".join(PLACES)}|[0-9]{{1,4}}(?:st|nd|rd|th))\b
    |第(?:[0-9]{{1,4}}|[一二三四五六七八九十]{{1,3}})[个段位]?)"""


def ordinal_value(ordinal: str) -> int:
    """The value of a match of ORDINAL in lower case."""
    return PLACES.get(ordinal) or int(numeral_value(ordinal.strip("第个段位stndrh")))


def numeral_value(numeral: str) -> Decimal:
    """The value of a match of NUMERAL."""
    whole, *decimals = re.split("point|点", numeral.lower().replace(",", ""))
    total = group = last = Decimal(0)
    for word in re.findall(r"[0-9.][0-9.e+-]*|[a-z]+|\w", whole):
        if word == whole and word[0] in "0123456789.":
            return Decimal(word)
        if word in _GROUPS:
            total, group, last = total + (group + last) * _GROUPS[word], Decimal(0), Decimal(0)
        elif word in _SCALES:
            group, last = group + (last or 1) * _SCALES[word], Decimal(0)
        elif word != "and":
            last += Decimal(_VALUES.get(word, word))
    if clipped := re.search("([百千万])[^零十百千万]$", whole):
        last *= (_SCALES | _GROUPS)[clipped[1]] // 10
    digits = "".join(str(_VALUES[word]) for part in decimals for word in re.findall(r"[a-z]+|\w", part))
    return total + group + last + Decimal(f"0.{digits}")
