"""The videos of some rows, and each as the frame cache identifies it."""

from collections.abc import Iterable, Sequence

from multivideo_bench.dataset.sources import Location
from multivideo_bench.files.paths import StrPath
from multivideo_bench.schema import Question, VideoRef
from multivideo_bench.video.identity import Video, remembered_sha256
from multivideo_bench.video.planning import plan_frames
from multivideo_bench.video.probe import probe_once
from multivideo_bench.video.protocol import FrameProtocol
from multivideo_bench.video.stored import stamp
from multivideo_bench.video.stretch import stretch_of


def distinct_videos(questions: Iterable[Question]) -> dict[str, VideoRef]:
    """Each whole video or stretch by its key, in order of first use."""
    return {video.key: video for question in questions for video in question.videos}


def protocols_of(
    videos: Sequence[VideoRef], protocol: FrameProtocol, location: Location, cache_dir: StrPath | None
) -> list[FrameProtocol]:
    """For the videos of one question. To share a budget by rate they are probed, and so must be on disk."""
    if not (protocol.fps and protocol.max_frames and len(videos) > 1):
        return protocol.shared([protocol.num_frames] * len(videos))
    wanted = []
    for video in videos:
        path = location.video(video.path)
        wanted.append(
            len(plan_frames(path, probe_once(path, cache_dir), stretch_of(video), protocol).indices)
        )
    return protocol.shared(wanted)


def cached_video(location: Location, video: VideoRef) -> Video:
    path = location.video(video.path)
    # A published benchmark has one video at each path. Two of a user's sets may both have a `1.mp4`.
    own = None if location.benchmark.source.upstream else location.local_annotations()
    listing = remembered_sha256(own.absolute(), tuple(stamp(own)))[:16] if own else None
    return Video(f"{location.benchmark.name}/{video.path}", path, listing, stretch_of(video))
