"""The last resort for a short reply that names no option: it may put one in its own words."""

from multivideo_bench.extraction.bearing import idle_stems
from multivideo_bench.extraction.lexicon import grammar, outline
from multivideo_bench.extraction.markup import clean
from multivideo_bench.extraction.patterns import compiled
from multivideo_bench.extraction.regions import split_thinking, trimmed
from multivideo_bench.extraction.result import Found, Method
from multivideo_bench.extraction.texts import ESSENTIAL, wordings_of
from multivideo_bench.extraction.words import split_words

_LONGEST = 400
_CLAUSE = r"(?:(?!,?\ (?:because|since|as\ (?:it|he|she|they|the|seen|shown|evi|indi))\b)[^.?!\n]|\.\d)++"
_UNCOMMITTED = "[IF WHETHER CANNOT DECLINES SORRY OR THAN BUT ALTHOUGH THEN EXAMPLE WRONG STEP]"


def paraphrased(response: str, choices: tuple[str, ...], question: str) -> Found[int] | None:
    """The option that the first sentence has most words of, if the reply has none that are a rival's own."""
    parts = split_thinking(response)
    if len(parts.reply) != 1 or parts.thinking:
        return None
    start, end = trimmed(response, parts.reply[0])
    text = clean(response[start:end]) if end - start <= _LONGEST else ""
    clause = compiled(_CLAUSE).search(text)
    if not clause or text.startswith("?", clause.end()) or grammar(_UNCOMMITTED).search(outline(clause[0])):
        return None
    said, everything = ([word[0] for word in split_words(part)] for part in (clause[0], text))
    asked = {word[0] for word in split_words(clean(question.partition("\nA")[0][-1000:]))} | idle_stems()
    wordings = wordings_of(choices)
    own = [wording.needed - asked for wording in wordings]
    touched = [
        at for at, stems in enumerate(own) if 2 * len(stems.intersection(everything)) >= len(stems) > 0
    ]
    if len(touched) != 1:
        return None
    wording = wordings[touched[0]]
    stems = [stem for stem in wording.stems if stem not in idle_stems() or stem in own[touched[0]]]
    found = [stem for stem in stems if stem in said]
    remaining = iter(said)
    if (
        len(found) < max(2, 0.6 * len(stems))
        or 2 * len(own[touched[0]].intersection(said)) <= len(own[touched[0]])
        or _essential(stems) != _essential(said) - asked | _essential(found)
        or (wording.is_ordered and not all(stem in remaining for stem in found))
    ):
        return None
    return Found(touched[0], Method.TEXT, (start + clause.start(), start + clause.end()))


def _essential(stems: list[str]) -> set[str]:
    return set(filter(compiled(ESSENTIAL).fullmatch, stems))
