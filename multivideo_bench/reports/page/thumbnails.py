"""Small pictures of the videos whose frames are cached. No video is decoded."""

import base64
import io
import logging
import re
from collections.abc import Sequence

from PIL import Image

from multivideo_bench.dataset.loading import video_paths
from multivideo_bench.dataset.sources import Location
from multivideo_bench.dataset.videos import cached_video
from multivideo_bench.errors import InputError, some
from multivideo_bench.files.paths import StrPath
from multivideo_bench.progress import progress
from multivideo_bench.schema import Question
from multivideo_bench.scoring.predictions import Run
from multivideo_bench.video import stored
from multivideo_bench.video.cache import CachedFrames, FrameCache, Video
from multivideo_bench.video.protocol import FrameProtocol

_SIZE = r"([1-9]\d{0,3})"
_KEY = re.compile(rf"{_SIZE}-\w+-(?:(?:long|thumb){_SIZE}-|{_SIZE}x{_SIZE}-)?")
_BOX = (128, 72)
_GAP = 2
_MOST_PER_VIDEO = 6
_PICTURES_TO_SHARE = 2000


def thumbnails(
    questions: Sequence[Question], location: Location, runs: Sequence[Run], cache_dir: StrPath | None
) -> dict[str, str]:
    """For each cached video a strip of frames, as a data URL. The more videos, the shorter the strips."""
    paths, cache, own = video_paths(questions), FrameCache(cache_dir), location.benchmark.frames
    protocols = list(dict.fromkeys([own, *(_protocol_of(run, own) for run in runs)]))
    widest = max(len(question.videos) for question in questions) or 1
    count = max(
        1, min(_PICTURES_TO_SHARE // (len(paths) or 1), _MOST_PER_VIDEO, 2 * _MOST_PER_VIDEO // widest)
    )
    strips, problems = {}, []
    with progress("Thumbnails", len(paths), "video") as bar:
        for path in paths:
            try:
                if frames := _cached(cache, cached_video(location, path), protocols):
                    strips[path] = _strip(frames, count)
            except InputError as error:
                problems.append(str(error))
            bar.update()
    if problems:
        logging.getLogger(__name__).warning("some videos have no thumbnail: %s", some(problems, 1))
    return strips


def _protocol_of(run: Run, own: FrameProtocol) -> FrameProtocol:
    """The benchmark's protocol with the number and size of frames that the run recorded."""
    found = _KEY.match(str(run.settings.get("frames")))
    if not found:
        return own
    count, long_side, width, height = (int(number or 0) for number in found.groups())
    return own.overridden(count, long_side or None, (width, height) if width else None)


def _cached(cache: FrameCache, video: Video, protocols: Sequence[FrameProtocol]) -> CachedFrames | None:
    # `peek` reads the whole of a video that the cache has never seen, which for a benchmark takes minutes.
    if not stored.location(cache.folder, "name", stored.hashed(video.name), "any").parent.is_dir():
        return None
    return next(filter(None, (cache.peek(video, protocol) for protocol in protocols)), None)


def _strip(frames: CachedFrames, count: int) -> str:
    count = min(count, len(frames.jpegs))
    middles = [(2 * part + 1) * len(frames.jpegs) // (2 * count) for part in range(count)]
    pictures = [Image.open(io.BytesIO(frames.jpegs[middle])) for middle in middles]
    for picture in pictures:
        picture.thumbnail(_BOX)
    width, height = pictures[0].size
    strip = Image.new("RGB", (count * (width + _GAP) - _GAP, height), "white")
    for part, picture in enumerate(pictures):
        strip.paste(picture, (part * (width + _GAP), 0))
    strip.save(encoded := io.BytesIO(), "WEBP", quality=50)
    return f"data:image/webp;base64,{base64.b64encode(encoded.getvalue()).decode()}"
