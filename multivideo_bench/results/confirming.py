"""Checking that a file's ids mean our rows, by whatever else it says about them."""

import logging
from collections.abc import Sequence, Sized

from multivideo_bench.errors import InputError, quoted, some
from multivideo_bench.results import fit
from multivideo_bench.schema import LETTERS, Question
from multivideo_bench.scoring.predictions import Entry

Pair = tuple[Entry, Question]

# Authors correct a few gold answers between releases. More than this share are no corrections.
_MOST_CORRECTED = 0.05
_MOST_STRAYED = 0.5
_logger = logging.getLogger(__name__)


def confirm(pairs: Sequence[Pair], index: fit.RowIndex) -> list[str]:
    """Refuse records that answer other rows, warn of reworded ones, and give the notes for the score."""
    differing = {
        "wording of the question or its options": {
            row.id: entry for entry, row in pairs if _changed(entry, row, index)
        },
        "stretch of video": {
            row.id: entry for entry, row in pairs if fit.same_stretches(entry, row) is False
        },
    }
    notes = _corrected_golds(pairs)
    for what, changed in differing.items():
        if changed:
            notes.append(
                f"The {what} differs from today's in {_counted(changed)} "
                f"(ids {some(changed)}); they are scored as today's rows."
            )
            _logger.warning("%s: %s", next(iter(changed.values())).place, notes[-1])
    return notes


def _counted(ids: Sized) -> str:
    return f"{len(ids):,} row{'' if len(ids) == 1 else 's'}"


def _changed(entry: Entry, row: Question, index: fit.RowIndex) -> bool:
    if fit.same_videos(entry, row) is False:
        said, own = quoted("; ".join(entry.videos or ())), quoted("; ".join(at.path for at in row.videos))
        raise _other_rows(entry, f"names the video {said}, but that row has {own}")
    wording, options = fit.same_wording(entry, row), fit.same_options(entry, row)
    if False not in (wording, options):
        return False
    if others := index.exact(entry):
        raise _other_rows(entry, f"holds the question of row {quoted(others[0].id)}")
    if entry.fingerprint and not options:
        raise _other_rows(entry, 'was answered with other videos or options (its "fingerprint" differs)')
    if entry.prompt and not wording and not (options or (options is None and _alike(entry.prompt, row))):
        raise _other_rows(entry, "has a prompt that holds neither that row's question nor its options")
    if options is False and fit.options_moved(entry, row):
        raise InputError(
            f"{entry.place}: id {quoted(entry.id)} lists the options in another order than the benchmark, so "
            "its letters mean other options; score it against the annotations that it was run on."
        )
    return True


def _alike(prompt: str, row: Question) -> bool:
    words = set(fit.tokens(row.question).split())
    return 4 * len(words.intersection(fit.tokens(prompt).split())) >= 3 * len(words)


def _corrected_golds(pairs: Sequence[Pair]) -> list[str]:
    stated = [(entry, row) for entry, row in pairs if entry.answer is not None]
    differing = _differing_golds(stated)
    if not differing:
        return []
    ids = dict.fromkeys(row.id for _, row in differing)
    unconfirmed = [(entry, row) for entry, row in differing if not fit.is_exact(entry, row)]
    # Ids that are swapped or shifted move at least two golds; a correction leaves the question as it was.
    signs_of_correction = (len(ids) == 1, not unconfirmed, len(differing) <= _MOST_CORRECTED * len(stated))
    if sum(signs_of_correction) < 2:
        entry, row = (unconfirmed or differing)[0]
        raise _other_rows(
            entry,
            f"gives the gold answer {quoted(entry.answer)}, but that row's is {quoted(row.answer)} "
            f"(the gold differs in {len(ids):,} of {_counted({row.id for _, row in stated})})",
        )
    note = f"The file's gold answer differs in {_counted(ids)} (ids {some(ids)}); today's is used."
    _logger.warning("%s: %s", differing[0][0].place, note)
    return [note]


def _differing_golds(stated: Sequence[Pair]) -> list[Pair]:
    """An annotation's gold text may stray from its own options, so a few such texts mean nothing."""
    differing = [(entry, row) for entry, row in stated if fit.same_gold(entry, row) is False]
    lettered = [
        (entry, row)
        for entry, row in differing
        if not (row.choices or row.answer_kind.needs_judge) or (entry.answer or "").upper() in LETTERS
    ]
    texts = len(differing) - len(lettered)
    return differing if texts > max(1, _MOST_STRAYED * len(stated)) else lettered


def _other_rows(entry: Entry, problem: str) -> InputError:
    if entry.question or entry.prompt or entry.fingerprint:
        remedy = "check the benchmark and its version, or pass --match text to join by the questions"
    else:
        remedy = "check the benchmark and its version, or rename that field if it means something else"
    return InputError(f"{entry.place}: id {quoted(entry.id)} {problem}. The ids mean other rows; {remedy}.")
