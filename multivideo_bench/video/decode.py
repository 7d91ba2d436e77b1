"""Decoding chosen frames and as few others as possible, with the result of a plain sequential decode.

Nothing seeks: reading past a packet costs microseconds, and is exact in every container.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import av
import numpy as np
from av.video.frame import PictureType

from multivideo_bench.video.container import decoded, packets, video_stream
from multivideo_bench.video.index import FrameIndex, Layout

Numbered = tuple[int, av.VideoFrame]
_Packets = Iterator["av.Packet[av.VideoStream]"]

# These decoders read `skip_frame` anew for each packet. They also keep settings from earlier keyframes.
_CAN_SKIP = ("h264", "hevc", "mpeg4")


class IndexMismatch(Exception):
    """The decoder gave something other than what the packets promised."""


@dataclass(slots=True)
class PacketRun:
    """The packets from a keyframe to the last that is needed, and the wanted frames' numbers by pts."""

    first: int
    last: int
    keyframe_pts: int | None
    wanted: dict[int, int] = field(default_factory=dict)

    def __len__(self) -> int:
        return self.last - self.first + 1


def plan(layout: Layout, wanted: Sequence[int]) -> list[PacketRun]:
    """Group distinct, ascending frame numbers into runs that can be decoded apart."""
    runs: list[PacketRun] = []
    # By order of showing, so that the leading frames of an open GOP start from the keyframe before theirs.
    for number, key in zip(wanted, np.searchsorted(layout.keyframes, wanted, "right") - 1, strict=True):
        first = int(layout.packet[layout.keyframes[key]]) if key >= 0 else 0
        if not runs or first > runs[-1].last:
            runs.append(PacketRun(first, first, int(layout.pts[layout.keyframes[key]]) if first else None))
        runs[-1].last = max(runs[-1].last, int(layout.packet[number]))
        runs[-1].wanted[int(layout.pts[number])] = number
    return runs


def decode_runs(
    path: Path, layout: Layout, runs: Iterable[PacketRun], threads: int = 1
) -> Iterator[Numbered]:
    """The wanted frames of runs that come in file order."""
    with video_stream(path, trial_decode=layout.needs_trial_decode) as stream:
        if layout.reorder_depth is not None:
            stream.codec_context.reorder_depth = layout.reorder_depth
        stream.codec_context.thread_count = threads
        stream.codec_context.thread_type = "FRAME"
        source, place = packets(stream), 0
        try:
            for run in runs:
                _pass_over(stream, islice(source, run.first - place))
                yield from _checked(run, _decode_run(stream, run, islice(source, len(run))))
                place = run.last + 1
        except av.FFmpegError as error:
            raise IndexMismatch from error


def _pass_over(stream: av.VideoStream, source: _Packets) -> None:
    """Let the decoder read the keyframes' headers, since later pictures may rely on parameters in them."""
    decoder = stream.codec_context
    reads_headers = decoder.name in _CAN_SKIP
    if reads_headers:
        decoder.skip_frame = "ALL"
    for packet in source:
        if packet.is_keyframe and reads_headers:
            decoder.decode(packet)


def _decode_run(stream: av.VideoStream, run: PacketRun, source: _Packets) -> Iterator[av.VideoFrame]:
    decoder, skips = stream.codec_context, _skips_exactly(stream)
    # No later HEVC frame is predicted from those shown before a keyframe, and PyAV 15 would make them up.
    earliest = run.keyframe_pts if decoder.name == "hevc" else None
    for packet in source:
        if earliest is not None and packet.pts is not None and packet.pts < earliest:
            continue
        needed = packet.is_keyframe or packet.pts in run.wanted
        decoder.skip_frame = "NONREF" if skips and not needed else "DEFAULT"
        yield from decoder.decode(packet)
    yield from decoder.decode(None)
    decoder.flush_buffers()


def _skips_exactly(stream: av.VideoStream) -> bool:
    """Whether no frame is predicted from those that NONREF drops. In HEVC a higher temporal layer may be."""
    decoder = stream.codec_context
    if decoder.name != "hevc":
        return decoder.name in _CAN_SKIP
    record = decoder.extradata or b""  # an HEVCDecoderConfigurationRecord, if it starts with version 1
    return len(record) > 21 and record[0] == 1 and (record[21] >> 3) & 7 == 1


def _checked(run: PacketRun, frames: Iterator[av.VideoFrame]) -> Iterator[Numbered]:
    """Pick the wanted frames, if the run starts on a true keyframe and comes whole and in order."""
    due = iter(run.wanted)
    upcoming, previous = next(due), None
    for frame in frames:
        if frame.pts is None or frame.is_corrupt:
            raise IndexMismatch
        if previous is None:
            intra = frame.key_frame and frame.pict_type == PictureType.I
            if run.keyframe_pts is not None and not (intra and frame.pts == run.keyframe_pts):
                raise IndexMismatch
        elif frame.pts <= previous:
            raise IndexMismatch
        previous = frame.pts
        if frame.pts == upcoming:
            yield run.wanted[upcoming], frame
            upcoming = next(due, -(2**63))
    if upcoming in run.wanted:
        raise IndexMismatch


def decode_in_order(index: FrameIndex, wanted: Sequence[int]) -> Iterator[Numbered]:
    """The wanted frames, by counting every frame from the first."""
    chosen, total, count = set(wanted), index.info.num_frames, 0
    # A frame that the decoder drops gives each later one an earlier time, and only the total reveals that.
    may_stop = index.by_decoding or wanted[-1] == 0
    with video_stream(index.path) as stream:
        for count, frame in enumerate(decoded(stream, packets(stream)), 1):
            if count - 1 in chosen:
                yield count - 1, frame
            if may_stop and wanted[-1] < count < total:
                return
    if count != total:
        raise IndexMismatch
