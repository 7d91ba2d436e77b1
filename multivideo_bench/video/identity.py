"""Identifying a video by a digest of its content, which is remembered and so outlives the file."""

import hashlib
import logging
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path

from multivideo_bench.errors import InputError, quoted, some
from multivideo_bench.files.reading import sha256_of
from multivideo_bench.video import stored
from multivideo_bench.video.container import unreadable
from multivideo_bench.video.picture_folder import pictures_in
from multivideo_bench.video.stretch import WHOLE, Stretch


@dataclass(frozen=True, slots=True)
class Video:
    """A stretch of the file or folder at `path`, which may be absent.

    `name`, "<collection>/<relative path>", finds an absent one in the cache.
    Where collections share a name, `listing` tells them apart: the digest of the file that lists the video.
    """

    name: str
    path: Path
    listing: str | None = None
    stretch: Stretch = field(default=WHOLE, repr=False)


def content_of(folder: Path, video: Video) -> str | None:
    """The SHA-256 of the whole video, or None if it is absent and the cache has never seen it."""
    path = video.path.absolute()
    record = _record(folder, video)
    known = (stored.read(record) or ({},))[0]
    try:
        if not (path.is_file() or path.is_dir()):
            return known.get("sha256") or _seen_elsewhere(record.parent, video)
        if known.get("stamp") == stored.stamp(path):
            fields = dict(known)
        else:
            stamp = stored.settled_stamp(path)
            fields = {"name": video.name, "path": str(path), "stamp": stamp, "listings": []}
            fields["sha256"] = remembered_sha256(path, tuple(stamp))
    except OSError as error:
        raise unreadable(Path(error.filename or path), error) from error
    if video.listing and video.listing not in fields["listings"]:
        fields["listings"] = [*fields["listings"], video.listing]
    if fields != known:
        with suppress(InputError):  # a read-only cache
            stored.write(record, fields)
    return str(fields["sha256"])


def was_seen(folder: Path, video: Video) -> bool:
    """Whether any video of this name was ever looked up. Unlike `content_of`, it never reads one."""
    return _record(folder, video).parent.is_dir()


@lru_cache(maxsize=2**16)
def remembered_sha256(path: Path, stamp: tuple[int, ...]) -> str:
    """Remembered by `stamp` in this process too, for when the cache cannot be written."""
    if not path.is_dir():
        return sha256_of(path)
    digests = (sha256_of(picture) if picture.is_file() else "-" for picture in pictures_in(path))
    return hashlib.sha256(" ".join(["pictures", *digests]).encode()).hexdigest()


def _record(folder: Path, video: Video) -> Path:
    return stored.location(folder, "name", stored.hashed(video.name), stored.hashed(video.path.absolute()))


def _seen_elsewhere(records: Path, video: Video) -> str | None:
    seen = [record[0] for path in sorted(records.glob("*.name")) if (record := stored.read(path))]
    paths = {at["sha256"]: at["path"] for at in seen if not video.listing or video.listing in at["listings"]}
    if len(paths) > 1:
        raise InputError(
            f"{video.path}: is absent, and the cache knows {len(paths)} different videos as "
            f"{quoted(video.name)} ({some(paths.values())}); put the file there, or give the folder "
            "that it was cached from, which need not exist here."
        )
    for content, path in paths.items():
        depth = video.name.count("/")
        _say_once(Path(*video.path.parts[:-depth]), Path(*Path(path).parts[:-depth]))
        return str(content)
    return None


@cache
def _say_once(asked: Path, cached: Path) -> None:
    logging.getLogger(__name__).warning(
        "videos are absent from %s; using the frames cached from those of the same names in %s.",
        asked,
        cached,
    )
