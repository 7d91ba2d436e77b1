"""Turns passages of a response into one outline, with a mark for each mention."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from multivideo_bench.extraction.bearing import bearing_of
from multivideo_bench.extraction.lexicon import outline
from multivideo_bench.extraction.markup import clean
from multivideo_bench.extraction.patterns import compiled
from multivideo_bench.extraction.result import Bearing, Digest, Force, Mention, Naming, Span, T

_BOLD_END = r"[^*:\n]{0,20}\*\*(?!:)"


def digested(
    response: str, spans: list[Span], spot: Callable[[str], Iterable[Mention[T]]], question: str | None
) -> Digest[T]:
    """The digest of `spans`. Bold type stresses a mention, and a letter set as a formula is a variable."""
    symbols, mentions = "", {}
    for offset, end in spans:
        text, done = clean(response[offset:end]), 0
        symbols += "\n" if symbols and not symbols.endswith("\n") else ""
        for mention in spot(text):
            symbols += outline(text[done : mention.start])
            done, start, least = mention.end, offset + mention.start, mention.least
            if response.endswith("**", 0, start) and compiled(_BOLD_END).match(response, offset + done):
                least = max(least, Force.POINTED)
            is_variable = mention.naming is Naming.LETTER and response.endswith("$", 0, start)
            bearing = Bearing.ECHO if is_variable else bearing_of(mention, text, question)
            mentions[len(symbols)] = replace(
                mention, start=start, end=offset + done, least=least, bearing=bearing
            )
            symbols += mention.naming.value
        symbols += outline(text[done:])
    return Digest(symbols, mentions)
