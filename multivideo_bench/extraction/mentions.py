"""Finds the mentions of options, and joins those that belong together: a letter with its text, and lists."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from multivideo_bench.extraction.letters import find_letters, find_places
from multivideo_bench.extraction.patterns import compiled
from multivideo_bench.extraction.polar import VALUES, find_polar, polar_options
from multivideo_bench.extraction.result import Mention, Naming
from multivideo_bench.extraction.texts import Options, find_texts

Named = Mention[Options]

_PRECEDENCE = (Naming.LABEL, Naming.LETTER, Naming.TEXT, Naming.PART, Naming.STRAY)
_LETTERS = (Naming.LETTER, Naming.LABEL)
# The options' texts are costly to look for, and cannot be in such a sentence.
_ONLY_A_LETTER = r"(?i:\W*+(?:so|thus|therefore|the|final|correct|best|answer|is)\b)*+\W*+[A-Z]\W*+"
_LABEL_GAPS = ("", ":", ".", "-", "(", ",", ".(", ":(", "=", "|")
_LIST_GAP = r"""(?i) \ *+ (?P<comma>[,;]\ *+)?
    (?: (?P<conjunction> and/or|and|n?or|as\ well\ as|plus|[&/+和与]|或者?|以?及|还是|也可能是|就是 ) \ *+
        (?:maybe|perhaps|possibly|(?:it\ )?(?:might|could|may)\ be|also|even|then|是)?
      | (?P<hedge> maybe|perhaps|(?:it\ )?(?:might|could)\ be|then|然后|再 ) )? \ *+"""
_OWN_VERB = r"""(?i) \ *+
    (?: (?:is|isn't|was|has|does|doesn't|shows|seems|fits|matches|would|only|lacks|being)\b
      | [则是不才] | 错误 | 正确 )"""


def unlettered(choices: Sequence[str]) -> tuple[str, ...]:
    """The options' texts, less their letters if each carries its own, as in "A. red"."""
    prefixes = [compiled(r"\s*\(?([A-Z])[.:)．、：]\s*").match(choice) for choice in choices]
    if all(prefix and ord(prefix[1]) == ord("A") + at for at, prefix in enumerate(prefixes)):
        return tuple(
            choice[prefix.end() :] for choice, prefix in zip(choices, prefixes, strict=True) if prefix
        )
    return tuple(choices)


def spot_options(text: str, choices: tuple[str, ...], question: str, *, lettered: bool = True) -> list[Named]:
    """The mentions of options in cleaned `text`, in order. Unless they are `lettered`, only texts count."""
    found = [*find_letters(text, choices, question)] if lettered else []
    if len(found) == 1 and found[0].value and compiled(_ONLY_A_LETTER).fullmatch(text):
        return found
    if polar := polar_options(choices):
        found += find_polar(text, polar, question)
    found += find_texts(
        text, tuple("" if polar and each.strip(" .。").lower() in VALUES else each for each in choices)
    )
    found += find_places(text, choices) if lettered else ()
    return _join_lists(text, _join_labels(text, _outermost(found), choices))


def left_over(rejected: list[Named], count: int) -> Options | None:
    """The option that is left when all others are ruled out; of two options, only by letter."""
    left = frozenset(range(count)).difference(*(mention.value or () for mention in rejected))
    return left if len(left) == 1 and (count > 2 or rejected[0].naming in _LETTERS) else None


def _outermost(found: Iterable[Named]) -> list[Named]:
    """Drop mentions that lie in others. A letter in range beats the same letter as an option's text."""
    kept: list[Named] = []
    for mention in sorted(found, key=lambda each: (each.start, -each.end, _PRECEDENCE.index(each.naming))):
        if not kept or mention.start >= kept[-1].end:
            kept.append(mention)
        elif kept[-1].naming is Naming.STRAY:
            kept[-1] = replace(mention, start=kept[-1].start, end=max(mention.end, kept[-1].end))
    return kept


def _join_labels(text: str, mentions: list[Named], choices: tuple[str, ...]) -> list[Named]:
    """Make one mention of "B: Blue" or "Blue (B)", in which the letter decides."""
    joined: list[Named] = []
    for mention in mentions:
        if joined and (letter := _deciding_letter(text, joined[-1], mention, choices)):
            first = joined.pop()
            closing = (
                compiled(r"\ *\)").match(text, mention.end)
                if "(" in text[first.end : mention.start]
                else None
            )
            naming = Naming.LABEL if letter.value else Naming.STRAY
            joined.append(
                Mention(first.start, closing.end() if closing else mention.end, naming, letter.value)
            )
        else:
            joined.append(mention)
    return joined


def _deciding_letter(text: str, first: Named, second: Named, choices: tuple[str, ...]) -> Named | None:
    gap = text[first.end : second.start].replace(" ", "")
    if gap in ("is", "says", "是") and first.naming is Naming.LABEL and first.value == second.value:
        return first
    if gap not in _LABEL_GAPS:
        return None
    is_lettered = first.naming in _LETTERS
    if is_lettered and (first.value == second.value or _spells(text, second, choices)):
        return first
    if second.naming in _LETTERS:
        is_bracketed = "." not in gap and ("(" in gap or text[second.start] in "([")
        labels_next = first.value != second.value and compiled(r"\ *+\w").match(text, second.end)
        return (
            second
            if is_bracketed and not labels_next and (not is_lettered or _spells(text, first, choices))
            else None
        )
    if (
        not (is_lettered or first.naming is Naming.STRAY)
        or gap == ","
        or _comes_after("not|n't|不是?", text, first)
    ):
        return None
    if second.naming is Naming.STRAY:
        return None
    return first if gap != "." or compiled(r"\ *+(?:[^\w\ ]|\Z)").match(text, second.end) else None


def _spells(text: str, mention: Named, choices: tuple[str, ...]) -> bool:
    """Whether a mention is an option's text, where options are letters themselves."""
    said = text[mention.start : mention.end].strip("() ").lower()
    return len(said) == 1 and any(choice.strip("(). ").lower() == said for choice in choices)


def _comes_after(pattern: str, text: str, mention: Named) -> bool:
    before = compiled(rf"(?i)(?:{pattern})\ *\Z").search(text, max(0, mention.start - 16), mention.start)
    return before is not None


def _join_lists(text: str, mentions: list[Named]) -> list[Named]:
    """Make one mention of "A, B or D"."""
    joined: list[Named] = []
    for mention in mentions:
        if joined and _continues_list(text, joined[-1], mention):
            first = joined.pop()
            value = first.value | mention.value if first.value and mention.value else None
            naming = first.naming if first.naming is not Naming.PART else mention.naming
            mention = Mention(first.start, mention.end, naming, value)
        joined.append(mention)
    return joined


def _continues_list(text: str, first: Named, second: Named) -> bool:
    gap = compiled(_LIST_GAP).fullmatch(text, first.end, second.start)
    is_negated = _comes_after("not|n't|不是?", text, first)
    if gap is None:
        between = text[first.end : second.start].strip(" ")
        if first.naming is not second.naming:
            return False
        if first.naming is Naming.LABEL:
            # Lines that skip a letter are picks, not the list of options.
            return between == "\n" and min(second.value or [0]) > max(first.value or [0]) + 1
        is_column = between == "\n" and first.naming is Naming.LETTER
        return bool(is_column and compiled(r"\ *+(?:\n|\Z)").match(text, second.end)) or (
            between in ("-", "->", "→", ">") and not is_negated
        )
    goes_on = compiled(r"\ *+(?!and\b|n?or\b|[和或与])\w").match(text, second.end)
    if gap["hedge"]:
        return not is_negated and (
            gap["hedge"] in ("then", "然后", "再") or _comes_after("maybe|perhaps|be", text, first)
        )
    if gap["conjunction"]:
        # In "B, and C is wrong" a new clause starts.
        is_clause = gap["conjunction"].lower() == "and" and compiled(_OWN_VERB).match(text, second.end)
        return not is_clause and not (
            second.naming is Naming.PART and first.naming is Naming.TEXT and goes_on
        )
    if (first.naming in _LETTERS) != (second.naming in (*_LETTERS, Naming.STRAY)):
        return False
    if not gap["comma"]:
        return first.naming is Naming.LETTER and second.naming is Naming.LETTER
    if goes_on and (
        ";" in gap["comma"] or _comes_after(r"\b(?:with|to|than|unlike|between|among|of)|[比于]", text, first)
    ):
        return False
    is_single = len(first.value or ()) == 1
    if is_single and is_negated:
        return compiled(r"\ *+(?:,|n?or\b)").match(text, second.end) is not None
    opens_verdict = _comes_after(r"\bis|[选是为]", text, first) and compiled(
        r"(?:[A-Z,\ 和]|and){1,24}(?:are\b|[均都])"
    ).match(text, second.start)
    return not (is_single and (opens_verdict or compiled(_OWN_VERB).match(text, second.end)))
