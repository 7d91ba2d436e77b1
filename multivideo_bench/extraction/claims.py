"""Applies the rules to an outline, and weighs each pick by the sentence that it stands in."""

from collections.abc import Iterator
from dataclasses import replace

from multivideo_bench.extraction.listings import find_listings, judged_item
from multivideo_bench.extraction.outline import Outline
from multivideo_bench.extraction.patterns import any_of, compiled
from multivideo_bench.extraction.phrases import (
    ANSWER,
    CHOICE,
    CHOOSE,
    FORCED,
    NOT,
    REFUSAL,
    SUPPOSING,
)
from multivideo_bench.extraction.prose import in_passing, with_parallels, without_description
from multivideo_bench.extraction.result import Claim, Force, MentionType, Method, Span
from multivideo_bench.extraction.rules import RULED_OUT, RULES
from multivideo_bench.extraction.slots import weigh_slots

_LOOK_BACK = 160
_BELIEVE = any_of("""
    think | believe | say | mean | sure | true | confirm | conclude | clear | tell | determine
    认为 | 觉得 | 确定
""")
_EXAMINE = any_of("""
    (?:check|consider|look|start)(?:ing)?(?: at| with)? | (?:examin|evaluat|analy[sz])(?:e|ing) | 来看 | 分析
""")
_IN_DOUBT = any_of("""
    whether | 是否 | 如果是 | no (?:sign|evidence|indication|mention|trace) | nobody | no one
    if (?:he|she|it|they|the)
""")
_ALTHOUGH = any_of("while | although | though | even though | whereas | 虽然 | 尽管")
_CONCEDED = rf"(?:but\ )? {_ALTHOUGH} [^,;]* \Z"
_EXAMPLE = any_of(
    "for example | for instance | such as | (?:reply|response|format|something|should look) like"
)
_UNCOMMITTED = rf"""(?:
    {NOT} (?:[a-z]+ly\ )? (?:be\ )? {_BELIEVE} (?:(?!but|so\b|though)[^,;:-])*
  | {_IN_DOUBT} (?:(?!but|so\b|though|except|answer)[^,;:-])*
  | {_EXAMINE} | \bi(?:'m|\ am)
  | {_EXAMPLE} [,:]? (?:answer:)?
) \Z"""
# Loose wording is no pick in a clause that is denied, or in the breakdown of an earlier one: "4 cars: 2 red".
_BESIDE_THE_POINT = rf"""(?:
    {any_of("not | never | cannot | [a-z]+n't | 没有 | 无法")}
    (?:(?!but|so\b|and\b|is|are|[但而是])[^,;:()-])*
  | Ⓣ[a-z\ ]{{1,20}} (?:[:(]|,?including) [^);]*
) \Z"""
_OPTIONS_FOLLOW = r"""
    (?: options | choices | 选项有? | (?:each|every)\ (?:[a-z]+\ )?(?:option|choice|answer) )
    [a-z\ ]{0,20} :? \n* \Z"""
_CONDITION_FOLLOWS = r",?(?:only\ )?if\ (?!i\ ) | (?<=ing.)would"
_OF_OPTIONS = f"{ANSWER} | {CHOICE} | {CHOOSE} | correct"
_GUESSED = r": | i\ (?:guess|think) | maybe | perhaps | probably"
_MERE_LIMIT = "see | view | find | count | identif | enough | sorry | apolog | need | 需要 | 看不 | 数"
_IN_EARNEST = rf"{FORCED}(?!was) | but\b | however | now\b | (?:final|[,:])\ ?answer:\Z | 但"


def ruled_out(outline: Outline) -> set[int]:
    """The positions of the mentions that are rejected."""
    matches = compiled(RULED_OUT).finditer(outline.text) if outline.mentions else ()
    return {match.start(match.lastgroup or 0) for match in matches}


def find_claims(outline: Outline, rejected: set[int]) -> list[Claim]:
    """Every pick, withdrawal and refusal in an outline, in the order of the text."""
    listings = find_listings(outline)
    listed = {at for items in listings for at in items}
    weighed = list(_by_rule(outline, listed, rejected))
    settled = {claim.at for claim in weighed if claim.force >= Force.POINTED}
    passing = (each for each in in_passing(outline, listed | rejected) if each.at not in settled)
    weighed += [claim for each in passing if (claim := _in_its_sentence(outline, each))]
    weighed += [claim for items in listings if (claim := judged_item(outline, items))]
    firmest: dict[int, Claim] = {}
    for claim in sorted(weighed, key=lambda claim: (claim.at, -claim.force)):
        firmest.setdefault(claim.at, claim)
    picks = without_description(
        outline, [with_parallels(outline, each, rejected) for each in firmest.values()]
    )
    return sorted([*weigh_slots(outline, picks), *picks, *_refusals(outline)], key=lambda claim: claim.at)


def _refusals(outline: Outline) -> Iterator[Claim]:
    """Not seeing something is a weaker refusal than not being able to answer."""
    for match in compiled(REFUSAL).finditer(outline.text):
        force = Force.PROSE if compiled(_MERE_LIMIT).search(match[0]) else Force.IMPLIED
        yield Claim(match.start(), force, Method.REFUSAL)


def _by_rule(outline: Outline, listed: set[int], rejected: set[int]) -> Iterator[Claim]:
    """The rules come firmest first, so a mention that one of them picks in full needs no other."""
    text, unsettled = outline.text, dict(outline.mentions)
    marks = {text[at] for at in unsettled}
    for rule in RULES:
        if marks.isdisjoint(rule.picks) or not compiled(rule.cue).search(text):
            continue
        for match in compiled(rule.pattern).finditer(text):
            if (at := match.start("pick")) not in unsettled:
                continue
            found = Claim(at, rule.force, rule.method, unsettled[at].options)
            if _is_meant(outline, found, listed, rejected) and (claim := _in_its_sentence(outline, found)):
                yield claim
                if claim.force is rule.force:
                    del unsettled[at]
        marks = {text[at] for at in unsettled}


def _is_meant(outline: Outline, claim: Claim, listed: set[int], rejected: set[int]) -> bool:
    """Whether a rule's match is a pick, and not an item of a list, a rejection or somebody's name."""
    text, at = outline.text, claim.at
    announced = claim.force is Force.STATED and claim.method in (Method.SLOT, Method.STATEMENT)
    is_many = at in listed or len(claim.options) > 1
    if is_many and compiled(_OPTIONS_FOLLOW).search(text, max(0, at - 48), at):
        return False
    if at in listed:
        heads_list = compiled(r"\n*[ⓃⓁ]").match(text, at + 1)
        return announced and (not heads_list or (claim.method is Method.SLOT and text[at - 1] != "\n"))
    if claim.method is Method.TEXT and outline.is_speech(at):
        return False
    if at in rejected:
        # In "No, not at all" and "B: no other fits" the denial belongs to the reason.
        denied = compiled(rf"{NOT}[a-z\ ]{{0,12}}\Z").search(text, max(0, at - 24), at)
        return claim.force is Force.STATED and not denied and text.startswith(tuple(",:-("), at + 1)
    if outline.mentions[at].kind is MentionType.PART and claim.force < Force.STATED:
        return not outline.wording(at).isdigit()
    if not outline.is_name(at):
        return claim.force >= Force.IMPLIED or not (
            outline.names and outline.mentions[at].kind is MentionType.LETTER
        )
    if claim.method is Method.STATEMENT:
        return announced and compiled(_OF_OPTIONS).search(text, max(0, at - 60), at + 40) is not None
    return claim.force is Force.STATED


def _in_its_sentence(outline: Outline, claim: Claim) -> Claim | None:
    """Drop a pick that is asked about or denied, and weaken one that is only conceded or supposed."""
    text = outline.text
    start, end = outline.sentence(claim.at)
    before = text[max(start, claim.at - _LOOK_BACK) : claim.at]
    is_loose = claim.force <= Force.PROSE and claim.method is Method.TEXT
    if (
        _is_asked(text, claim.at, (start, end))
        or text.endswith(("e.g.", "e.g.,"), 0, claim.at)
        or compiled(_UNCOMMITTED).search(before)
        or (is_loose and compiled(_BESIDE_THE_POINT).search(before))
    ):
        return None
    if claim.force < Force.STATED and compiled(_CONCEDED).match(before) and "," in text[claim.at : end]:
        return replace(claim, force=Force.PROSE) if claim.force > Force.PROSE else None
    supposition = compiled(SUPPOSING).search(before)
    if (supposition and not compiled(_IN_EARNEST).search(before, supposition.start())) or (
        compiled(_CONDITION_FOLLOWS).match(text, claim.at + 1) and not before.endswith(":")
    ):
        return replace(claim, force=Force.PROSE) if claim.force > Force.PASSING else None
    return claim


def _is_asked(text: str, at: int, sentence: Span) -> bool:
    is_question = text.startswith("?", sentence[1]) and sentence[1] - at < 60 and len(text) > 3
    return is_question and not compiled(_GUESSED).search(text, *sentence)
