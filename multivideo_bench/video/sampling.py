"""Taking evenly spaced frames from one video."""

from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Generic

from PIL.Image import Image

from multivideo_bench.errors import InputError
from multivideo_bench.files.paths import StrPath
from multivideo_bench.video.container import damaged
from multivideo_bench.video.decode import (
    IndexMismatch,
    Numbered,
    PacketRun,
    decode_in_order,
    decode_runs,
    plan,
)
from multivideo_bench.video.index import FrameIndex, read_index
from multivideo_bench.video.info import VideoInfo
from multivideo_bench.video.parallel import Result, behind, usable_cores
from multivideo_bench.video.pictures import picture
from multivideo_bench.video.protocol import FrameProtocol, Size, Spacing

_DEFAULT = FrameProtocol(32)
# Each thread has its own decoder and its own pass over the file.
_MOST_THREADS = 8


@dataclass(frozen=True, slots=True)
class Frames:
    """RGB pictures, their frame numbers, and their times in seconds from the video's first frame."""

    images: list[Image]
    indices: list[int]
    timestamps_s: list[float]


@dataclass(frozen=True, slots=True)
class Sampled(Generic[Result]):
    """`results` has what was made of each distinct frame in `indices`."""

    info: VideoInfo
    indices: list[int]
    results: dict[int, Result]


def sample_frames(
    path: StrPath,
    num_frames: int | None = None,
    *,
    spacing: Spacing | None = None,
    long_side: int | None = None,
    size: Size | None = None,
    start_s: float | None = None,
    end_s: float | None = None,
    protocol: FrameProtocol = _DEFAULT,
) -> Frames:
    """Evenly spaced, upright frames of a video: by default 32, at full size, with `floor` spacing.

    `long_side` shrinks larger frames, and `size` stretches them to (width, height). These, `num_frames` and
    `spacing` override `protocol`. With `start_s` or `end_s`, the frames are spread over those whose time t
    has `start_s <= t < end_s`. A file that is missing, cut short or not a video raises InputError.
    """
    protocol = replace(protocol.overridden(num_frames, long_side, size), spacing=spacing or protocol.spacing)
    taken = sample(Path(path).expanduser(), protocol, lambda image: image, start_s=start_s, end_s=end_s)
    unused = dict(taken.results)
    images = [unused.pop(n) if n in unused else taken.results[n].copy() for n in taken.indices]
    return Frames(images, taken.indices, taken.info.timestamps_s(taken.indices))


def sample(
    path: Path,
    protocol: FrameProtocol,
    finish: Callable[[Image], Result],
    *,
    start_s: float | None = None,
    end_s: float | None = None,
    threads: int | None = None,
) -> Sampled[Result]:
    """Pass each of the protocol's pictures to `finish` as soon as it is decoded, on any thread."""
    for index in indexes(path):
        span = frames_between(index, start_s, end_s)
        indices = [span[place] for place in protocol.indices(len(span))]

        def render(numbered: Numbered, index: FrameIndex = index) -> tuple[int, Result]:
            full = (index.info.width, index.info.height)
            return numbered[0], finish(picture(numbered[1], index.turn, full, protocol.resize))

        with suppress(IndexMismatch):
            results = _render(index, sorted(set(indices)), render, threads or usable_cores())
            return Sampled(index.info, indices, dict(results))
    raise AssertionError("`indexes` raises when it runs out")


def indexes(path: Path) -> Iterator[FrameIndex]:
    """The quick index and then, should the decoder contradict it, the one counted by decoding."""
    yield read_index(path)
    yield read_index(path, by_decoding=True)
    raise damaged(path, "it gave different frames each time it was read, so it may still be being written")


def frames_between(index: FrameIndex, start_s: float | None, end_s: float | None) -> range:
    """The numbers of the frames whose time t has `start_s <= t < end_s`."""
    numbers = range(index.info.num_frames)
    if start_s is None and end_s is None:
        return numbers
    start, end = start_s or 0, float("inf") if end_s is None else end_s
    times = index.info.timestamps_s(numbers)
    span = numbers[bisect_left(times, start) : bisect_left(times, end)]
    if not (span and 0 <= start < end):
        raise InputError(
            f"{index.path}: no range of frames runs from {start:g} s to {end:g} s; "
            f"choose one within the video's 0 to {index.info.duration_s:g} s."
        )
    return span


def _render(
    index: FrameIndex, wanted: Sequence[int], render: Callable[[Numbered], Result], threads: int
) -> list[Result]:
    threads = min(threads, _MOST_THREADS)
    if index.layout is None:
        return list(behind(render, decode_in_order(index, wanted), threads))
    runs = plan(index.layout, wanted)
    decode = partial(decode_runs, index.path, index.layout)
    if threads == 1:
        return list(map(render, decode(runs)))
    # Decoders that work apart waste less than FFmpeg's frame threads, if there are runs enough to share out.
    if 2 * threads * max(map(len, runs)) > sum(map(len, runs)):
        return list(behind(render, decode(runs, threads), threads))
    queue = deque(runs)
    with ThreadPoolExecutor(threads) as pool:
        try:
            lanes = [pool.submit(list, map(render, decode(_drain(queue)))) for _ in range(threads)]
            return [result for lane in lanes for result in lane.result()]
        finally:
            queue.clear()


def _drain(queue: deque[PacketRun]) -> Iterator[PacketRun]:
    with suppress(IndexError):
        while True:
            yield queue.popleft()
