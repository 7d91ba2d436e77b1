"""The search for a response's final commitment, whatever the kind of answer."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Generic

from multivideo_bench.extraction import phrases as say
from multivideo_bench.extraction.markup import BOX, END, TAG, clean
from multivideo_bench.extraction.patterns import any_of, compiled
from multivideo_bench.extraction.regions import failure, split_thinking, stretches
from multivideo_bench.extraction.result import Force, Found, Method, Span, T

MARK = "Ⓥ"
FURTHER = r"""\b(?:also|again|another|as\ well|additionally|second\ (?:time|occurrence)|re(?:appear|cur)
    |so\ is) | [再又也还]"""
_REACH = 200
_SENTENCE = r"(?:[^.!?\n⟦⟪⟧]|\.(?=[a-z0-9]))++[.!?]*+ | [⟦⟪]"
_CUE = rf"""(?:{say.ANSWER}|{say.ANSWER_ABROAD}) (?:(?:to|for)\ [^:Ⓥ]{{1,60}}?)?
    (?:{say.SURELY}{{0,2}}(?:{say.IS}|{say.IS_ABROAD})\ ?:?|[:=]) | answers\ ?(?::|are)"""
_FILLER = rf"(?:{say.SURELY}|{say.THEREABOUTS}|{say.I_THINK}|{say.IS}|it\ |between\ |[\W])"
_NAMED = any_of("""
    total | count | number | order | sequence | ordering | windows? | interval | timestamps? | options
    choices | result | 顺序 | 总数
""")
_TOTAL = any_of("in total | in all | altogether | a total of | total | overall | 共")
_DENIED = rf"""(?:{say.RULES_OUT}|{say.WRONG}:\ ?)
    (?:{say.SURELY}|{say.THEREABOUTS}|{say.CHOOSE}|{say.IS}|{say.DENIED_TOO}
      |happen\ |occur\ |between\ |[(\[]){{0,5}}\Z"""
_CALLED_WRONG = rf"""[\ :(,)-]* (?:which\ )? (?:{say.IS}|{say.SURELY}|both\ |all\ |can\ be\ |[都均也]){{0,3}}
    (?:{say.WRONG}|[✗✘❌]|(?:do|does|did)\ ?n[o']t|(?:is|are|was)n't|no\W*\Z) | \ ?{say.IS}not\b"""
_CALLED_RIGHT = rf"""[\ :(,)-]* (?:{say.IS}|{say.SURELY}|both\ |all\ |also\ |the\ |[都均也]){{0,4}}
    (?:{say.RIGHT}|{say.FITS}|(?:hold|apply|applies|fit|match|yes)\b|[✓✔✅])"""


@dataclass(frozen=True, slots=True)
class Candidate(Generic[T]):
    """A place that names a value or, with no value, one that cannot be an answer.

    `force` is what it has in plain prose: a PASSING one counts only in an answer slot or alone.
    """

    start: int
    end: int
    value: T | None
    force: Force = Force.PROSE
    fault: Method = Method.NONE
    is_listing: bool = False


@dataclass(frozen=True, slots=True)
class _Said(Generic[T]):
    at: int
    force: Force
    found: Found[T]


Spot = Callable[[str], Iterable[Candidate[T]]]
Join = Callable[[T, T, str], T | None]


def search(
    response: str | None, spot: Spot[T], finish_reason: str | None, join: Join[T] | None = None
) -> Found[T]:
    """What `response` commits to, of the candidates that `spot` finds in cleaned text.

    `join` makes one value of two, if the words between them make them one commitment.
    """
    response = response or ""
    if failed := failure(response):
        return Found(None, failed, None)
    parts = split_thinking(response)
    is_cut = finish_reason in ("length", "max_tokens")
    best: _Said[T] | None = None
    for span in (stretch for piece in parts.reply for stretch in stretches(response, piece)):
        outline, said = _read(response, span, spot, join)
        if said and is_cut and not _survives_cut(outline, said):
            continue
        if said and (best is None or said.force >= best.force):
            best = said
    if parts.thinking and not (best and best.force >= Force.IMPLIED):
        outline, said = _read(response, stretches(response, parts.thinking)[-1], spot, join)
        least = Force.PROSE if parts.closed else Force.STATED
        if said and said.force >= least and not compiled(r"[.!?\n][^\wⓋ]*[\wⓋ]|\?").search(outline, said.at):
            return said.found
        return Found(None, Method.UNFINISHED, None)
    if best:
        return best.found
    return Found(None, Method.UNFINISHED if is_cut else Method.NONE if parts.reply else Method.EMPTY, None)


def _survives_cut(outline: str, said: _Said[T]) -> bool:
    """Whether a commitment was complete before the response ran out of tokens."""
    if compiled(say.DOUBT).search(outline, said.at) and said.force < Force.STATED:
        return False
    is_opening = not compiled(r"[.!?\n]").search(outline, 0, said.at)
    is_closed = compiled(r"[.!\n]").search(outline, said.at) is not None
    return said.force is Force.STATED or (is_opening and is_closed and said.force > Force.PROSE)


def _read(response: str, span: Span, spot: Spot[T], join: Join[T] | None) -> tuple[str, _Said[T] | None]:
    """The outline of a stretch, which has a MARK for each candidate, and what stands at its end."""
    text = clean(response[span[0] : span[1]])
    if follow_up := compiled(r"(?i)\w\W*?[.\n]\s{0,9}(?:question|q|human|user|问题)\ ?\d?:").search(text):
        text = (
            text[: follow_up.start() + 1] if any(True for _ in spot(text[: follow_up.start() + 1])) else text
        )
    pieces, candidates, at = [], [], 0
    for candidate in spot(text):
        pieces.append(text[at : candidate.start].lower())
        candidates.append(replace(candidate, start=span[0] + candidate.start, end=span[0] + candidate.end))
        at = candidate.end
    outline = re.sub(" +", " ", MARK.join([*pieces, text[at:].lower()]))
    outline = (
        re.sub(r"(?:(?<=:)|(?<=answer)|(?<=\bis)) ?\n\s*(?:\d\. )?", ":", outline).replace("::", ":").strip()
    )
    places = dict(zip((mark.start() for mark in re.finditer(MARK, outline)), candidates, strict=True))
    standing = None
    for said in _sayings(outline, places):
        standing = _successor(standing, said, outline[standing.at + 1 : said.at], join) if standing else said
    return outline, standing


def _sayings(outline: str, places: dict[int, Candidate[T]]) -> Iterator[_Said[T]]:
    for sentence in compiled(_SENTENCE).finditer(outline):
        start, end = sentence.span()
        if sentence[0] in (TAG, BOX):
            if compiled(rf"[^Ⓥ⟦⟪⟧]*+{END}").match(outline, end):
                yield _Said(start, Force.STATED, Found(None, Method.WITHDRAWN, None))
            continue
        refusal = compiled(say.REFUSAL).search(outline, start, end)
        slot = compiled(rf"(?:{_CUE})\ ?(?:{say.NO_OPTION}|(?<=:)[^Ⓥ]{{1,25}}\Z|(?<=:\ )[^Ⓥ]{{1,25}}\Z)")
        is_withdrawn = slot.search(outline, start, end)
        if refusal or is_withdrawn:
            method = Method.REFUSAL if refusal else Method.WITHDRAWN
            yield _Said(start, Force.STATED if is_withdrawn else Force.POINTED, Found(None, method, None))
        for mark in compiled(MARK).finditer(outline, start, end):
            at = mark.start()
            candidate = places[at]
            force, method = _weigh(outline, start, at, end, candidate.force)
            if candidate.is_listing and method is Method.BARE:
                continue
            if refusal and force < Force.STATED and at > refusal.start():
                is_forced = compiled(rf"but\b|{say.FORCED}|但").search(outline, refusal.end(), at)
                force = Force.IMPLIED if is_forced and force else Force.PASSING
            if force and candidate.value is None:
                yield _Said(at, force, Found(None, candidate.fault, None))
            elif force:
                yield _Said(at, force, Found(candidate.value, method, (candidate.start, candidate.end)))


def _weigh(outline: str, start: int, at: int, end: int, own: Force) -> tuple[Force, Method]:
    """How firmly the sentence from `start` to `end` commits to the candidate at `at`."""
    before, after = outline[max(start, at - _REACH) : at], outline[at + 1 : min(end, at + _REACH)]
    clause = compiled(r"\b(?:but|however|now)\b|;|但").split(before)[-1]
    is_supposed = compiled(say.SUPPOSING).search(clause) and not compiled(say.FORCED).search(clause)
    if (
        is_supposed
        or "?" in after
        or compiled(_DENIED).search(before)
        or compiled(_CALLED_WRONG).match(after)
    ):
        return Force.PASSING, Method.NONE
    opened = max(outline.rfind(mark, max(0, at - _REACH), at) for mark in (TAG, BOX, END))
    if opened >= 0 and outline[opened] != END and MARK not in outline[opened:at] and own:
        return Force.STATED, Method.TAG if outline[opened] == TAG else Method.BOX
    if compiled(rf"(?:{_CUE}){_FILLER}{{0,6}}\Z").search(before) or (
        own and compiled(rf"(?:{_CUE})[^Ⓥ]*\Z").search(before)
    ):
        return Force.STATED, Method.SLOT
    if not compiled(r"[\wⓋ]").search(before + after):
        is_line = start == 0 or outline[start - 1] in "\n⟦⟪"
        return Force.STATED if is_line else Force.IMPLIED, Method.BARE
    if not own:
        return own, Method.NONE
    if compiled(
        rf"(?:{say.CHOOSE}|(?:final|correct|best)\ (?:[a-z]+\ )?(?:{_NAMED}|{say.CHOICE})){_FILLER}{{0,6}}\Z"
    ).search(before):
        return Force.STATED, Method.STATEMENT
    if (
        compiled(rf"(?:{_NAMED}|{_TOTAL}|{say.LEAVES}|=){_FILLER}{{0,6}}\Z").search(before)
        or compiled(rf"[a-z\ ]{{0,20}}?{_TOTAL}(?!of)").match(after)
        or compiled(rf"(?:{say.THEREFORE}|{_TOTAL}|{say.FORCED})[^Ⓥ]*\Z").search(before)
    ):
        return Force.IMPLIED, Method.STATEMENT
    is_first_of_many = compiled(r"Ⓥ(?:,\ ?Ⓥ|:[^\n]*\n\W*Ⓥ)").match(outline)
    if at == 0 and not is_first_of_many and compiled(r"\ ?(?:[,:(-]|because|since)").match(after):
        return Force.IMPLIED, Method.LEADING
    return Force.POINTED if compiled(_CALLED_RIGHT).match(after) else own, Method.TEXT


def _successor(standing: _Said[T], said: _Said[T], between: str, join: Join[T] | None) -> _Said[T]:
    """Which of two things said stands. Loose ones of equal force that differ cancel."""
    old, new = standing.found, said.found
    if new.value is not None and compiled(f"{say.CORRECTION}|{say.RETRACTION}|{say.SECOND_LOOK}").search(
        between[-_REACH:]
    ):
        return replace(said, force=max(said.force, standing.force))
    is_aside = said.force < min(standing.force, Force.POINTED) and compiled(r"(?<!\d)\.").search(between)
    is_joinable = (
        said.force < Force.STATED
        or new.method is Method.BARE
        or compiled(r"\ ?⟧[\ ,]*(?:and\ )?⟪\ ?").fullmatch(between)
    ) and (not is_aside or compiled(FURTHER).search(between))
    if join and old.value is not None and new.value is not None and old.span and new.span and is_joinable:
        joined = None if compiled(say.THEREFORE).search(between) else join(old.value, new.value, between)
        if joined is not None:
            found = Found(joined, old.method, (old.span[0], new.span[1]))
            return _Said(said.at, max(said.force, standing.force), found)
    if old.value is not None and new.value is not None and old.value != new.value:
        is_either = compiled(r"[\ ,(]*(?:or|或者?)\ ?(?:maybe|perhaps|possibly)?\W*").fullmatch(between)
        if is_either or said.force == standing.force < Force.IMPLIED:
            return _Said(said.at, standing.force, Found(None, Method.SEVERAL, None))
    if old.method is Method.SEVERAL and said.force == standing.force < Force.IMPLIED:
        return standing
    return said if said.force >= standing.force else standing
