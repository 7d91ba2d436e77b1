"""The JPEGs that models are shown, made once for each video's content and protocol."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, fields
from functools import cache, partial
from itertools import accumulate, pairwise
from pathlib import Path

from filelock import FileLock

from multivideo_bench.errors import InputError
from multivideo_bench.files.paths import StrPath
from multivideo_bench.video import stored
from multivideo_bench.video.container import damaged
from multivideo_bench.video.identity import Video, content_of, was_seen
from multivideo_bench.video.pictures import jpeg
from multivideo_bench.video.protocol import FrameProtocol, Size
from multivideo_bench.video.sampling import sample

__all__ = ["CacheNotWritable", "CacheSize", "CachedFrames", "FrameCache", "Video"]


@dataclass(frozen=True, slots=True)
class CachedFrames:
    """One JPEG of `size` (width, height) for each index. The fields after `size` describe the source."""

    jpegs: tuple[bytes, ...]
    indices: tuple[int, ...]
    timestamps_s: tuple[float, ...]
    size: Size
    num_frames: int
    fps: float
    duration_s: float
    width: int
    height: int


@dataclass(frozen=True, slots=True)
class CacheSize:
    entries: int
    bytes: int


class CacheNotWritable(InputError):
    """Unlike a bad video, this ends a batch."""


class FrameCache:
    """Threads, processes and machines can share one, and it can be moved or made read-only."""

    def __init__(self, cache_dir: StrPath | None = None) -> None:
        self.folder = stored.frames_folder(cache_dir)

    def peek(self, video: Video, protocol: FrameProtocol) -> CachedFrames | None:
        """The frames if they are cached. Never decodes, nor reads a video whose name is new."""
        content = content_of(self.folder, video) if was_seen(self.folder, video) else None
        return _read(self._path("entry", content, protocol)) if content else None

    def get(self, video: Video, protocol: FrameProtocol) -> CachedFrames:
        """The frames, decoded and stored if need be. A cache that cannot be written is only a warning."""
        return self._fetch(video, protocol, None, must_store=False)[0]

    def fill(self, video: Video, protocol: FrameProtocol, threads: int | None = None) -> bool:
        """Make sure that the frames are stored, and say whether that took decoding."""
        return self._fetch(video, protocol, threads, must_store=True)[1]

    def has_entry(self, video: Video, protocol: FrameProtocol) -> bool:
        """Whether the entry's file is there, without reading it."""
        content = content_of(self.folder, video)
        return content is not None and self._path("entry", content, protocol).is_file()

    def size(self) -> CacheSize:
        entries = total = 0
        for path in stored.own_files(self.folder):
            with suppress(FileNotFoundError):
                total += path.stat().st_size
                entries += path.suffix == ".entry"
        return CacheSize(entries, total)

    def clear(self) -> CacheSize:
        """Remove the entries and their indexes, and return what they amounted to."""
        size, paths = self.size(), list(stored.own_files(self.folder))
        for path in paths:
            try:
                path.unlink(missing_ok=True)
            except OSError as error:
                raise InputError(
                    f"{path}: cannot be removed ({error.strerror}); check its permissions."
                ) from error
        for group in {path.parent for path in paths}:
            with suppress(OSError):
                group.rmdir()
        return size

    def _path(self, kind: stored.RecordType, content: str, protocol: FrameProtocol) -> Path:
        return stored.location(self.folder, kind, content[:2], f"{content}-{protocol.key}")

    def _fetch(
        self, video: Video, protocol: FrameProtocol, threads: int | None, *, must_store: bool
    ) -> tuple[CachedFrames, bool]:
        content = content_of(self.folder, video)
        if content and (frames := _read(self._path("entry", content, protocol))):
            return frames, False
        if not content or not video.path.is_file():
            raise InputError(
                f"{video.path}: no such video file, and {self.folder} lacks its frames under {protocol.key}; "
                "download the video, or give the folder that holds it."
            )
        entry = self._path("entry", content, protocol)
        with _locked(self._path("lock", content, protocol)):
            if frames := _read(entry):
                return frames, False
            frames = _decode(video.path, protocol, threads)
            if content_of(self.folder, video) != content:
                raise damaged(video.path, "the file changed while it was being read")
            try:
                _write(entry, frames)
            except InputError as error:
                if must_store:
                    raise CacheNotWritable(str(error)) from error
                _warn_not_stored(self.folder)
        return frames, True


@cache
def _warn_not_stored(folder: Path) -> None:
    logging.getLogger(__name__).warning(
        "%s: cannot be written, so videos that it lacks are decoded each time they are needed.", folder
    )


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """The lock only saves work, since writes are atomic; so we can go without it, and remove its file."""
    with ExitStack() as stack:
        with suppress(OSError):
            stack.enter_context(FileLock(path))
        try:
            yield
        finally:
            with suppress(OSError):
                path.unlink()


def _decode(path: Path, protocol: FrameProtocol, threads: int | None) -> CachedFrames:
    taken = sample(path, protocol, partial(jpeg, quality=protocol.jpeg_quality), threads=threads)
    info = taken.info
    return CachedFrames(
        jpegs=tuple(taken.results[number] for number in taken.indices),
        indices=tuple(taken.indices),
        timestamps_s=tuple(info.timestamps_s(taken.indices)),
        size=protocol.output_size(info.width, info.height),
        num_frames=info.num_frames,
        fps=info.fps,
        duration_s=info.duration_s,
        width=info.width,
        height=info.height,
    )


def _write(entry: Path, frames: CachedFrames) -> None:
    header = {part.name: getattr(frames, part.name) for part in fields(frames) if part.name != "jpegs"}
    header |= {"key": entry.stem, "lengths": [len(data) for data in frames.jpegs]}
    stored.write(entry, header, b"".join(frames.jpegs))


def _read(entry: Path) -> CachedFrames | None:
    record = stored.read(entry)
    if record is None or record[0].pop("key", None) != entry.stem:
        return None
    header, payload = record
    spans = pairwise(accumulate(header.pop("lengths"), initial=0))
    header |= {name: tuple(header[name]) for name in ("indices", "timestamps_s", "size")}
    return CachedFrames(tuple(bytes(payload[start:end]) for start, end in spans), **header)
