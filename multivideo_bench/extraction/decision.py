"""Weighs a response's claims against each other."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from multivideo_bench.extraction.claims import find_claims, ruled_out
from multivideo_bench.extraction.markup import BOX, END, TAG
from multivideo_bench.extraction.outline import Outline, make_outline
from multivideo_bench.extraction.patterns import compiled
from multivideo_bench.extraction.phrases import CORRECTION, DOUBT, FORCED, RETRACTION, SECOND_LOOK
from multivideo_bench.extraction.regions import split_thinking, stretches
from multivideo_bench.extraction.result import Claim, Force, MentionType, Method, Span

_NOTHING = Claim(0, Force.PASSING, Method.NONE)
_LOOK_BACK = 200
_CLOSE_BY = 80
_SECOND_THOUGHTS = f"{CORRECTION} | {RETRACTION} | {SECOND_LOOK}"
_ALL_THE_SAME = rf"{FORCED} | but\b | however | 但"


@dataclass(frozen=True, slots=True)
class Decision:
    """The index of the option that is picked, if one is, and the evidence."""

    option: int | None
    method: Method
    span: Span | None = None


def decide(response: str, choices: Sequence[str], *, lettered: bool) -> Decision:
    """Read the reply, or the thinking where no reply follows it."""
    parts = split_thinking(response)
    best, decision = _NOTHING, Decision(None, Method.NONE if parts.reply else Method.EMPTY)
    for span in (stretch for piece in parts.reply for stretch in stretches(response, piece)):
        outline = make_outline(response, span, choices, lettered=lettered)
        claim = _last_word(outline, len(choices))
        if claim is not _NOTHING and claim.force >= best.force:
            best, decision = claim, _decision(outline, claim)
    if parts.thinking is None or (best.options and best.force >= Force.IMPLIED):
        return decision
    outline = make_outline(response, stretches(response, parts.thinking)[-1], choices, lettered=lettered)
    claim = _last_word(outline, len(choices))
    if claim.method is Method.REFUSAL or _ends_on(outline, claim, is_closed=parts.closed):
        return _decision(outline, claim)
    return Decision(None, Method.UNFINISHED)


def _decision(outline: Outline, claim: Claim) -> Decision:
    if len(claim.options) != 1:
        return Decision(None, Method.SEVERAL if claim.options else claim.method)
    marks = compiled(f"[{TAG}{BOX}{END}]").findall(outline.text, 0, claim.at)
    method = {TAG: Method.TAG, BOX: Method.BOX}.get(marks[-1] if marks else END, claim.method)
    return Decision(min(claim.options), method, outline.span(claim.at))


def _last_word(outline: Outline, count: int) -> Claim:
    """The claim that stands at the end of an outline."""
    rejected = ruled_out(outline)
    claims = find_claims(outline, rejected)
    standing = _NOTHING
    for claim in claims:
        since = outline.text[max(standing.at, claim.at - _LOOK_BACK) : claim.at]
        standing = _successor(standing, claim, since)
    if len(standing.options) > 1 and standing.force < Force.IMPLIED:
        standing = _odd_one_out(outline, claims, count) or standing
    if standing.options and _is_taken_back(outline, standing, rejected):
        standing = Claim(standing.at, standing.force, Method.WITHDRAWN)
    if not standing.options and any(claim.method is Method.REFUSAL for claim in claims):
        return replace(standing, method=Method.REFUSAL)
    return _by_elimination(outline, rejected, count) if standing is _NOTHING else standing


def _successor(standing: Claim, claim: Claim, since: str) -> Claim:
    """Which of two claims stands, given the text between them. Loose picks of equal force add up."""
    if standing is _NOTHING:
        return claim
    if claim.options and not standing.options:
        return claim if _revives(standing, claim, since) else standing
    if claim.force > Force.PASSING and claim.method is not Method.NONE and _corrects(claim, since):
        return claim
    if claim.options and claim.force == standing.force < Force.IMPLIED:
        return replace(claim, options=claim.options | standing.options)
    return claim if claim.force >= standing.force else standing


def _corrects(claim: Claim, since: str) -> bool:
    """A second look lets a weaker pick win; a loose one needs an outright correction just before it."""
    if claim.force >= Force.IMPLIED and claim.options:
        return compiled(_SECOND_THOUGHTS).search(since) is not None
    return compiled(f"{CORRECTION}|{RETRACTION}").search(since, max(0, len(since) - _CLOSE_BY)) is not None


def _revives(standing: Claim, pick: Claim, since: str) -> bool:
    """Whether a pick counts after a refusal or an answer slot that it does not follow at once."""
    if standing.method is Method.NONE or pick.force >= min(standing.force + 1, Force.IMPLIED):
        return True
    is_inside = compiled(r"\A(?:[⟦⟪][^⟧]*|[^:\n]*:\n*[^\n.]*)\Z").match(since)
    if standing.method is Method.WITHDRAWN and is_inside and pick.force > Force.PASSING:
        return True
    return pick.force > Force.PASSING and compiled(_ALL_THE_SAME).search(since) is not None


def _odd_one_out(outline: Outline, claims: list[Claim], count: int) -> Claim | None:
    """The option that is set against all others, when these are named in one breath."""
    picks = {outline.mentions[claim.at].options: claim for claim in claims if claim.options}
    if len(picks) != 2 or count == 2:
        return None
    one, rest = sorted(picks, key=len)
    is_split = len(one) == 1 and len(rest) == count - 1 and one.isdisjoint(rest)
    return picks[one] if is_split and picks[one].options == one else None


def _is_taken_back(outline: Outline, pick: Claim, rejected: set[int]) -> bool:
    """Whether a correction after a pick rejects it and offers no other."""
    correction = compiled(_SECOND_THOUGHTS).search(outline.text, pick.at)
    if correction is None:
        return False
    later = (outline.mentions[at] for at in rejected if at > correction.start())
    if any(mention.options >= pick.options and mention.kind is not MentionType.TEXT for mention in later):
        return True
    return compiled(RETRACTION).search(outline.text, correction.start(), pick.at + 60) is not None


def _by_elimination(outline: Outline, rejected: set[int], count: int) -> Claim:
    """The option that is left when all others are ruled out; of two options, only by letter."""
    mentions = [outline.mentions[at] for at in rejected]
    left = frozenset(range(count)).difference(*(mention.options for mention in mentions))
    if len(left) != 1 or all(mention.kind is MentionType.TEXT and count == 2 for mention in mentions):
        return _NOTHING
    return Claim(max(rejected), Force.IMPLIED, Method.ELIMINATION, left)


def _ends_on(thinking: Outline, claim: Claim, *, is_closed: bool) -> bool:
    """Whether thinking ends on `claim`.

    Some models never close their thinking, so there a stated answer may be followed by finished reasons.
    """
    text = thinking.text
    start, end = thinking.sentence(claim.at)
    is_stated = claim.force is Force.STATED
    if not claim.options or compiled(DOUBT).search(
        text, claim.at if is_stated else max(start, claim.at - 20)
    ):
        return False
    if compiled(r"\w").search(text, end):
        return not is_closed and is_stated and text.endswith(".")
    if is_closed:
        return claim.force > Force.PASSING
    return claim.force >= Force.IMPLIED and (end < len(text) or claim.at == len(text) - 1)
