"""The videos that upstream offers: files in a Hub repository, or members of a zip there or on disk."""

import hashlib
import shutil
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from io import BufferedReader
from pathlib import Path, PurePosixPath
from typing import TypeVar

from huggingface_hub import HfApi, HfFileSystem, hf_hub_download
from huggingface_hub.hf_api import RepoFile
from huggingface_hub.utils.tqdm import disable_progress_bars

from multivideo_bench.benchmark import Source
from multivideo_bench.dataset.sources import Location
from multivideo_bench.dataset.upstream import HUB_ERRORS, Damaged, cause, commit_of, with_retries
from multivideo_bench.errors import InputError
from multivideo_bench.files.paths import cache_root

_Entry = TypeVar("_Entry")
_BLOCK_BYTES = 2**22


@dataclass(frozen=True)
class Remote:
    """One video. `checksum` is what `digest` must give for its bytes; without one only the size is known."""

    size: int
    checksum: str | None
    digest: Callable[[BufferedReader], str]
    save_in: Callable[[Path], Path]

    def equals(self, file: Path) -> bool:
        """Whether `file` is this video. A file that passed is not read again until it changes."""
        if not file.is_file() or (status := file.stat()).st_size != self.size:
            return False
        state = repr((self.checksum, status.st_ino, status.st_mtime_ns))
        marker = cache_root() / "verified" / hashlib.sha256(state.encode()).hexdigest()
        if self.checksum is None or marker.exists():
            return True
        with file.open("rb") as content:
            if self.digest(content) != self.checksum:
                return False
        with suppress(OSError):
            marker.parent.mkdir(parents=True, exist_ok=True)
            marker.touch()
        return True

    def fetch_into(self, folder: Path) -> Path:
        def attempt() -> Path:
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            # The Hub's client accepts wrong bytes of the right length.
            if not self.equals(file := self.save_in(folder)):
                raise Damaged("its checksum differs from upstream's")
            return file

        return with_retries(attempt)


@contextmanager
def remotes(location: Location, paths: Sequence[str]) -> Iterator[tuple[dict[str, Remote], int]]:
    """Those of `paths` that upstream has, and how many of them may be fetched at once."""
    source = location.benchmark.source
    source = replace(source, revision=commit_of(location.annotations()) or source.revision)
    with ExitStack() as stack:
        stack.enter_context(disable_progress_bars())
        try:
            if source.archive:
                archive = stack.enter_context(_open_archive(source, location.folder / str(source.archive)))
                members = {member.filename: member for member in archive.infolist()}
                found = _located(source, paths, members)
                offer = {path: _member(archive, member) for path, member in found.items()}, 1
            else:
                found_files = _located(source, paths, _listing(source))
                offer = {path: _file(source, file) for path, file in found_files.items()}, sys.maxsize
        except (*HUB_ERRORS, zipfile.BadZipFile) as error:
            raise InputError(
                f"{location.benchmark.name}: cannot list the videos in {source.archive or source.repo_id} "
                f"({cause(error)}); try again, or copy them into {location.folder}."
            ) from error
        yield offer


def _located(source: Source, paths: Sequence[str], entries: Mapping[str, _Entry]) -> dict[str, _Entry]:
    """Entries are looked up by the rows' checked paths, so no name in a listing ever chooses a target."""
    names = {path: [str(PurePosixPath(folder, path)) for folder in source.video_folders] for path in paths}
    return {path: entries[name] for path in paths for name in reversed(names[path]) if name in entries}


def _listing(source: Source) -> dict[str, RepoFile]:
    if not (repo_id := source.repo_id):
        return {}
    tree = partial(HfApi().list_repo_tree, repo_type="dataset", revision=source.revision, recursive=True)
    return with_retries(lambda: {entry.path: entry for entry in tree(repo_id) if isinstance(entry, RepoFile)})


def _file(source: Source, file: RepoFile) -> Remote:
    def save_in(folder: Path) -> Path:
        repo_id, revision = str(source.repo_id), source.revision
        return Path(
            hf_hub_download(repo_id, file.path, repo_type="dataset", revision=revision, local_dir=folder)
        )

    return Remote(file.size, file.lfs.sha256 if file.lfs else None, _sha256, save_in)


@contextmanager
def _open_archive(source: Source, local: Path) -> Iterator[zipfile.ZipFile]:
    """The zip in the data folder, else the one on the Hub, which is read by byte range."""
    if local.is_file():
        with zipfile.ZipFile(local) as archive:
            yield archive
        return
    if not (entry := _listing(source).get(str(source.archive))):
        raise FileNotFoundError("upstream has no such file")
    address = f"datasets/{source.repo_id}@{source.revision}/{source.archive}"
    # Without fsspec's cache, a retry after damaged bytes fetches them anew.
    file = with_retries(lambda: HfFileSystem().open(address, "rb", size=entry.size, cache_type="none"))
    with file, zipfile.ZipFile(file) as archive:
        yield archive


def _member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Remote:
    def save_in(folder: Path) -> Path:
        try:
            with archive.open(member) as content, (folder / "video").open("wb") as file:
                shutil.copyfileobj(content, file, _BLOCK_BYTES)
        except (zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise Damaged("it is damaged in the archive") from error
        return folder / "video"

    return Remote(member.file_size, str(member.CRC), _crc32, save_in)


def _sha256(content: BufferedReader) -> str:
    return hashlib.file_digest(content, "sha256").hexdigest()


def _crc32(content: BufferedReader) -> str:
    value = 0
    for block in iter(partial(content.read, _BLOCK_BYTES), b""):
        value = zlib.crc32(block, value)
    return str(value)
