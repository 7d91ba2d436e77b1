"""Finds where a response goes through the options one by one, and its verdict on each."""

from itertools import pairwise

from multivideo_bench.extraction.lexicon import grammar
from multivideo_bench.extraction.result import Digest, Naming, T

_HEAD = r"""(?:\A|(?<=[\n.;:⟦?])) (?:NUMBER[.)])? [FITS WRONG]? (?:\(WORD?\))? IN?
        (?P<head> LABEL | LETTER(?=[.:(?-]|\Z) | (?<![^\n])TEXT(?=[:(?\n-]|\Z) | TEXT(?=[:?]) )
    | (?P<next> (?<=LABEL)LABEL | (?<=LABEL [NO WORD])LABEL | (?<=,)LABEL(?=[IS HAS TELL]) )"""
_INTERRUPTED = r"[ANSWER WAIT] PLAIN{0,6} \n* \Z | [⟦⟪⟧]"
_TICKED = r"FITS \Z | \(WORD\) \Z"
_ENDS_IN_FAVOUR = r"(?<!NOT) (?<!NOT SURE) [RIGHT FITS YES] (?:IT HAS)* [.)\n]* \Z"


def find_items(digest: Digest[T]) -> dict[int, bool | None]:
    """The mentions that head consecutive items, each with its verdict: for, against or none."""
    outline = digest.outline
    heads = [head.start(head.lastgroup or 0) for head in grammar(_HEAD).finditer(outline)]
    items: dict[int, bool | None] = {}
    for first, second in pairwise(heads):
        one, other = digest.mentions[first], digest.mentions[second]
        is_alike = (one.naming is Naming.TEXT) == (other.naming is Naming.TEXT)
        is_next = isinstance(one.value, frozenset) and {at + 1 for at in one.value} == other.value
        if is_alike and is_next and not grammar(_INTERRUPTED).search(outline, first, second):
            items[first] = _verdict(outline, first, second)
            # The last item is taken to be as long as the one before it.
            lines = min(4, outline.count("\n", first, second))
            extent = rf"(?:\n?[^\n]*){{{lines}}}" if lines else r"[^\n]*?(?=\n|\Z|\.[SO LABEL])"
            last = grammar(extent).match(outline, second)
            items[second] = _verdict(outline, second, last.end() if last else second)
    return items


def _verdict(outline: str, head: int, end: int) -> bool | None:
    if grammar(_TICKED).search(outline, max(0, head - 3), head):
        return True
    if grammar(_ENDS_IN_FAVOUR).search(outline, head, end):
        return True
    if grammar("[NOT NO WRONG CANNOT]").search(outline, head, end):
        return False
    return True if grammar("[RIGHT FITS BEST]").search(outline, head, end) else None
