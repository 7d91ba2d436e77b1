"""Adding to rows what their videos on disk say: size, rate, and the frames that the protocol takes."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace

from multivideo_bench.dataset.flags import EVIDENCE_PAST_END, UNREADABLE_VIDEO
from multivideo_bench.dataset.loading import video_paths
from multivideo_bench.dataset.sources import Location
from multivideo_bench.errors import InputError, some
from multivideo_bench.files.paths import StrPath
from multivideo_bench.schema import Question, VideoRef
from multivideo_bench.video.probe import VideoInfo, probe_all
from multivideo_bench.video.protocol import FrameProtocol

# Annotations give whole seconds, so a true span may end in the video's last, partial one.
_EVIDENCE_SLACK_S = 1.0
_logger = logging.getLogger(__name__)


def probe_videos(
    questions: Sequence[Question], location: Location, cache_dir: StrPath | None = None
) -> dict[str, VideoInfo | InputError | None]:
    """Each distinct video's facts, or why it cannot be read, or None if it is not on disk."""
    files = {relative: location.video(relative) for relative in video_paths(questions)}
    found = probe_all(filter(os.path.isfile, files.values()), cache_dir)
    return {relative: found.get(file) for relative, file in files.items()}


def with_video_facts(
    questions: Sequence[Question],
    location: Location,
    protocol: FrameProtocol,
    cache_dir: StrPath | None = None,
) -> list[Question]:
    probed = probe_videos(questions, location, cache_dir)
    if location.video_dir and not any(probed.values()):
        _logger.warning(
            "%s holds none of the videos, such as %s.", location.video_dir, next(iter(probed), "")
        )
    unreadable = {path: str(result) for path, result in probed.items() if isinstance(result, InputError)}
    if unreadable:
        _logger.warning("videos that cannot be read have no timestamps: %s", some(unreadable.values(), 3))
    refs = {path: _ref(path, info, protocol) for path, info in probed.items() if isinstance(info, VideoInfo)}
    result = []
    for question in questions:
        videos = tuple(refs.get(video.path, video) for video in question.videos)
        faults = {
            UNREADABLE_VIDEO: any(video.path in unreadable for video in videos),
            EVIDENCE_PAST_END: _evidence_past_end(question, videos),
        }
        result.append(replace(question, videos=videos).flagged_where(faults))
    return result


def _ref(path: str, info: VideoInfo, protocol: FrameProtocol) -> VideoRef:
    indices = tuple(protocol.indices(info.num_frames))
    times = tuple(info.timestamps_s(indices))
    return VideoRef(path, info.num_frames, info.fps, info.duration_s, info.width, info.height, indices, times)


def _evidence_past_end(question: Question, videos: Sequence[VideoRef]) -> bool:
    durations = [video.duration_s for video in videos if video.duration_s is not None]
    if len(durations) < len(videos):
        return False
    end_s = max(durations, default=0)
    return any(at.start_s > end_s or at.end_s >= end_s + _EVIDENCE_SLACK_S for at in question.evidence)
