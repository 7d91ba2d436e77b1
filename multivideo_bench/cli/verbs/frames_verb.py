import logging
import re
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from multivideo_bench.cli.output import print_json, say
from multivideo_bench.cli.row_flags import AsJson, CacheDir, Rows, Workers
from multivideo_bench.errors import InputError, quoted
from multivideo_bench.video.protocol import FrameProtocol, Size

if TYPE_CHECKING:
    from multivideo_bench.video.cache import FrameCache


@dataclass(frozen=True, kw_only=True)
class _OptionalRows(Rows):
    name: Annotated[
        str, Argument(metavar="[BENCHMARK]", help="A name from `list`, or a loading script's path.")
    ] = ""


@dataclass(frozen=True, kw_only=True)
class FrameFlags:
    """What to change in a benchmark's frame protocol."""

    num_frames: Annotated[
        int | None, Option(metavar="N", help="Frames from each video. Default: the benchmark's.")
    ] = None
    long_side: Annotated[int | None, Option(metavar="PIXELS", help="Shrink frames to this long side.")] = None
    size: Annotated[
        str | None, Option(metavar="WxH", help="Stretch frames to this size, such as 448x448.")
    ] = None

    def apply(self, protocol: FrameProtocol) -> FrameProtocol:
        return protocol.overridden(
            self.num_frames, self.long_side, None if self.size is None else _size(self.size)
        )


def command(
    rows: _OptionalRows,
    changes: FrameFlags,
    cache_dir: CacheDir = None,
    workers: Workers = None,
    ray: Annotated[
        str | None, Option(metavar="ADDRESS", help="Decode on this Ray cluster: HOST:PORT, or auto.")
    ] = None,
    cache_size: Annotated[bool, Option("--cache-size", help="Only show how large the cache is.")] = False,
    clear: Annotated[bool, Option("--clear", help="Only remove all cached frames. Videos stay.")] = False,
    as_json: AsJson = False,
) -> None:
    """Decode each video once, into the cache that every later run shares.

    Example: multivideo-bench frames demo --workers 4
    """
    from multivideo_bench.video.cache import FrameCache

    cache = FrameCache(cache_dir)
    if clear and rows.name:
        raise InputError("--clear removes every benchmark's frames; leave the benchmark out to confirm that.")
    if clear or cache_size:
        _report_size(cache, clear, as_json)
    elif rows.name:
        _fill(cache, rows, changes.apply(rows.benchmark.frames), workers, ray, as_json)
    else:
        raise InputError("name a benchmark, as in `frames demo`, or pass --cache-size or --clear.")


def _report_size(cache: "FrameCache", clear: bool, as_json: bool) -> None:
    size = cache.clear() if clear else cache.size()
    if as_json:
        print_json({"folder": str(cache.folder), **asdict(size)})
    else:
        amount = f"{size.entries:,} entries, {size.bytes / 1e6:,.1f} MB"
        say(f"{cache.folder}: removed {amount}" if clear else f"{cache.folder}: {amount}")


def _fill(
    cache: "FrameCache",
    rows: Rows,
    protocol: FrameProtocol,
    workers: int | None,
    ray: str | None,
    as_json: bool,
) -> None:
    from multivideo_bench.dataset.videos import cached_video, distinct_videos
    from multivideo_bench.video.batch import fill_cache

    videos = {
        cached_video(rows.location, video): key for key, video in distinct_videos(rows.selected).items()
    }
    filled = fill_cache(cache, videos, protocol, workers=workers, ray_address=ray)
    for error in filled.failures.values():
        logging.getLogger(__name__).warning("%s", error)
    failed = [{"path": videos[video], "error": error} for video, error in filled.failures.items()]
    if as_json:
        counts = {"videos": len(videos), "decoded": filled.decoded, "cached": filled.cached, "failed": failed}
        print_json(
            {
                "benchmark": rows.benchmark.name,
                "protocol": protocol.key,
                "folder": str(cache.folder),
                **counts,
            }
        )
    else:
        say(
            f"{len(videos):,} videos under {protocol.key} in {cache.folder}: {filled.decoded:,} decoded, "
            f"{filled.cached:,} already cached, {len(failed):,} failed"
        )
    raise Exit(1 if failed else 0)


def _size(text: str) -> Size:
    found = re.fullmatch(r"\s*(\d{1,9})\s*[xX×]\s*(\d{1,9})\s*", text)
    if not found:
        raise InputError(f"--size is {quoted(text)}; write width and height, such as 448x448.")
    return int(found[1]), int(found[2])
