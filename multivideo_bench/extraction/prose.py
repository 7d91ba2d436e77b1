"""Tells options that are stated in plain prose from words that merely occur in a description."""

from collections.abc import Iterator
from dataclasses import replace

from multivideo_bench.extraction.outline import Outline
from multivideo_bench.extraction.patterns import UNSPACED, any_of, compiled
from multivideo_bench.extraction.phrases import IS, SURELY
from multivideo_bench.extraction.result import Claim, Force, MentionType, Method
from multivideo_bench.extraction.words import is_number, split_words

_SHORT_REPLY = 240
_SHORT_SENTENCE = 100
_LONG_OPTION = 5
_ENDS_NOUN = any_of("""
    in | on | at | of | to | from | with | for | and | when | while | after | before | during | because | as
    given | since | over | under | again | place
    up | down | near | across | along | behind | beside | past | through | into | around | towards? | by
    he | she | it | they | the | an? | one | is | here | there | first | throughout | 的(?!\\w)
""")
_NOUN_FOLLOWS = rf"(?!{_ENDS_NOUN})-?[a-z的]"
_VERB_FOLLOWS = r"[a-z]{2,}(?:s|ed|ing|ly)\b"
# "C major", "A公司"
_NAMES_A_THING = rf"(?!{_ENDS_NOUN}|{_VERB_FOLLOWS}|{SURELY}|{IS}|[吧啦了呢比较对看符])[a-z{UNSPACED}]"
_ADJECTIVE = any_of("""
    red | blue | green | yellow | black | white | grey | purple | orange | brown | pink | gold | silver
    left | right | front | rear | [1-3]th
""")
_AFTERWARDS = any_of("and then | afterwards | later | 随后 | 然后 | 接着")
_ALONGSIDE = any_of("and | then | while | 和 | 最后 | 还有")
# What parts two options of a description, by the force of the pick that it weakens.
_PARALLELS = {
    Force.PROSE: rf"[^:]*? (?:(?:{_AFTERWARDS}|{_ALONGSIDE}) [^,;]{{0,30}} | ,(?:an?\ )?) \Z",
    Force.POINTED: rf"[^:]*? {_AFTERWARDS} [^,;]{{0,30}} \Z",
}
_REACH = 80
_LOG_ENTRY = r"""(?:\A|\n) [\[(]?
    (?: \d\d?:\d\d
      | (?:start|end|time|box|bbox|label|transcript|caption|speaker|frame|shot|scene)[\w\ ]{0,12}: )"""


def in_passing(outline: Outline, barred: set[int]) -> Iterator[Claim]:
    """Mentions that need no rule, because they are in bold or unlikely to be there by chance."""
    if outline.text.endswith(":") and not outline.stops:
        return
    mentions = {at: each for at, each in outline.mentions.items() if at not in barred and each.options}
    has_rivals = len({each.options for each in mentions.values() if each.kind is MentionType.TEXT}) > 1
    for at, mention in mentions.items():
        is_text = mention.kind in (MentionType.TEXT, MentionType.PART)
        force = _force_of_text(outline, at) if is_text else _force_of_letter(outline, at)
        is_outnumbered = is_text and has_rivals and force is Force.PASSING and len(mention.options) == 1
        if force is not None and not is_outnumbered and not (outline.is_name(at) or outline.is_speech(at)):
            yield Claim(at, force, Method.TEXT if is_text else Method.STATEMENT, mention.options)


def _force_of_letter(outline: Outline, at: int) -> Force | None:
    if outline.is_stressed(at):
        return Force.POINTED
    if outline.mentions[at].kind is MentionType.LABEL:
        return Force.PASSING
    if compiled(_NAMES_A_THING).match(outline.text, at + 1):
        return None
    is_doubtful = outline.wording(at).islower() or outline.names or len(outline.text) > _SHORT_REPLY
    return None if is_doubtful else Force.PASSING


def _force_of_text(outline: Outline, at: int) -> Force | None:
    forms = [word.form for word in split_words(outline.wording(at))]
    is_part = outline.mentions[at].kind is MentionType.PART
    if outline.is_stressed(at) and not (is_part and all(map(is_number, forms))):
        return Force.POINTED
    if is_part:
        return None
    if len(forms) >= _LONG_OPTION:
        return Force.PROSE
    may_be_noun = not any(map(compiled(_ADJECTIVE).fullmatch, forms))
    is_subject = may_be_noun and compiled(_VERB_FOLLOWS).match(outline.text, at + 1)
    is_attribute = not is_subject and compiled(_NOUN_FOLLOWS).match(outline.text, at + 1)
    is_phrase = len([form for form in forms if form.isascii() and form not in ("a", "an", "the")]) > 1
    return Force.PASSING if not is_attribute or is_phrase or any(map(is_number, forms)) else None


def with_parallels(outline: Outline, pick: Claim, rejected: set[int]) -> Claim:
    """A loose pick takes in the options that its sentence lists beside it: "a red car and a blue bike"."""
    if pick.force not in _PARALLELS or pick.method is not Method.TEXT:
        return pick
    start, end = outline.sentence(pick.at)
    options = pick.options
    for mark in compiled(MentionType.TEXT.value).finditer(
        outline.text, max(start, pick.at - _REACH), min(end, pick.at + _REACH)
    ):
        low, high = sorted((mark.start(), pick.at))
        if mark.start() not in rejected and compiled(_PARALLELS[pick.force]).match(
            outline.text, low + 1, high
        ):
            options |= outline.mentions[mark.start()].options
    return replace(pick, options=options)


def without_description(outline: Outline, picks: list[Claim]) -> list[Claim]:
    """Keep, of the loose picks in a long account or a log, those that open it, close it or conclude it."""
    text = outline.text
    is_log = len(compiled(_LOG_ENTRY).findall(text)) > 1
    first_end = outline.sentence(0)[1]
    last_start = outline.sentence(len(text.rstrip(".\n⟧")) - 1)[0]
    set_apart = text.endswith("\n\n", 0, last_start)
    if len(text) <= _SHORT_REPLY and not is_log and not set_apart:
        return [pick for pick in picks if pick.force > Force.PASSING or not first_end < pick.at < last_start]
    closing = [pick for pick in picks if pick.at >= last_start]
    closes_on = {pick.options for pick in closing}
    kept = []
    for pick in picks[: len(picks) - len(closing)]:
        opening = pick.at < first_end and not is_log and (first_end < _SHORT_SENTENCE or not closing)
        if pick.force is Force.STATED or (pick.method is not Method.TEXT and pick.force is Force.IMPLIED):
            kept.append(pick)
        elif opening and pick.force >= Force.PROSE:
            kept.append(replace(pick, force=Force.IMPLIED) if outline.is_stressed(pick.at) else pick)
        elif closes_on <= {pick.options} and not is_log and _is_firm(outline, pick):
            kept.append(pick)
    return kept + _closing(closing, is_log=is_log, set_apart=set_apart)


def _is_firm(outline: Outline, pick: Claim) -> bool:
    if pick.method is not Method.TEXT:
        return outline.mentions[pick.at].kind is MentionType.LABEL or pick.force >= Force.POINTED
    return pick.force is Force.IMPLIED or outline.is_stressed(pick.at)


def _closing(picks: list[Claim], *, is_log: bool, set_apart: bool) -> list[Claim]:
    """The picks of the last sentence, which is a conclusion when it is a paragraph of its own."""
    if is_log and not set_apart:
        return [pick for pick in picks if pick.force >= Force.IMPLIED]
    top = max((pick.force for pick in picks), default=Force.PASSING)
    best = [pick for pick in picks if pick.force is top]
    if set_apart and Force.PROSE <= top < Force.IMPLIED and len({pick.options for pick in best}) == 1:
        return [replace(best[-1], force=Force.IMPLIED if top is Force.POINTED else Force.POINTED)]
    return [
        pick for pick in picks if pick.force > Force.PASSING or pick.method is not Method.TEXT or set_apart
    ]
