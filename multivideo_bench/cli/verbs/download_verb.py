from dataclasses import asdict
from typing import Annotated, Any

import typer

from multivideo_bench.cli.output import print_json, say
from multivideo_bench.cli.row_flags import AsJson, Rows, Workers
from multivideo_bench.errors import InputError


def command(
    rows: Rows,
    annotations_only: Annotated[
        bool, typer.Option("--annotations-only", help="Fetch no video: enough to load and score offline.")
    ] = False,
    check: Annotated[
        bool, typer.Option("--check", help="Fetch no video: list those that are missing or unreadable.")
    ] = False,
    workers: Workers = None,
    as_json: AsJson = False,
) -> None:
    """Fetch the annotations, and the videos of the selected rows.

    Example: multivideo-bench download demo --check
    """
    if annotations_only and check:
        raise InputError("--annotations-only and --check do different jobs; pass one of them.")
    result, summary, problems = _check(rows) if check else _download(rows, annotations_only, workers)
    if as_json:
        print_json(result)
    else:
        say("\n".join([*problems, summary]))
    raise typer.Exit(1 if problems else 0)


def _download(
    rows: Rows, annotations_only: bool, workers: int | None
) -> tuple[dict[str, Any], str, list[str]]:
    from multivideo_bench.dataset.download import download_annotations, download_videos

    path = download_annotations(rows.location)
    result = {"annotations": str(path), "n": len(rows.selected)}
    summary = f"Annotations of {len(rows.selected):,} rows: {path}"
    if annotations_only:
        return result, summary, []
    done = download_videos(rows.location, rows.selected, workers)
    summary += (
        f"\nVideos in {rows.video_dir or rows.location.folder}: {done.fetched:,} fetched, "
        f"{done.present:,} already there, {len(done.failures):,} failed."
    )
    return result | asdict(done), summary, list(done.failures.values())


def _check(rows: Rows) -> tuple[dict[str, Any], str, list[str]]:
    from multivideo_bench.dataset.probing import probe_videos

    probed = probe_videos(rows.selected, rows.location)
    missing, unreadable = probed.missing, probed.faults
    count = len(probed.readable) + len(probed.unreadable) + len(missing)
    problems = [*(f"{rows.location.video(path)}: missing" for path in missing), *unreadable.values()]
    summary = f"{count:,} videos: {len(missing):,} missing, {len(unreadable):,} unreadable."
    return {"videos": count, "missing": missing, "unreadable": unreadable}, summary, problems
