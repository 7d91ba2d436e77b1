"""Finds the options' own words in a response."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import lru_cache

from multivideo_bench.extraction.letters import is_plain_word
from multivideo_bench.extraction.patterns import any_of, compiled
from multivideo_bench.extraction.polar import find_polar, is_bare_polar, polar_options
from multivideo_bench.extraction.result import Mention, MentionType
from multivideo_bench.extraction.rewordings import find_rewordings
from multivideo_bench.extraction.wordings import (
    ARTICLES,
    LINKS,
    Wording,
    distinctive_parts,
    own_wording,
    variants,
)
from multivideo_bench.extraction.words import STOP, Word, is_number, split_words

_IDLE = ARTICLES | {"me", "you", "him", "them", "slightly", "very", "per", "个"}
_SEQUENCING = {"1th", "then", "finally", "lastly"}
_MAX_IDLE = 5
_NUMBERED_THING = any_of("""
    videos? | clips? | frames? | steps? | images? | scenes? | parts? | question | 视频 | 步骤
""")
_NO_COUNT_BEFORE = rf"(?i)(?:{_NUMBERED_THING}\#?|[a-z]|\d[-:])\Z"
_NO_COUNT = r"""(?im)
    (?:^|(?<=^\ \ )|(?<=^\()) \d{1,2}[.)]\ +\S       # a numbered list
  | \d[dk]\b | \d+-[a-z] | (?:(?<=the\ )|(?<=all\ )|(?<=these\ )) \w+\ (?:videos|clips)\b | \w+\ frames\b
  | one\ (?:of|another|might|could|can|would|by|after|moment)\b | once\ (?:the|he|she|it|they|we|i|again)\b
  | (?:(?<=the\ )|(?<=this\ )|(?<=that\ )|(?<=which\ )|(?<=other\ )|(?<=each\ )|(?<=no\ )) one\b
"""
# Directions and ordinals in their other senses: "he left the room", "right, so", "first, I look".
_OTHER_SENSE = r"""(?im)
    left\ (?:the|an?|his|her|their|it|to|behind)\b | (?:(?<=\bhe\ )|(?<=she\ )|(?<=they\ )|(?<=has\ )) left
  | right\ (?:now|away|after|before|answer|option|choice)\b
  | (?:(?<=that's\ )|(?<=you're\ )|(?<=you\ are\ )|(?<=\ball\ )) right | (?<=\ba\ ) second\b(?!\ [a-z]{4})
  | (?:^|(?<=[.!?]\ )) (?:right|first|second|third),\ (?!because|since|as\b|not\b|next|near|just|be[sh]i)
"""
_HYPHENATED = r"(?i)\A[a-z]-|-[a-z]\Z"
_ZERO = r"(?i) (?:(?<=there\ are\ )|(?<=there\ were\ )) no(?:ne)?\b | \bnone(?=\ *+(?:[.!⟧]|\Z))"


class _Rank(IntEnum):
    """Where options share a wording, it goes to those with the highest claim on it."""

    NONE = 0
    PART = 1
    VARIANT = 2
    OWN = 3


@dataclass(slots=True)
class _Node:
    """A step in the tree of the options' wordings."""

    following: dict[str, "_Node"] = field(default_factory=dict)
    options: set[int] = field(default_factory=set)
    rank: _Rank = _Rank.NONE


def find_texts(text: str, choices: Sequence[str]) -> list[Mention]:
    """Every place where cleaned `text` words an option; of those that start together, the longest."""
    root = _tree(tuple(choices))
    words = split_words(text) if root.following else []
    found = list(_walk(text, words, root, choices))
    exact = {each.end: each.start for each in found if each.kind is MentionType.TEXT}
    for each in find_rewordings(words, tuple(choices)):
        if each.start < exact.get(each.end, each.end):
            found.append(each)
    if (zero := root.following.get("0")) and zero.options:
        options = frozenset(zero.options)
        found += [
            Mention(*match.span(), MentionType.TEXT, options) for match in compiled(_ZERO).finditer(text)
        ]
    return [*found, *find_polar(text, choices)]


@lru_cache(maxsize=256)
def _tree(choices: tuple[str, ...]) -> _Node:
    polar = polar_options(choices)
    wordings = [
        () if at in polar and is_bare_polar(choice) else own_wording(choice)
        for at, choice in enumerate(choices)
    ]
    root = _Node()
    for option, (wording, part) in enumerate(zip(wordings, distinctive_parts(wordings), strict=True)):
        _add(root, wording, option, _Rank.OWN)
        _add(root, part, option, _Rank.PART)
        for variant in variants(wording):
            _add(root, variant, option, _Rank.VARIANT)
    return root


def _add(node: _Node, wording: Wording, option: int, rank: _Rank) -> None:
    if not wording:
        return
    for form in wording:
        node = node.following.setdefault(form, _Node())
    if rank > node.rank:
        node.options, node.rank = set(), rank
    if rank == node.rank:
        node.options.add(option)


def _walk(text: str, words: Sequence[Word], root: _Node, choices: Sequence[str]) -> Iterator[Mention]:
    resume = 0
    for first, word in enumerate(words):
        if first < resume or word.form not in root.following:
            continue
        last, node = _longest(words, first, root)
        if not node.options or (first == last and _is_look_alike(text, word)):
            continue
        if node.rank is _Rank.PART and compiled(_HYPHENATED).search(
            text, max(0, word.start - 2), words[last].end + 2
        ):
            continue
        options, start, end = node.options, word.start, words[last].end
        if len(options) > 1:
            options = {
                at for at in options if _squeezed(choices[at]) == _squeezed(text[start:end])
            } or options
        if first and _is_its_article(text, words[first - 1], start, choices[min(options)]):
            start = words[first - 1].start
        if first < last:  # "(c)(a)(b)" starts before its first word
            start, end = start - _is_bracketed(text, word), end + _is_bracketed(text, words[last])
        is_part = node.rank is _Rank.PART and not _is_bare_value(text, end, choices[min(options)])
        yield Mention(start, end, MentionType.PART if is_part else MentionType.TEXT, frozenset(options))
        resume = last + 1


def _longest(words: Sequence[Word], first: int, root: _Node) -> tuple[int, _Node]:
    """The last word of the longest option that starts at word `first`, and that option's node."""
    best, node, previous, skipped = (first, root), root, "", 0
    for at in range(first, len(words)):
        form = words[at].form
        if form in node.following:
            node, skipped = node.following[form], 0
            previous = previous if form in LINKS else form
            if node.options:
                best = at, node
        elif skipped < _MAX_IDLE and _is_idle(words[at : at + 2], previous):
            skipped += 1
        else:
            break
    return best


def _is_idle(ahead: Sequence[Word], previous: str) -> bool:
    """Whether a word may come between an option's words: an article, a blank line, an ordering's link."""
    form = ahead[0].form
    if form in _SEQUENCING or (form == "and" and ahead[-1].form in _SEQUENCING):
        return True
    return form in _IDLE or form == previous == STOP or (form in LINKS and is_number(previous))


def _is_look_alike(text: str, word: Word) -> bool:
    """Whether a word only looks like an option: the numbers in "frame 3" and "the one", the pronoun I."""
    if is_number(word.form):
        before = compiled(_NO_COUNT_BEFORE).search(text, max(0, word.start - 12), word.start)
        return bool(before or compiled(_NO_COUNT).match(text, word.start))
    if word.end - word.start == 1:
        return is_plain_word(text, word.start)
    return compiled(_OTHER_SENSE).match(text, word.start) is not None


def _is_bracketed(text: str, word: Word) -> bool:
    return text.endswith("(", 0, word.start) and text.startswith(")", word.end)


def _is_bare_value(text: str, end: int, choice: str) -> bool:
    """Whether a sentence ends on an option's value without its unit: "it shows 70" for "70 km/h"."""
    return choice[:1].isdigit() and compiled(r"(?<=\d)\ *+(?:[.!\n]|\Z)").match(text, end) is not None


def _is_its_article(text: str, word: Word, start: int, choice: str) -> bool:
    """In "A Blue" the A is a letter, unless the option has the article too."""
    if word.form not in ARTICLES or text[word.end : start] != " ":
        return False
    return text[word.start : word.end] != "A" or text[start].islower() or choice.lower().startswith("a ")


def _squeezed(text: str) -> str:
    return "".join(text.split()).rstrip(".").lower()
