"""Placing records on rows by their videos, question and options, for files whose ids cannot be trusted."""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from multivideo_bench.errors import InputError, quoted, some
from multivideo_bench.results import fit
from multivideo_bench.schema import Question, fingerprint
from multivideo_bench.scoring.predictions import Entry

# Shares of words in common. A reworded question must reach the first, and lead any rival by the second.
_ALIKE = 0.6
_LEAD = 0.3
_logger = logging.getLogger(__name__)


def match_by_text(entries: Sequence[Entry], index: fit.RowIndex) -> tuple[list[Entry | None], list[str]]:
    """Each record under the id of its row, or None if no row is certain; and the notes for the score."""
    if not any(entry.question or entry.prompt or entry.fingerprint for entry in entries):
        raise InputError(f"{entries[0].place}: holds no question to match by; leave out --match text.")
    found = list(map(index.exact, entries))
    rows = _exact(entries, found)
    taken = {row.id for row in rows if row}
    near = {at: row for at, entry in enumerate(entries) if not found[at] and (row := _near(entry, index))}
    claims = Counter(row.id for row in near.values())
    for at, row in near.items():
        if claims[row.id] == 1 and row.id not in taken:
            rows[at] = row
    placed = [replace(entry, id=row.id) if row else None for entry, row in zip(entries, rows, strict=True)]
    return placed, _notes(entries, rows)


def _exact(entries: Sequence[Entry], found: Sequence[Sequence[Question]]) -> list[Question | None]:
    """Identical rows go in file order. Rows that differ in what the record does not say are left alone."""
    turns: defaultdict[str, int] = defaultdict(int)
    rows: list[Question | None] = []
    for entry, equals in zip(entries, found, strict=True):
        if not equals or any(fingerprint(row) != fingerprint(equals[0]) for row in equals[1:]):
            rows.append(None)
            continue
        row = equals[turns[equals[0].id] % len(equals)]
        turns[equals[0].id] += 1
        rows.append(row if len(equals) == 1 or _gold_allows(entry, row, equals) else None)
    return rows


def _gold_allows(entry: Entry, row: Question, equals: Sequence[Question]) -> bool:
    return bool(fit.same_gold(entry, row)) or not any(fit.same_gold(entry, other) for other in equals)


def _near(entry: Entry, index: fit.RowIndex) -> Question | None:
    """The one row on the same videos that differs only in wording, or only by options at the end."""
    if not entry.question or not entry.choices:
        return None
    ranked = sorted(
        ((_likeness(entry, row), row) for row in index.on_videos(entry)), key=lambda pair: -pair[0]
    )
    if not ranked:
        return None
    (best, row), rival = ranked[0], ranked[1][0] if len(ranked) > 1 else 0
    return row if best >= max(_ALIKE, rival + _LEAD) and fit.same_gold(entry, row) is not False else None


def _likeness(entry: Entry, row: Question) -> float:
    if fit.same_options(entry, row):
        said, own = (fit.tokens(text or "").split() for text in (entry.question, row.question))
        return SequenceMatcher(None, said, own).quick_ratio()
    shared = zip(entry.choices or (), row.choices, strict=False)
    return float(
        bool(fit.same_wording(entry, row)) and all(fit.tokens(a) == fit.tokens(b) for a, b in shared)
    )


def _notes(entries: Sequence[Entry], rows: Sequence[Question | None]) -> list[str]:
    left = [
        f"{entry.place} (id {quoted(entry.id)})" for entry, row in zip(entries, rows, strict=True) if not row
    ]
    if len(left) == len(entries):
        raise InputError(f"{entries[0].place}: no record matches a row by its text; check the benchmark.")
    notes = [f"Matched by text: {len(entries) - len(left):,} of {len(entries):,} records were placed."]
    if left:
        _logger.warning("no row is certain for these records, which are not scored:\n%s", "\n".join(left))
        notes.append(f"Could not place {len(left):,}, which are not scored: {some(left, 3)}.")
    return notes
