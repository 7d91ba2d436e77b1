"""A row's video as the frame cache wants it."""

from multivideo_bench.dataset.sources import Location
from multivideo_bench.video.identity import Video, remembered_sha256
from multivideo_bench.video.stored import stamp


def cached_video(location: Location, relative: str) -> Video:
    """A published benchmark has one video at each path. Two of a user's sets may both have a `1.mp4`."""
    path = location.video(relative)
    own = None if location.benchmark.source.upstream else location.local_annotations()
    listing = remembered_sha256(own.absolute(), tuple(stamp(own)))[:16] if own else None
    return Video(f"{location.benchmark.name}/{relative}", path, listing)
