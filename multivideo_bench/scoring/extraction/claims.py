"""Applies the rules to an outline, and weighs each pick by the sentence that it stands in."""

from collections.abc import Iterator
from dataclasses import replace

from multivideo_bench.scoring.extraction.listings import find_listings, judged_item
from multivideo_bench.scoring.extraction.outline import Outline
from multivideo_bench.scoring.extraction.patterns import any_of, compiled
from multivideo_bench.scoring.extraction.phrases import (
    ANSWER,
    CHOICE,
    CHOOSE,
    FORCED,
    NOT,
    REFUSAL,
    SUPPOSING,
)
from multivideo_bench.scoring.extraction.prose import in_passing, without_description
from multivideo_bench.scoring.extraction.result import Claim, Force, Kind, Method
from multivideo_bench.scoring.extraction.rules import RULED_OUT, RULES
from multivideo_bench.scoring.extraction.slots import weigh_slots

_LOOK_BACK = 160
_BELIEVE = any_of("""
    think | believe | say | mean | sure | true | confirm | conclude | clear | tell | determine
    认为 | 觉得 | 确定
""")
_EXAMINE = any_of("check(?:ing)? | consider(?:ing)? | examine | evaluate | analy[sz]e | look at | start with")
_EXAMPLE = any_of("for example | for instance | such as | (?:reply|response|format|something) like")
_UNCOMMITTED = rf"""(?:
    {NOT} (?:[a-z]+ly\ )? (?:be\ )? {_BELIEVE} (?:(?!but|so\b|though)[^,;:-])*
  | {_EXAMINE}
  | {_EXAMPLE} [,:]? (?:answer:)?
) \Z"""
_OPTIONS_FOLLOW = r"(?:options|choices|选项有?) [a-z\ ]{0,20} :? \n* \Z"
_CONDITION_FOLLOWS = r",?(?:only\ )?if\ (?!i\ ) | (?<=ing.)would"
_OF_OPTIONS = f"{ANSWER} | {CHOICE} | {CHOOSE} | correct"
_GUESSED = r": | i\ (?:guess|think) | maybe | perhaps | probably"
_MERE_LIMIT = "see | view | find | count | identif | enough | sorry | apolog"
_IN_EARNEST = rf"{FORCED}(?!was) | but\b | however | now\b | (?:final|[,:])\ ?answer:\Z | 但"


def ruled_out(outline: Outline) -> set[int]:
    """The positions of the mentions that are rejected."""
    matches = compiled(RULED_OUT).finditer(outline.text) if outline.mentions else ()
    return {match.start(match.lastgroup or 0) for match in matches}


def find_claims(outline: Outline, rejected: set[int]) -> list[Claim]:
    """Every pick, withdrawal and refusal in an outline, in the order of the text."""
    listings = find_listings(outline)
    listed = {at for items in listings for at in items}
    candidates = [
        *(claim for claim in _by_rule(outline) if _is_meant(outline, claim, listed, rejected)),
        *in_passing(outline, listed | rejected),
    ]
    weighed = [claim for candidate in candidates if (claim := _in_its_sentence(outline, candidate))]
    weighed += [claim for items in listings if (claim := judged_item(outline, items))]
    firmest: dict[int, Claim] = {}
    for claim in sorted(weighed, key=lambda claim: (claim.at, -claim.force)):
        firmest.setdefault(claim.at, claim)
    picks = without_description(outline, list(firmest.values()))
    return sorted([*weigh_slots(outline, picks), *picks, *_refusals(outline)], key=lambda claim: claim.at)


def _refusals(outline: Outline) -> Iterator[Claim]:
    """Not seeing something is a weaker refusal than not being able to answer."""
    for match in compiled(REFUSAL).finditer(outline.text):
        force = Force.PROSE if compiled(_MERE_LIMIT).search(match[0]) else Force.IMPLIED
        yield Claim(match.start(), force, Method.REFUSAL)


def _by_rule(outline: Outline) -> Iterator[Claim]:
    marks = set(outline.text)
    for rule in RULES:
        if not marks.isdisjoint(rule.picks):
            for match in compiled(rule.pattern).finditer(outline.text):
                at = match.start("pick")
                yield Claim(at, rule.force, rule.method, outline.mentions[at].options)


def _is_meant(outline: Outline, claim: Claim, listed: set[int], rejected: set[int]) -> bool:
    """Whether a rule's match is a pick, and not an item of a list, a rejection or somebody's name."""
    text, at = outline.text, claim.at
    announced = claim.force is Force.STATED and claim.method in (Method.SLOT, Method.STATEMENT)
    if at in listed:
        heads_list = compiled(r"\n*[ⓃⓁ]").match(text, at + 1)
        return announced and (not heads_list or (claim.method is Method.SLOT and text[at - 1] != "\n"))
    if len(claim.options) > 1 and compiled(_OPTIONS_FOLLOW).search(text, max(0, at - 40), at):
        return False
    if claim.method is Method.TEXT and outline.is_speech(at):
        return False
    if at in rejected:
        # In "No, not at all" and "B: no other fits" the denial belongs to the reason.
        denied = compiled(rf"{NOT}[a-z\ ]{{0,12}}\Z").search(text, max(0, at - 24), at)
        return claim.force is Force.STATED and not denied and text.startswith(tuple(",:-("), at + 1)
    if outline.mentions[at].kind is Kind.PART and claim.force < Force.STATED:
        return not outline.wording(at).isdigit()
    if not outline.is_name(at):
        return claim.force >= Force.IMPLIED or not (
            outline.names and outline.mentions[at].kind is Kind.LETTER
        )
    if claim.method is Method.STATEMENT:
        return announced and compiled(_OF_OPTIONS).search(text, max(0, at - 60), at + 40) is not None
    return claim.force is Force.STATED


def _in_its_sentence(outline: Outline, claim: Claim) -> Claim | None:
    """Drop a pick that is asked about or denied, and weaken one that is only supposed."""
    text = outline.text
    start, end = outline.sentence(claim.at)
    before = text[max(start, claim.at - _LOOK_BACK) : claim.at]
    asked = (
        text.startswith("?", end)
        and end - claim.at < 60
        and len(text) > 3
        and not compiled(_GUESSED).search(text, start, end)
    )
    if asked or compiled(_UNCOMMITTED).search(before):
        return None
    supposition = compiled(SUPPOSING).search(before)
    if (supposition and not compiled(_IN_EARNEST).search(before, supposition.start())) or (
        compiled(_CONDITION_FOLLOWS).match(text, claim.at + 1) and not before.endswith(":")
    ):
        return replace(claim, force=Force.PROSE) if claim.force > Force.PASSING else None
    return claim
