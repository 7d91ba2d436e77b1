"""Filling the cache for many videos, on this machine's cores or on a Ray cluster."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from multivideo_bench.errors import InputError
from multivideo_bench.progress import progress
from multivideo_bench.video.cache import CacheNotWritable, FrameCache, Video
from multivideo_bench.video.cluster import on_cluster
from multivideo_bench.video.parallel import as_finished, usable_cores
from multivideo_bench.video.protocol import FrameProtocol


@dataclass(frozen=True, slots=True)
class Filled:
    """How many videos were decoded, how many were there already, and why each other one failed."""

    decoded: int
    cached: int
    failures: dict[Video, str]


def fill_cache(
    cache: FrameCache,
    videos: Iterable[Video],
    protocol: FrameProtocol,
    *,
    workers: int | None = None,
    ray_address: str | None = None,
) -> Filled:
    """Go on past bad videos. `workers` is how many videos are in hand at once: by default, one a core."""
    if workers is not None and workers < 1:
        raise InputError(f"workers is {workers}; give 1 or more.")
    # The largest go first, so that no core is left with a long one at the end.
    todo = sorted(dict.fromkeys(videos), key=_bytes, reverse=True)
    outcomes: dict[Video, bool | str] = {}
    with progress("Frames", len(todo), "video") as bar:
        for video, outcome in _outcomes(cache, todo, protocol, workers, ray_address):
            outcomes[video] = outcome
            bar.update()
    failures = {video: outcome for video, outcome in outcomes.items() if isinstance(outcome, str)}
    decoded = sum(outcome is True for outcome in outcomes.values())
    in_order = dict(sorted(failures.items(), key=lambda failure: failure[0].name))
    return Filled(decoded, len(todo) - decoded - len(failures), in_order)


def _bytes(video: Video) -> int:
    try:
        return video.path.stat().st_size
    except OSError:
        return 0


def _outcomes(
    cache: FrameCache, videos: list[Video], protocol: FrameProtocol, workers: int | None, address: str | None
) -> Iterator[tuple[Video, bool | str]]:
    if address:
        return _outcomes_on_cluster(cache, videos, protocol, workers, address)
    workers = workers or usable_cores()
    threads = max(1, workers // max(1, len(videos)))
    return as_finished(partial(_fill_one, cache, protocol, threads), videos, workers)


def _outcomes_on_cluster(
    cache: FrameCache, videos: list[Video], protocol: FrameProtocol, workers: int | None, address: str
) -> Iterator[tuple[Video, bool | str]]:
    absolute = {replace(video, path=video.path.absolute()): video for video in videos}
    for video, outcome in on_cluster(address, partial(_fill_one, cache, protocol, 1), absolute, workers):
        if isinstance(outcome, bool) and not cache.has_entry(video, protocol):
            outcome = (
                f"{video.path}: a worker stored its frames, yet they are not in {cache.folder} here; "
                "use a cache folder that every node shares."
            )
        yield absolute[video], outcome


def _fill_one(cache: FrameCache, protocol: FrameProtocol, threads: int, video: Video) -> bool | str:
    try:
        return cache.fill(video, protocol, threads)
    except CacheNotWritable:
        raise
    except InputError as error:
        return str(error)
