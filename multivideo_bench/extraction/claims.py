"""Finds what an outline claims: its picks, its empty answer slots and its refusals."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Generic

from multivideo_bench.extraction.lexicon import grammar
from multivideo_bench.extraction.result import Claim, Force, Mention, Method, Naming, T
from multivideo_bench.extraction.rules import is_rejected, weigh

_SHORT = 56
_HEAD = r"""(?:\A|(?<=[\n.;:⟦?])) (?:NUMBER[.)])? [FITS WRONG]? (?:\(WORD?\))? IN?
    (?P<head> LABEL | LETTER(?=[.:(?-]) | (?<![^\n])TEXT(?=[:(?\n-]|\Z) | TEXT(?=[:?]) ) | (?P<next>(?<=LABEL)LABEL)"""
_SLOT = r"""(?P<enclosure>[⟦⟪]) (?P<enclosed>[^⟦⟪⟧]*) ⟧
  | (?: (?P<label> CLAUSE [THE SO RIGHT BEST SURE ,]{0,4} ANSWER (?:IS?:|[)\n]) ) | ANSWER HEDGE{0,3} IS :? )
    (?= [:\n]*+ (?P<content>[^\n⟦⟪⟧.]*+) (?![⟦⟪]) )"""
_REFUSAL = r"""(?P<firm> CANNOT [IS SURE IN IT]{0,3} [TELL ANSWER CHOOSE GUESS THINK] (?!IN SURE) | DECLINES
      | NOT [IS TELL SURE HAS NONE]{0,2} IN THE TELL? OPTIONS | [ANSWER CHOICE] IS NOT [TELL IN] )
    | CANNOT [IS SURE IN IT]{0,3} [VIEW HAS] | SORRY (?!,?IT? CHOOSE|,MENTION STOP)"""
_OTHER_VALUE = r"SO ANY* IS [SURE THE]{0,2} -? [NUMBER MATHS] [^.?\n⟦⟪ⓁⓃⓉⓅⓋ IS]* STOP"


@dataclass(frozen=True, slots=True)
class Digest(Generic[T]):
    """The outline of what is read of a response, with the mention at each of its marks."""

    outline: str
    mentions: dict[int, Mention[T]]


def find_claims(digest: Digest[T], *, is_cut: bool) -> tuple[list[Claim[T]], list[int]]:
    """The claims in the order of the text, and the positions of the mentions that are ruled out."""
    outline = digest.outline
    items = _items(digest)
    rejected = [at for at in digest.mentions if items.get(at) is False or is_rejected(outline, at)]
    picks = list(_picks(digest, items, set(rejected)))
    picks = _without_description(digest, picks, is_cut=is_cut)
    others: list[Claim[T]] = [*_empty_slots(outline, picks)]
    for refusal in grammar(_REFUSAL).finditer(outline):
        others.append(Claim(refusal.start(), Force.IMPLIED if refusal["firm"] else Force.PROSE, Method.REFUSAL))
    return sorted([*others, *picks], key=lambda claim: claim.at), rejected


def _items(digest: Digest[T]) -> dict[int, bool | None]:
    """The mentions that head one item after another, each with the verdict that its item passes on it."""
    outline = digest.outline
    heads = [head.start(head.lastgroup or 0) for head in grammar(_HEAD).finditer(outline)]
    items: dict[int, bool | None] = {}
    for first, second in pairwise(heads):
        one, other = digest.mentions[first], digest.mentions[second]
        is_alike = (one.naming is Naming.TEXT) == (other.naming is Naming.TEXT)
        is_next = isinstance(one.value, frozenset) and {at + 1 for at in one.value} == other.value
        is_parted = grammar(r"(?:[ANSWER WAIT] PLAIN{0,6} \n* \Z|[⟦⟪⟧])").search(outline, first, second)
        if is_alike and is_next and not is_parted:
            items[first] = _verdict(outline, first, second)
            lines = max(1, outline.count("\n", first, second))
            end = grammar(rf"(?:\n?[^\n]*){{{min(lines, 4)}}}").match(outline, second)
            items[second] = _verdict(outline, second, end.end() if end else second)
    return items


def _verdict(outline: str, head: int, end: int) -> bool | None:
    if grammar(r"FITS \Z | \(WORD\) \Z").search(outline, max(0, head - 3), head):
        return True
    if grammar(r"(?<!NOT)(?<!NOT SURE)[RIGHT FITS] [.)\n]* \Z").search(outline, head, end):
        return True
    if grammar("[NOT NO WRONG CANNOT]").search(outline, head, end):
        return False
    return True if grammar("[RIGHT FITS BEST]").search(outline, head, end) else None


def _picks(digest: Digest[T], items: dict[int, bool | None], rejected: set[int]) -> Iterator[Claim[T]]:
    outline = digest.outline
    for at, mention in digest.mentions.items():
        weight = weigh(outline, at)
        if weight is None:
            continue
        force, rule = weight
        method = rule.method
        is_announced = force is Force.STATED and method in (Method.SLOT, Method.STATEMENT)
        if grammar(r"OPTIONS [^.?\n,]{0,4} :? \n* \Z").search(outline, max(0, at - 8), at) and (
            at in items or (isinstance(mention.value, frozenset) and len(mention.value) > 2)
        ):
            continue
        if at in items:
            heads_list = grammar(r"\n*[LABEL LETTER]").match(outline, at + 1) and outline[at - 1] == "\n"
            if items[at]:
                force, method = max(force if is_announced else Force.NONE, Force.IMPLIED), Method.STATEMENT
            elif at == 0 and items[at] is None and outline.startswith("\n\n", 1) and at + 3 not in items:
                pass
            elif at == 0 and items[at] is None and all(each is False for each in list(items.values())[1:]):
                force = Force.IMPLIED
            elif not is_announced or heads_list:
                continue
        elif at in rejected and not (
            force is Force.STATED and grammar("[,:(-](?!IS?WRONG)").match(outline, at + 1)
            and not grammar(r"[NOT NO CANNOT THAN WRONG] ANY{0,3} \Z").search(outline, max(0, at - 4), at)
        ):
            continue
        if mention.naming is Naming.VALUE and force < Force.IMPLIED:
            force = Force.NONE
        force = max(force, mention.least if force == rule.force or mention.naming is Naming.VALUE else Force.NONE)
        if mention.value is None:
            method = Method.WITHDRAWN if method is not Method.TEXT else Method.NONE
        elif enclosure := grammar(r"[⟦⟪][^⟦⟪⟧]*\Z").search(outline, max(0, at - 200), at):
            method = Method.TAG if enclosure[0][0] == "⟦" else Method.BOX
            force = Force.STATED if force >= Force.PROSE and outline.startswith(("⟧", ".⟧"), at + 1) else force
        if force:
            yield Claim(at, force, method, mention.value, (mention.start, mention.end))


def _without_description(digest: Digest[T], picks: list[Claim[T]], *, is_cut: bool) -> list[Claim[T]]:
    """Loose wording counts where a reply opens or closes, not in the course of an account or of working."""
    outline = digest.outline
    stops = [stop.end() for stop in grammar(r"[.?\n]+").finditer(outline.rstrip(".\n⟧"))]
    first_end, last_start = (stops[0], stops[-1]) if stops else (len(outline), 0)
    is_short = len(outline) <= _SHORT
    is_set_apart = outline.endswith("\n\n", 0, last_start)
    kept = []
    for pick in picks:
        naming = digest.mentions[pick.at].naming
        is_opening, is_closing = pick.at < first_end, pick.at >= last_start
        if pick.force is Force.STATED or (naming is Naming.LABEL and pick.force >= Force.IMPLIED):
            kept.append(pick)
        elif is_cut and (not is_opening or is_closing):
            continue
        elif naming is Naming.VALUE or pick.force is Force.IMPLIED:
            kept.append(pick)
        elif is_closing and is_set_apart and pick.force >= Force.PROSE:
            kept.append(replace(pick, force=Force(pick.force + 1)))
        elif is_opening or is_closing:
            if is_short or pick.force > Force.PASSING or is_opening or is_set_apart:
                kept.append(pick)
        elif is_short and pick.force > Force.PASSING:
            kept.append(pick)
    return kept


def _empty_slots(outline: str, picks: list[Claim[T]]) -> Iterator[Claim[T]]:
    """A slot that plainly holds no answer withdraws anything; one that holds prose, only loose picks."""
    places = [pick.at for pick in picks if pick.force is Force.STATED]
    for slot in grammar(_SLOT).finditer(outline):
        name = "enclosed" if slot["enclosure"] else "content"
        start, end = slot.span(name)
        content = slot[name].strip("\n")
        if any(start <= at < end for at in places) or grammar(r"THE? [RIGHT BECAUSE] | \Z").match(content):
            continue
        is_short = len(content) <= 4
        declines = grammar(r"\(? [NONE STRAY NOT]").match(content) or grammar(_REFUSAL).search(content[:20])
        is_plain = slot["enclosure"] or (slot["label"] and is_short)
        if declines or (is_plain and not grammar("MENTION").search(content)):
            yield Claim(slot.start(), Force.STATED, Method.WITHDRAWN)
        elif (slot["label"] or is_short) and not grammar("MENTION").search(content):
            yield Claim(slot.start(), Force.IMPLIED, Method.NONE)
    for conclusion in grammar(_OTHER_VALUE).finditer(outline):
        yield Claim(conclusion.end() - 1, Force.IMPLIED, Method.NONE)
