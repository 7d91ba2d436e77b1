"""Bringing a benchmark's videos to disk: only those asked for, each whole and verified or not at all."""

import os
import shutil
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from tqdm import tqdm

from multivideo_bench.dataset.loading import read_questions, video_paths
from multivideo_bench.dataset.remote import Remote, remotes
from multivideo_bench.dataset.sources import Location
from multivideo_bench.dataset.upstream import HUB_ERRORS, cause, fetch_annotations
from multivideo_bench.errors import InputError, some
from multivideo_bench.files.writing import atomic
from multivideo_bench.progress import progress
from multivideo_bench.schema import Question
from multivideo_bench.video.parallel import as_finished

_HOPELESS_FAILURES = 12


@dataclass(frozen=True)
class Downloaded:
    """How many videos were fetched, how many were there already, and why each of the others is not."""

    fetched: int
    present: int
    size_bytes: int
    failures: dict[str, str]


def download_annotations(location: Location) -> Path:
    """The annotation file, copied into the user's data folder if they named one that lacks it."""
    source = location.benchmark.source
    if not (source.upstream and location.is_users_folder) or location.local_annotations():
        return location.annotations()
    fetched = fetch_annotations(location.benchmark, location.annotation_names[0])
    with atomic(location.folder / location.annotation_names[0]) as scratch:
        shutil.copyfile(fetched, scratch)
    return location.annotations()


def download_missing(location: Location) -> None:
    """Complete a local copy. One that has every file needs no network."""
    download_annotations(location)
    questions = read_questions(location)
    lacking = [row for row in questions if not all(location.video(at.path).is_file() for at in row.videos)]
    if lacking and (failures := download_videos(location, lacking).failures):
        raise InputError(f"some videos were not downloaded; try again: {some(failures.values(), 3)}")


def download_videos(
    location: Location, questions: Sequence[Question], workers: int | None = None
) -> Downloaded:
    """Fetch the rows' videos that are absent or differ from upstream. A failure does not stop the others."""
    targets = {relative: location.video(relative) for relative in video_paths(questions)}
    with remotes(location, list(targets)) as (offered, most_workers):
        absent = [path for path, target in targets.items() if path not in offered and not target.is_file()]
        failures = {
            path: f"{path}: upstream has no such video; put a copy at {targets[path]}." for path in absent
        }
        needed = _not_yet_there(offered, targets)
        if needed:
            failures |= _fetch_all(
                {path: offered[path] for path in needed}, targets, min(workers or 4, most_workers)
            )
    fetched = [path for path in needed if path not in failures]
    present = len(targets) - len(fetched) - len(failures)
    return Downloaded(len(fetched), present, sum(offered[path].size for path in fetched), failures)


def _fetch_all(wanted: dict[str, Remote], targets: dict[str, Path], workers: int) -> dict[str, str]:
    size = sum(remote.size for remote in wanted.values())
    _announce(len(wanted), size, targets[next(iter(wanted))])
    failures, in_a_row = {}, 0
    with progress("Downloading", size, "B") as bar:
        bar.unit_scale = True
        for path, failure in as_finished(lambda path: _fetch(wanted[path], targets[path]), wanted, workers):
            bar.update(wanted[path].size)
            in_a_row = in_a_row + 1 if failure else 0
            if failure:
                failures[path] = f"{path}: {failure}"
            if in_a_row == _HOPELESS_FAILURES:
                raise InputError(f"stopped after {in_a_row} failures in a row; the last was {failures[path]}")
    return failures


def _not_yet_there(offered: dict[str, Remote], targets: dict[str, Path]) -> list[str]:
    needed = []
    with progress("Verifying", len(offered), "video") as bar:
        for path, remote in offered.items():
            needed += [] if remote.equals(targets[path]) else [path]
            bar.update()
    return needed


def _announce(count: int, size: int, target: Path) -> None:
    folder = next(folder for folder in target.absolute().parents if folder.is_dir())
    free = shutil.disk_usage(folder).free
    wanted = f"{count:,} videos, {tqdm.format_sizeof(size, 'B')}"
    if size > free:
        raise InputError(
            f"{folder}: {tqdm.format_sizeof(free, 'B')} free is too little for {wanted}; free some space, "
            "choose another --data-dir, or select fewer rows."
        )
    print(f"Downloading {wanted} ({tqdm.format_sizeof(free, 'B')} free).", file=sys.stderr)


def _fetch(remote: Remote, target: Path) -> str | None:
    """Why the video could not be fetched, or None."""
    # One fixed place per video: what a kill leaves there goes with the next attempt.
    staging = target.with_name(f".{target.name}.download")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{staging}.lock"):
            try:
                if not remote.equals(target):  # another process may have been quicker
                    _install(remote.fetch_into(staging), target)
            finally:
                shutil.rmtree(staging, ignore_errors=True)
    except HUB_ERRORS as error:
        return f"{cause(error)}; run the download again."
    finally:
        with suppress(OSError):
            Path(f"{staging}.lock").unlink()
    return None


def _install(fetched: Path, target: Path) -> None:
    if os.path.lexists(target):
        kept = target.replace(target.with_name(f"{target.name}.replaced"))
        tqdm.write(f"{target} differed from upstream, and is kept as {kept.name}.", file=sys.stderr)
    fetched.replace(target)
