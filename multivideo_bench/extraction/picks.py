"""Finds the sets of options that a text names, where several may be right."""

from collections.abc import Iterator
from dataclasses import replace

from multivideo_bench.extraction.mentions import Named, spot_options
from multivideo_bench.extraction.patterns import compiled
from multivideo_bench.extraction.result import Mention, Naming
from multivideo_bench.extraction.texts import Options

_SMALL_LETTERS = (
    r"(?i:\W*(?:answers?\W+(?:is\ |are\ )?)?)(a?b?c?d?e?f?g?h?|[a-z](?:(?:,\ ?|\ |,?\ and\ )[a-z])+)\W*"
)
_RANGE = r"(?<!-)(?<!-\ )\b(?P<first>[A-Z])(?:\ (?P<word>to|through)\ |\ ?-\ ?)(?P<last>[A-Z])\b(?!\ ?-)"
_ALL = r"(?i)\ball\ (?:of\ (?:them|the\ above|the\ options)|(?:\w+\ )?options)\b"


def spot_picks(text: str, choices: tuple[str, ...], question: str) -> Iterator[Named]:
    """The mentions of options. Alternatives, as in "A or B", are no set."""
    if len(text) < 80 and (small := compiled(_SMALL_LETTERS).fullmatch(text)):
        text = text[: small.start(1)] + small[1].upper().replace("AND", "and") + text[small.end(1) :]
    mentions = spot_options(text, choices, question)
    for run in compiled(_RANGE).finditer(text):
        first, last = (ord(letter) - ord("A") for letter in run.group("first", "last"))
        if first + 1 < last < len(choices):
            # "A-C" may be two options or three.
            value = frozenset(range(first, last + 1)) if run["word"] else None
            others = [one for one in mentions if one.end <= run.start() or run.end() <= one.start]
            mentions = sorted([*others, Mention(*run.span(), Naming.LABEL, value)], key=lambda one: one.start)
    if not mentions and (every := compiled(_ALL).search(text)):
        yield Mention(*every.span(), Naming.LABEL, frozenset(range(len(choices))))
    for mention in mentions:
        said = text[mention.start : mention.end]
        if len(mention.value or ()) > 1 and compiled(r"\bor\ (?:maybe\ )?\(?[A-Z]\b|或").search(said):
            yield replace(mention, value=None)
        else:
            yield (
                replace(mention, naming=Naming.LETTER)
                if said.isupper() and mention.naming is Naming.PART
                else mention
            )


def join_picks(earlier: Options, later: Options, between: str) -> Options | None:
    """Both sets, if the words between them list them, pass a verdict on the first or add the second to it."""
    adds = r"\A\W*\Z|\b(?:also|too|and|as\ well|correct|true|right|fits|holds|applies|yes)\b|[✓✔✅也]|正确"
    return earlier | later if compiled(adds).search(between) else None
