"""Quality control of any benchmark, with the survivors written as a folder that loads as `custom`."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from multivideo_bench.construct.folder import link_videos, planned_texts, write_texts
from multivideo_bench.construct.stages.answered import Filter, always_right, drop_answered
from multivideo_bench.construct.stages.balance import balance
from multivideo_bench.construct.stages.content import strip_content
from multivideo_bench.construct.stages.format_leaks import format_leaks
from multivideo_bench.construct.stages.restated import flag_restated
from multivideo_bench.construct.stages.review import apply_review
from multivideo_bench.construct.survival import Stage, survival_table
from multivideo_bench.dataset.loading import video_paths
from multivideo_bench.dataset.probing import probe_videos
from multivideo_bench.dataset.rowfile import read_rows
from multivideo_bench.dataset.sources import Location
from multivideo_bench.dataset.terms import TERMS_FILE, terms_text, with_terms
from multivideo_bench.errors import InputError, some
from multivideo_bench.schema import Question


def check(
    location: Location,
    rows: Sequence[Question],
    everything: Sequence[Question],
    out: Path,
    *,
    runs: Mapping[Filter, Sequence[Path]],
    review: Path | None,
    drop_leaks: bool,
    keep_order: bool,
    seed: int,
) -> list[Stage]:
    """`rows` are those selected from `everything`, to which the runs and the review sheet belong."""
    benchmark = location.benchmark
    stages = [apply_review(review, rows, everything)] if review else []
    # The runs answered these rows as they were before, perhaps with another gold answer.
    fixed = {note.id for stage in stages for note in stage.noted}
    stages.append(strip_content(stages[-1].rows if stages else rows))
    for kind, files in runs.items():
        if files:
            right = always_right(kind, files, benchmark, everything)
            stages.append(drop_answered(kind, stages[-1].rows, right - fixed))
    stages.append(flag_restated(stages[-1].rows))
    stages.append(format_leaks(benchmark, stages[-1].rows, drop_leaks, seed))
    if not stages[-1].rows:
        lines = "; ".join(survival_table(stages).footer)
        raise InputError(f"no question survives ({lines}); check with fewer stages, or more runs in each.")
    if not keep_order:
        stages.append(balance(stages[-1].rows, seed))
    texts = planned_texts(out, stages, _terms(location))
    if faults := probe_videos(stages[-1].rows, location).faults:
        logging.getLogger(__name__).warning(
            "some rows cannot be asked, because their videos give no frames: %s", some(faults.values(), 3)
        )
    link_videos(out, {path: location.video(path) for path in video_paths(stages[-1].rows)}, copy=False)
    write_texts(out, texts)
    return stages


def _terms(location: Location) -> dict[str, str]:
    """The source's licence goes with its rows, or they would pass for their checker's own."""
    benchmark = with_terms(location).benchmark
    licence = benchmark.licence
    if benchmark.read is not read_rows:
        licence = replace(licence, terms=f"Derived from {benchmark.title}. {licence.terms}")
    return {TERMS_FILE: terms_text(licence)}
