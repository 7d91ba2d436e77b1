"""Finds what an outline claims: its picks, its empty answer slots and its refusals."""

from collections.abc import Iterator

from multivideo_bench.extraction.lexicon import grammar
from multivideo_bench.extraction.listings import find_items
from multivideo_bench.extraction.placing import well_placed
from multivideo_bench.extraction.result import ANNOUNCING, Claim, Digest, Force, Method, T
from multivideo_bench.extraction.rules import follows, is_denied, is_rejected, precedes, weigh

_SLOT = r"""(?P<enclosure>[⟦⟪]) (?P<enclosed>[^⟦⟪⟧]*) ⟧
  | (?: (?P<label> CLAUSE [THE SO RIGHT BEST SURE ,]{0,4} ANSWER (?:IS?:|[)\n]) )
      | (?<!WHY THE) ANSWER HEDGE{0,3} IS :? )
    (?= [:\n]*+ (?P<content>[^\n⟦⟪⟧.]*+) (?![⟦⟪]) )"""
_REFUSAL = r"""
    (?P<firm> (?<!ALTHOUGH IT) CANNOT [IS SURE IN IT]{0,3} [TELL ANSWER CHOOSE GUESS THINK] (?!IN SURE)
      | DECLINES | NOT [IS TELL SURE HAS NONE]{0,2} IN THE TELL? OPTIONS | [ANSWER CHOICE] IS NOT [TELL IN] )
    | CANNOT [IS SURE IN IT]{0,3} [VIEW HAS] | SORRY (?!,?IT? CHOOSE|,MENTION STOP)"""
_OTHER_VALUE = r"SO ANY{0,60} IS [SURE THE]{0,2} -? [NUMBER MATHS] [^.?\n⟦⟪ⓁⓃⓉⓅⓋ IS]* STOP"
_LIST_HEADING = r"OPTIONS [^.?\n,]{0,4} :? \n*"


def find_claims(digest: Digest[T], *, is_cut: bool) -> tuple[list[Claim[T]], list[int]]:
    """The claims in the order of the text, and the positions of the mentions that are ruled out."""
    outline = digest.outline
    items = find_items(digest)
    rejected = [at for at in digest.mentions if items.get(at) is False or is_rejected(outline, at)]
    picks = [pick for at in digest.mentions if (pick := _pick(digest, at, items, at in rejected))]
    picks = list(well_placed(digest, picks, is_cut=is_cut))
    others: list[Claim[T]] = [*_empty_slots(outline, picks)]
    for refusal in grammar(_REFUSAL).finditer(outline):
        others.append(
            Claim(refusal.start(), Force.IMPLIED if refusal["firm"] else Force.PROSE, Method.REFUSAL)
        )
    return sorted([*others, *picks], key=lambda claim: claim.at), rejected


def _pick(digest: Digest[T], at: int, items: dict[int, bool | None], is_out: bool) -> Claim[T] | None:
    """The claim that the mention at a position makes, if it makes one."""
    outline, mention = digest.outline, digest.mentions[at]
    is_several = isinstance(mention.value, frozenset) and len(mention.value) > 2
    if (at in items or is_several) and precedes(_LIST_HEADING, outline, at):
        return None
    force, method = weigh(outline, at, mention.least)
    if at in items:
        force, method = _as_item(digest, at, items, force, method)
    elif is_out and not _survives_denial(outline, at, force):
        return None
    if mention.value is None:
        method = Method.NONE if method is Method.TEXT else Method.WITHDRAWN
    elif enclosure := grammar(r"[⟦⟪][^⟦⟪⟧]*\Z").search(outline, max(0, at - 200), at):
        method = Method.TAG if enclosure[0][0] == "⟦" else Method.BOX
        force = Force.STATED if force > Force.PROSE and follows(r"\.?⟧", outline, at) else force
    return Claim(at, force, method, mention.value, (mention.start, mention.end)) if force else None


def _survives_denial(outline: str, at: int, force: Force) -> bool:
    """In "Answer: B, not enough light" the denial belongs to the reasons."""
    is_apart = follows("[,:(-] (?![IS WRONG])", outline, at)
    return force is Force.STATED and is_apart and not is_denied(outline, at)


def _as_item(
    digest: Digest[T], at: int, items: dict[int, bool | None], force: Force, method: Method
) -> tuple[Force, Method]:
    """An item of a list is a pick only if it is announced, favoured, or opens the reply unopposed."""
    outline = digest.outline
    heads_list = follows("WORD? LABEL", outline, at) or (
        precedes(r"\n", outline, at) and follows(r"\n* [LABEL LETTER]", outline, at)
    )
    if force is Force.STATED and method in ANNOUNCING and not heads_list:
        return force, method
    stressed = [each for each in items if digest.mentions[each].least >= Force.POINTED]
    if items[at] or (stressed == [at] and items[at] is None):
        return Force.IMPLIED, Method.STATEMENT
    if at == 0 and items[at] is None:
        if follows(r"\n\n", outline, at) and at + 3 not in items:
            return force, method
        if all(verdict is False for each, verdict in items.items() if each):
            return Force.IMPLIED, method
    return Force.NONE, method


def _empty_slots(outline: str, picks: list[Claim[T]]) -> Iterator[Claim[T]]:
    """A slot that plainly holds no answer withdraws anything; one that holds prose, only loose picks."""
    places = [pick.at for pick in picks if pick.force is Force.STATED]
    for slot in grammar(_SLOT).finditer(outline):
        name = "enclosed" if slot["enclosure"] else "content"
        start, end = slot.span(name)
        content = slot[name].strip("\n")
        if any(start <= at < end for at in places) or grammar(r"THE? [RIGHT BECAUSE] | \Z").match(content):
            continue
        is_brief, has_mention = len(content) <= 4, grammar("MENTION").search(content)
        declines = grammar(r"\(? [NONE STRAY NOT]").match(content) or grammar(_REFUSAL).search(content[:20])
        if declines or (not has_mention and (slot["enclosure"] or (slot["label"] and is_brief))):
            yield Claim(slot.start(), Force.STATED, Method.WITHDRAWN)
        elif not has_mention and (slot["label"] or is_brief):
            yield Claim(slot.start(), Force.IMPLIED, Method.NONE)
    for conclusion in grammar(_OTHER_VALUE).finditer(outline):
        yield Claim(conclusion.end() - 1, Force.IMPLIED, Method.NONE)
