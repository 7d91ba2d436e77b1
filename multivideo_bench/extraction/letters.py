"""Finds option letters, and tells them from articles, pronouns, initials and names."""

import re
from collections.abc import Iterator

from multivideo_bench.extraction.patterns import UNSPACED, any_of, compiled
from multivideo_bench.extraction.phrases import ANSWER_ABROAD, IS_ABROAD, OPTION
from multivideo_bench.extraction.result import Mention, MentionType

_WORD_CHARACTER = rf"[^\W{UNSPACED}\uac00-\ud7af]"
_LETTER = rf"""
    (?P<option> (?i:{OPTION}|option(?=(?-i:[A-Z]))) [\ \#-]*+ (?i:letter\ +)? )?
    (?P<open> [(\[<]\ *+ )?
    (?:(?<!{_WORD_CHARACTER})|(?<=nswer|ption|er\ is)(?=[A-Z]))
    (?<![A-Za-z]') (?<![°\\]) (?P<letter>[A-Za-z]) (?!{_WORD_CHARACTER})
    (?(open) (?P<close> \ *+[)\]>] )? | (?P<paren>\))? )
    (?P<suffix> \ ?(?:选项|项) )?
"""
_ITEM = r"[A-Z][.:)]\ +(?:[A-Z\d]|[a-z]+\ )"
# What may come straight before a letter; any other word makes it a name, as in "person B".
_LEADS_IN = any_of("""
    is | are | was | be | been | being | s | seems? | remains? | becomes? | answers? | ans | options | choices
    final | so | thus | hence | therefore | then | but | and | or | nor | not | neither | either | both | than
    that | if | with | for | to | on | of | as | at | over | out | between | towards? | except | only | just
    also | still | in | now | maybe | perhaps | indeed | yes | no | because | since | while | although
    though | whereas | why
    (?:pick|select|guess|say|think|prefer|mark|suggest|support|favou?r|reject|discard|mean|fit|want)s?
    (?:choose|leave|make|give|take|eliminate|exclude|believe|indicate|conclude)s? | chose | meant | said
    match(?:es|ing)? | confirms? | go | like | it | us | me | correct | unlike | reckon | by | from | gets?
    keep | vote | lean | balance | (?!building|painting|drawing)[a-z]+(?:ing|ed) | [a-z]+ly | [a-z]
""")
_NAMED = r"(?<![A-Za-z])[A-Za-z]++\ \Z|(?:人物|球员|商店|位置|视频|颜色|点|物体|维生素)\ ?\Z"
_THING = any_of("""
    person | player | man | woman | boy | girl | group | team | point | position | location | area | shop
    store | colou?r | object | item | car | room | building | sign | 人物 | 球员 | 商店 | 位置 | 颜色 | 物体
    点
""")
_NAME = rf"(?i:{_THING}) \ *+ ([A-Z]) (?![A-Za-z])"
_INTRODUCED = rf"(?i)(?:{_LEADS_IN}|{ANSWER_ABROAD}|{IS_ABROAD})\Z"
# What may follow the letters A and I, but hardly the article or the pronoun.
_FOLLOWS = any_of("""
    is | isn't | and | or | nor | because | since | as | but | given | based | due | with | for | here | over
    not | seems | appears | looks | fits | matches | describes | says | has | does | doesn't | remains | makes
    wins | corresponds | aligns | shows | states | best [a-z]+s | instead | rather | though | then | which
    it | the | this | that | in | if | so
""")
_FOLLOWS_A = any_of(
    "was | would | could | should | must | might | may | can | cannot | can't | will | [a-z]+ly [a-z]+s"
)
_PLAIN_WORD = rf"""
    (?: (?<![a-z,]\ )A | a ) \ ++ (?!(?i:{_FOLLOWS})|{_FOLLOWS_A}) (?=[a-z\d]|[A-Z][A-Za-z-])
  | [Ii] (?: ' | \ ++(?!{_FOLLOWS})(?=[a-z]) )
  | [A-Za-z] (?: -[a-z] | '[a-rt-z] | \.[A-Za-z]\. | \ *+[=+] | &[A-Z]\ [a-z] )
  | (?<=\b[A-Za-z]\.)[A-Za-z]\. | [Nn]/[Aa] | (?<=[Nn]/)[Aa] | (?<=[a-z]-)[A-Za-z] | (?<=[\d+]\ )[a-z]
  | [A-Z]\.\ [A-Z]\.\ [A-Z][a-z] | (?:(?<=\b[A-Z]\.\ )|(?<=\b[MD][rs]\.\ ))[A-Z]\.\ [A-Z][a-z]
"""


def find_letters(text: str, count: int) -> Iterator[Mention]:
    """Every letter in cleaned `text` that may stand for one of `count` options, or for one past them."""
    next_item = None
    for match in compiled(_LETTER).finditer(text):
        letter = match["letter"]
        option = ord(letter.upper()) - ord("A")
        is_item = compiled(_ITEM).match(text, match.start("letter")) is not None
        # In "A. Red B. Blue" the B follows a word, yet names nothing.
        is_label = _is_label(text, match) or (is_item and option == next_item)
        if not is_label and (is_plain_word(text, match.start("letter")) or _is_named(text, match)):
            continue
        next_item = option + 1 if is_item else None
        start = match.start() if match["close"] or not match["open"] else match.start("letter")
        if option < count:
            yield Mention(
                start, match.end(), MentionType.LABEL if is_label else MentionType.LETTER, frozenset([option])
            )
        elif letter.isupper():
            yield Mention(start, match.end(), MentionType.STRAY, frozenset())


def find_names(text: str) -> set[str]:
    """The letters that cleaned `text` uses as names of people, places or things."""
    return set(compiled(_NAME).findall(text))


def is_plain_word(text: str, at: int) -> bool:
    """Whether the letter at a position is an article, a pronoun, an initial or part of a word."""
    return compiled(_PLAIN_WORD).match(text, at) is not None


def _is_label(text: str, match: re.Match[str]) -> bool:
    if match["close"] or match["suffix"] or (match["option"] and match["letter"] not in "ai"):
        return True
    return bool(match["paren"]) and not _is_named(text, match)


def _is_named(text: str, match: re.Match[str]) -> bool:
    at = match.start("letter")
    if text.startswith("A:", at) and "Q:" in text[max(0, at - 200) : at]:
        return True
    before = text[max(0, at - 20) : at]
    if match["option"] or not compiled(_NAMED).search(before):
        return False
    return not compiled(_INTRODUCED).search(before)
