"""Where a pick counts: a stated one anywhere, a looser one only where a reply gives its answer."""

from bisect import bisect
from collections.abc import Iterator
from dataclasses import replace

from multivideo_bench.extraction.lexicon import grammar
from multivideo_bench.extraction.result import Bearing, Claim, Digest, Force, Mention, Naming, T
from multivideo_bench.extraction.rules import follows, is_conceded, precedes

# A reply of at most this many words and marks is an answer throughout.
_SHORT = 48
_CLOSING_SENTENCES = 3
_STEPS = r"SENTENCE STEP | LINE WORD? NUMBER ANY* [.\n]+ ANY* [.\n]* LINE WORD? NUMBER"
_SUMS = "(?:[^MATHS]*+ MATHS){3} | (?:[^NUMBER]*+ NUMBER){6}"


def well_placed(digest: Digest[T], picks: list[Claim[T]], *, is_cut: bool) -> Iterator[Claim[T]]:
    """The picks that count, each with the force that its place gives it."""
    outline = digest.outline
    stops = [stop.end() for stop in grammar(r"[.?\n]+").finditer(outline.rstrip(".\n⟧"))]
    own = [pick for pick in picks if digest.mentions[pick.at].bearing is not Bearing.ECHO]
    is_working = grammar(_STEPS).search(outline) is not None or grammar(_SUMS).match(outline) is not None
    is_short = len(outline) <= _SHORT and not (is_cut or is_working)
    for pick in picks:
        mention, to_come = digest.mentions[pick.at], len(stops) - bisect(stops, pick.at)
        is_echo = mention.bearing is Bearing.ECHO and (own or not is_short or mention.naming is Naming.LETTER)
        if pick.force is Force.STATED or (mention.naming is Naming.VALUE and not is_cut):
            force = pick.force
        elif is_echo or _is_described(outline, pick, own) or (is_working and _is_interim(outline, pick.at)):
            continue
        elif is_short:
            is_last = (
                not to_come and mention.bearing is not Bearing.ASIDE and not follows(r":\Z", outline, pick.at)
            )
            force = (
                pick.force
                if pick.force > Force.PASSING or is_last or mention.bearing is Bearing.APT
                else Force.NONE
            )
        elif stops and to_come == len(stops) and not is_working:
            force = _as_opening(mention, pick.force, is_cut)
        else:
            force = Force.NONE if is_cut else _as_close(mention, pick.force, to_come, is_working)
        if force:
            yield replace(pick, force=force)


def _is_interim(outline: str, at: int) -> bool:
    """Whether a mention is a term of a sum, or comes before another result in its sentence."""
    return follows("ANY* IS -? NUMBER | ANY{0,3} MATHS", outline, at) or precedes("MATHS", outline, at)


def _is_described(outline: str, pick: Claim[T], picks: list[Claim[T]]) -> bool:
    """Whether an option's words stand in a sentence that treats another option's alike."""
    if pick.force > Force.POINTED or outline[pick.at] != Naming.TEXT:
        return False
    link = grammar(rf"[^.?\n:]* {'THEN' if pick.force is Force.POINTED else '[,;AND ALTHOUGH]'} [^.?\n:]*")
    return any(
        link.fullmatch(outline, *sorted((pick.at, other.at)))
        and (
            not is_conceded(outline, other.at)
            or (isinstance(other.value, frozenset) and len(other.value) > 1)
        )
        for other in picks
        if other.value != pick.value and abs(other.at - pick.at) < _SHORT
    )


def _as_opening(mention: Mention[T], force: Force, is_cut: bool) -> Force:
    """A long reply may answer first and explain afterwards."""
    is_apt = mention.bearing is Bearing.APT
    if force >= Force.POINTED and (is_apt or mention.naming is Naming.LABEL):
        return Force.IMPLIED
    return max(force, Force.POINTED) if (is_apt or force >= Force.POINTED) and not is_cut else Force.NONE


def _as_close(mention: Mention[T], force: Force, to_come: int, is_working: bool) -> Force:
    """The nearer the end, and the more it takes up the question, the less firm a sentence need be."""
    is_apt, is_near = mention.bearing is Bearing.APT, to_come < _CLOSING_SENTENCES
    if force is Force.IMPLIED and mention.naming in (Naming.LABEL, Naming.LETTER):
        return force if is_near or mention.naming is Naming.LABEL else Force.NONE
    if not to_come and force >= Force.POINTED:
        return Force.IMPLIED
    if not to_come and force is Force.PROSE and not (is_working and mention.naming is Naming.LETTER):
        return Force.POINTED if is_apt else force
    if force is Force.PASSING:
        return force if is_apt and not to_come else Force.NONE
    is_conclusion = force is Force.IMPLIED and (is_near or (is_apt and not is_working))
    return min(force, Force.POINTED) if is_conclusion or (is_near and is_apt) else Force.NONE
