"""Reduces a stretch of a response to an outline in which each mention of options is one character.

"The answer is **(B) Blue**, not A or C." becomes "the answer isⓃ,notⓁ.": lower case, no markup, and
spaces only between words. The rules are then fixed patterns, whatever the options are.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

from multivideo_bench.extraction.letters import find_letters, find_names
from multivideo_bench.extraction.markup import clean
from multivideo_bench.extraction.mentions import join_mentions
from multivideo_bench.extraction.patterns import UNSPACED, compiled
from multivideo_bench.extraction.positions import find_positions
from multivideo_bench.extraction.result import Mention, MentionType, Span
from multivideo_bench.extraction.texts import find_texts

_SPEECH = r"""(?i)(?:says|said|shouts|asks|transcript)[:,]?\ ["“][^"”]{8,}\Z"""
_IDLE_SPACE = rf"(?<![^\W{UNSPACED}])\ |\ (?![^\W{UNSPACED}])"


@dataclass(frozen=True, slots=True)
class Outline:
    """The outline of `source`, which starts at `offset` in the response. Positions are those of `text`."""

    text: str
    mentions: dict[int, Mention]
    stops: list[int]
    names: set[str]
    source: str
    offset: int

    def sentence(self, at: int) -> Span:
        """Where the sentence around a position starts, and where its closing mark is."""
        index = bisect_left(self.stops, at)
        start = self.stops[index - 1] + 1 if index else 0
        return start, self.stops[index] if index < len(self.stops) else len(self.text)

    def span(self, at: int) -> Span:
        """The place of a mention in the response."""
        return self.offset + self.mentions[at].start, self.offset + self.mentions[at].end

    def wording(self, at: int) -> str:
        """A mention as it was written."""
        return self.source[self.mentions[at].start : self.mentions[at].end]

    def is_name(self, at: int) -> bool:
        """Whether a mention is a letter that the response also uses as a name, as in "position A"."""
        return self.mentions[at].kind is not MentionType.TEXT and self.wording(at).strip("()") in self.names

    def is_speech(self, at: int) -> bool:
        """Whether a mention lies well inside something that a person is quoted as saying."""
        start = self.mentions[at].start
        return compiled(_SPEECH).search(self.source, max(0, start - 120), start) is not None

    def is_stressed(self, at: int) -> bool:
        """Whether a mention opens a few words in bold that are no heading."""
        mention = self.mentions[at]
        opens = compiled(r"\*\*[\"“]?\Z").search(self.source, max(0, mention.start - 3), mention.start)
        return bool(opens and compiled(r"[^*:\n]{0,20}\*\*(?!:)").match(self.source, mention.end))


def make_outline(response: str, span: Span, choices: Sequence[str], *, lettered: bool) -> Outline:
    """Outline a span of `response`. Unless the choices are `lettered`, only their texts are looked for."""
    source = response[span[0] : span[1]]
    text = clean(source)
    found = find_texts(text, choices)
    if lettered:
        found += [*find_letters(text, len(choices)), *find_positions(text, choices)]
    mentions, pieces, size, done = {}, [], 0, 0
    for mention in join_mentions(text, found, choices):
        gap = _condense(text[done : mention.start])
        mentions[size + len(gap)] = mention
        pieces += [gap, mention.kind.value]
        size, done = size + len(gap) + 1, mention.end
    outlined = "".join(pieces) + _condense(text[done:])
    stops = [stop.start() for stop in compiled(r"[.!?\n⟦⟪⟧]").finditer(outlined)]
    return Outline(outlined, mentions, stops, find_names(text), source, span[0])


def _condense(gap: str) -> str:
    gap = compiled(_IDLE_SPACE).sub("", compiled(r"\ {2,}").sub(" ", gap.lower()))
    # A decimal point must not end a sentence.
    return compiled(r"(?<=\d)\.(?=\d)").sub("·", compiled(r"\n{3,}").sub("\n\n", gap))
