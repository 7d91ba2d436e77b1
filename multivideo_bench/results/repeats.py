"""Mending records that carry another row's id, where the row that they answer is certain."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from multivideo_bench.errors import some
from multivideo_bench.results import fit
from multivideo_bench.scoring.predictions import Entry

_logger = logging.getLogger(__name__)


def mend_repeats(
    files: Sequence[Sequence[Entry]], index: fit.RowIndex
) -> tuple[list[list[Entry]], list[str]]:
    """The files, and a note for the score. Of the records that share an id, one is moved if:

    its place in the file is not that id's, and is that of exactly one row which no record names and which
    has its video, question and gold answer. Whatever stays repeated is refused later.
    """
    places = {row.id: place for place, row in enumerate(index.rows)}
    uses = Counter(entry.id for entries in files for entry in entries)
    mended, moves = [list(entries) for entries in files], []
    for entries, result in zip(files, mended, strict=True):
        for at, entry in enumerate(entries):
            if uses[entry.id] < 2:
                continue
            beside = [(entries[at - step], step) for step in (1, -1) if 0 <= at - step < len(entries)]
            expected = {places[other.id] + step for other, step in beside if other.id in places}
            rows = [
                row
                for row in index.exact(entry)
                if places[row.id] in expected and not uses[row.id] and fit.same_gold(entry, row) is not False
            ]
            if len(rows) == 1 and places.get(entry.id) not in expected:
                result[at] = replace(entry, id=rows[0].id)
                uses.update({entry.id: -1, rows[0].id: 1})
                moves.append(f"{entry.id} as {rows[0].id}")
    if not moves:
        return mended, []
    note = (
        f"Repeated ids were repaired in {len(moves):,} of the records, each of which has the video, the "
        f"question and the place in its file of a row that no record names: {some(moves, 20)}."
    )
    _logger.warning("%s", note)
    return mended, [note]
