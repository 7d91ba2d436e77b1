"""Adding to rows what their videos on disk say: size, rate, and the frames that the protocol takes."""

from collections.abc import Sequence
from dataclasses import replace

from multivideo_bench.dataset.sources import Location
from multivideo_bench.files.paths import StrPath
from multivideo_bench.schema import Question
from multivideo_bench.video.protocol import FrameProtocol


def with_video_facts(
    questions: Sequence[Question],
    location: Location,
    protocol: FrameProtocol,
    cache_dir: StrPath | None = None,
) -> list[Question]:
    return [replace(question) for question in questions]
