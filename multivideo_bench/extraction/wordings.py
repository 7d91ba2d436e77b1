"""The ways in which an option can be worded."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache

from multivideo_bench.extraction.markup import clean
from multivideo_bench.extraction.patterns import compiled
from multivideo_bench.extraction.words import STOP, is_number, split_words

Wording = tuple[str, ...]

ARTICLES = {"a", "an", "the", "my", "your", "his", "her", "its", "their"}
# What may stand between the numbers of an ordering.
LINKS = {
    "video",
    "and",
    "then",
    "followed",
    "by",
    "finally",
    "lastly",
    "next",
    "to",
    "before",
    *"然后接着最再是",
}

_NAME_A = r"""(?<=.)A(?![A-Za-z]) | A(?![A-Za-z])(?!\ +(?!and\b|or\b|is\b)\w)
  | a (?: \W*\Z | \ *[-,;.)>→] | \ (?:[a-z]|then|and)\b )"""
_OPTIONAL = {"directly", "due", "to", "on", "in", "at", "side", "about", "在"}
_DEPTHS = {"front": ("front", "front of", "in front", "ahead", "ahead of"), "rear": ("behind",)}


@lru_cache(maxsize=1024)
def own_wording(choice: str) -> Wording:
    """An option's words without articles. An A before no noun, or a capital past the start, is a name."""
    text = clean(choice)
    forms = [
        word.form
        for word in split_words(text)
        if word.form not in ARTICLES or compiled(_NAME_A).match(text, word.start)
    ]
    while forms and forms[-1] == STOP:
        forms.pop()
    return tuple(forms)


def variants(wording: Wording) -> Iterator[Wording]:
    """Other ways to word an option in full."""
    yield tuple(form for form in wording if form != STOP)
    numbers = tuple(filter(is_number, wording))
    if len(numbers) > 1 and all(is_number(form) or form in LINKS or form == "both" for form in wording):
        yield from (numbers, ("video", *numbers))
        if len(numbers) == 2 and "and" in wording and "then" not in wording:
            yield from (("video", *reversed(numbers)), (f"{numbers[0]}th", "and", f"{numbers[1]}th", "video"))
        return
    match wording:
        case ("video", number) if numbers:
            yield from ((f"{number}th", "video"), (f"{number}th", "1"), ("video", "number", number))
        case (ordinal, "video") if is_number(ordinal.removesuffix("th")):
            yield ("video", ordinal.removesuffix("th"))
        case ("1", "sec" | "min" | "h" as unit):
            yield ("a", unit)
        case (("southeast" | "southwest" | "northeast" | "northwest") as point,):
            yield (point[:5], point[5:])
        case (number, "time") if numbers:
            yield (number,)
        case ("both" | "neither" | "all" | "none" as word,):
            yield from ((word, "video"), (word, "of", "video"))
        case (("front" | "rear") as depth, ("left" | "right") as side) | (
            ("left" | "right") as side,
            ("front" | "rear") as depth,
        ):
            yield from ((depth, side), (side, depth))
            for way in map(str.split, _DEPTHS[depth]):
                yield from ((*way, "and", "to", side), (*way, "to", side), (side, "and", *way), (side, *way))


def distinctive_parts(wordings: Sequence[Wording]) -> Iterator[Wording]:
    """Each wording without the opening and closing words that most of them share, or that add nothing."""
    counts = Counter(form for wording in wordings for form in set(wording))
    common = {form for form, count in counts.items() if count > max(1, len(wordings) / 2)} | _OPTIONAL
    for wording in wordings:
        own = [at for at, form in enumerate(wording) if form not in common]
        yield wording[own[0] : own[-1] + 1] if own else ()
