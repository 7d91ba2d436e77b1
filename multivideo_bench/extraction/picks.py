"""Finds the sets of options that a text names."""

import re
from collections.abc import Iterator, Sequence

from multivideo_bench.extraction.markup import clean
from multivideo_bench.extraction.patterns import compiled
from multivideo_bench.extraction.result import Force, Method
from multivideo_bench.extraction.search import Candidate

Picks = tuple[int, ...]

_LETTERS = r"""(?i:(?:options?|choices?|选项)\ ?)? \(? (?<![A-Za-z0-9'])
    (?!A\ (?!(?:and|or|is|are|but|only|as|because|holds|also)\b)[a-z]|I[\ '][a-z])
    (?P<letters>[A-Z]{1,26}+) (?![a-z0-9']|-[a-z]) \)?"""
_NAME = r"(?i)\b(?:video|person|view|clip|player|camera|team|point)\ \Z"
_VERDICT = r"""(?im)\ *[:.)(-](?:(?!\b[B-H]\ is)[^\n]){0,400}?
    (?: \b(?:not\ (?:correct|true)|incorrect|wrong|false|no) | [✗✘❌] | 不正确 | 错误
      | (?P<right>\b(?:correct|true|yes)|[✓✔✅]|正确) ) [\ .)!]*$"""
_AND = r"(?i)(?:[\ ,;&+/]|\n(?!\s*\n)|\b(?:and|plus|also|as\ well\ as)\b|[和与及])*+"


def spot_picks(text: str, choices: Sequence[str]) -> Iterator[Candidate[Picks]]:
    """Each run of options that are named in one breath, by letter or by text."""
    bare = compiled(
        r"(?i)\W*(?:answers?\W+(?:is\ |are\ )?)?((?:[a-z](?:\W+|\ and\ ))*[a-z]|[a-z]{2,6})\W*"
    ).fullmatch(text[:80])
    if (bare and len(text) < 80 and list(bare[1].lower()) == sorted(set(bare[1].lower()))) or (
        bare and not bare[1].isalpha()
    ):
        text = text[: bare.start(1)] + bare[1].upper().replace(" AND ", " and ") + text[bare.end(1) :]
    run: list[Candidate[Picks]] = []
    skipped = 0
    for pick in _picks(text, choices):
        if line := _verdict(text, pick):
            skipped = line.end()
            pick = Candidate(pick.start, skipped, pick.value)
            if not line["right"]:
                continue
        elif pick.start < skipped:
            continue
        between = text[run[-1].end : pick.start] if run else ""
        is_judged = (
            "\n" in between
            and compiled(r"\W*?[^\w\n]\w").match(text, pick.end)
            and text[pick.end : pick.end + 1] != "\n"
        )
        if run and (is_judged or not compiled(_AND).fullmatch(between.lstrip("."))):
            yield _merged(run, len(choices))
            run = []
        run.append(pick)
    if run:
        yield _merged(run, len(choices))


def _verdict(text: str, pick: Candidate[Picks]) -> re.Match[str] | None:
    """The rest of a line that `pick` labels, if it ends by calling the option right or wrong."""
    if not compiled(r"(?:\A|\n)\ *\Z").search(text, max(0, pick.start - 12), pick.start):
        return None
    return compiled(_VERDICT).match(text, pick.end)


def _picks(text: str, choices: Sequence[str]) -> Iterator[Candidate[Picks]]:
    bare = (re.sub(rf"^\(?{chr(65 + at)}[.):] ", "", choice) for at, choice in enumerate(choices))
    names = {" ".join(clean(choice).lower().split()).rstrip("."): at for at, choice in enumerate(bare)}
    texts = (
        "|".join(re.escape(name) for name in sorted(names, key=len, reverse=True) if len(name) > 1) or "(?!)"
    )
    pattern = rf"""(?<![A-Za-z])(?i:(?P<text>{texts})
        |(?P<all>all\ (?:of\ (?:them|the\ above|the\ options)|(?:\w+\ )?options)))(?![a-z0-9])
        | {_LETTERS} (?:[.:\ -]*\(?(?i:{texts})(?![a-z0-9])\)?)?"""
    for match in re.finditer(pattern, text, re.X):
        if match["all"]:
            yield Candidate(*match.span(), tuple(range(len(choices))), Force.PROSE)
        elif match["text"]:
            is_said = compiled(r"(?i)(?:\b(?:are|is|were)|:)\s*\Z").search(
                text, max(0, match.start() - 9), match.start()
            )
            yield Candidate(
                *match.span(), (names[match["text"].lower()],), Force.PROSE if is_said else Force.PASSING
            )
        elif not compiled(_NAME).search(text, max(0, match.start() - 9), match.start()):
            picks = tuple(ord(letter) - 65 for letter in match["letters"])
            if max(picks) < len(choices) and len(set(picks)) == len(picks):
                yield Candidate(*match.span(), picks)
            elif len(picks) == 1 or (picks == tuple(sorted(set(picks))) and picks[0] < len(choices)):
                yield Candidate(*match.span(), None, Force.PASSING)


def _merged(run: list[Candidate[Picks]], count: int) -> Candidate[Picks]:
    picks = tuple(sorted({pick for each in run for pick in each.value or ()}))
    is_valid = all(each.value for each in run)
    force = max(each.force for each in run)
    if len(run) == count and all(each.end - each.start > 3 for each in run):
        return Candidate(run[0].start, run[-1].end, picks, Force.PASSING, is_listing=True)
    return Candidate(run[0].start, run[-1].end, picks if is_valid else None, force, Method.WITHDRAWN)


def join_picks(earlier: Picks, later: Picks, between: str) -> Picks | None:
    """Both sets, if the words between them pass a verdict on the first or add the second to it."""
    if compiled(
        r"\b(?:also|too|and|as\ well|correct|true|right|fits|holds|applies|yes)\b|[✓✔✅也]|正确"
    ).search(between):
        return tuple(sorted({*earlier, *later}))
    return None
