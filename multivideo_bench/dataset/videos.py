"""A row's video as the frame cache wants it."""

from multivideo_bench.dataset.sources import Location
from multivideo_bench.video.cache import Video


def cached_video(location: Location, relative: str) -> Video:
    return Video(location.video_name(relative), location.video(relative))
