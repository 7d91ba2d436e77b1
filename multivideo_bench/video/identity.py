"""Which content a video has, without reading it each time, and even where the file is absent."""

import hashlib
import logging
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

from multivideo_bench.errors import InputError, quoted, some
from multivideo_bench.video import stored


@dataclass(frozen=True, slots=True)
class Video:
    """`path` is where the file would be. `name`, "<collection>/<relative path>", finds it when it is absent.

    Two collections that could hold different videos at one relative path need different names.
    """

    name: str
    path: Path


def content_of(folder: Path, video: Video) -> str | None:
    """The SHA-256 of the video, or None if it is absent and the cache has never seen it."""
    path = video.path.absolute()
    record = stored.location(folder, "name", stored.hashed(video.name), stored.hashed(path))
    fields = (stored.read(record) or ({},))[0]
    try:
        if not path.is_file():
            return fields.get("sha256") or _seen_elsewhere(record.parent, video)
        if fields.get("stamp") == stored.stamp(path):
            return str(fields["sha256"])
        stamp = stored.settled_stamp(path)
        content = _sha256(path, tuple(stamp))
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}); check its permissions.") from error
    with suppress(InputError):  # a read-only cache
        stored.write(record, {"name": video.name, "path": str(path), "stamp": stamp, "sha256": content})
    return content


@lru_cache(maxsize=2**16)
def _sha256(path: Path, stamp: tuple[int, ...]) -> str:
    """Remembered by `stamp` in this process too, for when the cache cannot be written."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _seen_elsewhere(records: Path, video: Video) -> str | None:
    seen = [record[0] for path in sorted(records.glob("*.name")) if (record := stored.read(path))]
    paths = {fields["sha256"]: fields["path"] for fields in seen}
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
