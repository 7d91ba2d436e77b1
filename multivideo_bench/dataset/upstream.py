"""Fetching a benchmark's annotation file from the Hub."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import httpx2
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError
from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential

from multivideo_bench.benchmark import Benchmark
from multivideo_bench.errors import InputError
from multivideo_bench.files.paths import DATA_VARIABLE

_Result = TypeVar("_Result")

HUB_ERRORS = (OSError, httpx2.HTTPError)


class Damaged(OSError):
    """Bytes that arrived wrong, and may arrive right another time."""


def fetch_annotations(benchmark: Benchmark, filename: str) -> Path:
    """The annotation file in the Hub's cache. Nothing else is downloaded."""
    source = benchmark.source
    repo_id = str(source.repo_id)
    try:
        return Path(
            with_retries(
                lambda: hf_hub_download(repo_id, filename, repo_type="dataset", revision=source.revision)
            )
        )
    except HUB_ERRORS as error:
        raise InputError(
            f"{benchmark.name}: cannot get {filename} from the Hub dataset {repo_id} ({cause(error)}). "
            f"Pass a local copy as data_dir (--data-dir), or set {DATA_VARIABLE} to a folder that holds "
            f"{benchmark.name}/{filename}; `multivideo-bench download {benchmark.name} --annotations-only "
            "--data-dir DIR` makes one on a connected machine."
        ) from error


def commit_of(annotations: Path) -> str | None:
    """The upstream commit of a file in the Hub's cache, which names a snapshot's folder after it."""
    return next((folder.name for folder in annotations.parents if folder.parent.name == "snapshots"), None)


def with_retries(call: Callable[[], _Result]) -> _Result:
    """The Hub's client gives up at once on a 5xx during a download, and on any fault in some other calls."""
    retrying = Retrying(
        retry=retry_if_exception(_passing),
        stop=stop_after_attempt(5),
        wait=wait_exponential(0.5),
        reraise=True,
    )
    return retrying(call)


def cause(error: BaseException) -> str:
    """Why a call to the Hub failed, without its address, which may be signed."""
    if isinstance(error, HfHubHTTPError):
        status = error.response.status_code
        return f"HTTP {status}" + ("; if it is gated, run `hf auth login`" if status in (401, 403) else "")
    if isinstance(error, LocalEntryNotFoundError | ConnectionError | httpx2.HTTPError):
        return "offline, or the Hub does not answer"
    return getattr(error, "strerror", None) or str(error)


def _passing(error: BaseException) -> bool:
    if isinstance(error, HfHubHTTPError):
        return error.response.status_code == 429 or error.response.status_code >= 500
    return isinstance(error, Damaged | httpx2.RemoteProtocolError | httpx2.ReadError | httpx2.ReadTimeout)
