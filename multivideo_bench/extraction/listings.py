"""Reads lists of the options, echoed or gone through one by one."""

from itertools import pairwise

from multivideo_bench.extraction.outline import Outline
from multivideo_bench.extraction.patterns import any_of, compiled
from multivideo_bench.extraction.phrases import FITS, NOT, WRONG
from multivideo_bench.extraction.result import Claim, Force, MentionType, Method

_LONGEST_ITEM = 400
_HEAD = r"""(?:\A|(?<=[\n.;:⟦|!?])) (?:\d{1,2}[.)])? (?:[✓✔✅✗✘❌]|\[x?\])? (?:for)?
    (?P<head> Ⓝ | Ⓛ(?=[.:(|?-]) | (?<![^\n])Ⓣ(?=[:(?\n-]|\Z) | Ⓣ(?=[:?]) )
  | (?P<inline> Ⓝ )"""
_NEW_TOPIC = any_of("""
    answer | wait | actually | correction | explanation | reasoning | why | other options
    答案 | 解析 | 更正
""")
_INTERRUPTED = rf"{_NEW_TOPIC} [^\n]{{0,30}} \n* \Z | [⟦⟪⟧]"
_YES = any_of("correct | yes | true | 正确 | ✓ | ✔ | ✅ | √")
_VERDICT = rf"\W*{_YES}"
_APPROVED = rf"{_YES} | {FITS} | {any_of('match | best | right(?![ a-z]) | consistent | confirmed')}"
_REJECTED = rf"{NOT} | {WRONG} | [✗✘❌×]"


def find_listings(outline: Outline) -> list[list[int]]:
    """The runs of mentions that head one item after another, in the order of the options."""
    runs: dict[bool, list[list[int]]] = {True: [], False: []}
    for match in compiled(_HEAD).finditer(outline.text):
        at = match.start(match.lastgroup or 0)
        mention = outline.mentions[at]
        is_head = match["head"] or compiled(r"[A-Z][.:)]").match(outline.wording(at))
        if is_head and len(mention.options) == 1:
            alike = runs[mention.kind is MentionType.TEXT]
            if alike and _follows(outline, alike[-1][-1], at):
                alike[-1].append(at)
            else:
                alike.append([at])
    return [run for alike in runs.values() for run in alike if len(run) > 1]


def _follows(outline: Outline, previous: int, at: int) -> bool:
    ascends = min(outline.mentions[previous].options) < min(outline.mentions[at].options)
    return ascends and not compiled(_INTERRUPTED).search(outline.text, max(previous, at - 200), at)


def judged_item(outline: Outline, heads: list[int]) -> Claim | None:
    """The one item that is approved or, in a lettered list, the only one that is not rejected."""
    text = outline.text
    items = list(pairwise([*heads, _end_of_last(text, heads)]))
    standing = [(head, end) for head, end in items if not compiled(_REJECTED).search(text, head, end)]
    approved = [head for head, end in items if compiled(_VERDICT).match(text, head + 1, end)] or [
        head for head, end in standing if compiled(_APPROVED).search(text, head, end)
    ]
    approved = approved or [head for head in heads if _is_marked(outline, head)]
    if len(approved) == 1:
        return Claim(approved[0], Force.IMPLIED, Method.STATEMENT, outline.mentions[approved[0]].options)
    if len(standing) == 1 and (mention := outline.mentions[standing[0][0]]).kind is not MentionType.TEXT:
        in_full = len(heads) > 2 and compiled(r"\w").search(text, heads[0], heads[-1]) is not None
        force = Force.IMPLIED if standing[0][0] == 0 else Force.POINTED
        return Claim(standing[0][0], force, Method.ELIMINATION, mention.options) if in_full else None
    return None


def _is_marked(outline: Outline, head: int) -> bool:
    """Whether an item is singled out by bold type, a tick before it or an arrow after it."""
    text = outline.text
    return (
        outline.is_stressed(head)
        or text.endswith(("[x]", *"✓✔✅"), 0, head)
        or text.startswith(("<-", "←"), head + 1)
    )


def _end_of_last(text: str, heads: list[int]) -> int:
    """The last item is taken to have as many lines as the one before it."""
    end, limit = heads[-1], min(len(text), heads[-1] + _LONGEST_ITEM)
    for _ in range(max(1, text.count("\n", heads[-2], heads[-1]))):
        end = text.find("\n", end + 1, limit)
        if end < 0:
            return limit
    return end
