"""Making a change to a Hub repository: in one commit, or in none if nothing would differ."""

import hashlib
import logging
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, get_token
from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError
from huggingface_hub.hf_api import RepoFile
from huggingface_hub.utils import validate_repo_id  # type: ignore[attr-defined]

from multivideo_bench.dataset.transfer import without_hub_bars
from multivideo_bench.dataset.upstream import HUB_ERRORS, cause, with_retries
from multivideo_bench.errors import InputError, quoted
from multivideo_bench.files.reading import check_size, sha256_of
from multivideo_bench.hub.repository import Change, Content, Repository, empty, size_of

RepoType = Literal["dataset", "space", "model"]
Plan = Callable[[Repository], Change]

_LOG_IN = "run `hf auth login`, or set HF_TOKEN, with a token that may write"
_REMEDIES = {
    401: f"the Hub does not accept the token; {_LOG_IN}",
    403: "the token may not write there; check the owner's name, and use a token with write access to it",
    412: "the repository changed meanwhile; run the command again",
    429: "the Hub's rate limit is reached; wait a few minutes and run the command again",
}
_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Publication:
    """The size in bytes of the `files` sent, those `deleted`, and the `commit`'s address if one was made."""

    repo: str
    repo_type: RepoType
    dry_run: bool
    files: dict[str, int]
    deleted: list[str]
    commit: str | None


@dataclass(frozen=True)
class Destination:
    """Creating one checks what can be checked before any work is done."""

    repo: str
    repo_type: RepoType
    public: bool
    dry_run: bool

    def __post_init__(self) -> None:
        check_repo_id(self.repo)
        if not self.dry_run and not get_token():
            raise InputError(f"no Hub token is found; {_LOG_IN}. --dry-run needs none.")


def check_repo_id(repo: str) -> None:
    try:
        validate_repo_id(repo)
        if "/" in repo:
            return
    except ValueError:
        pass
    raise InputError(
        f'{quoted(repo)} does not name a repository; write OWNER/NAME with letters, digits, "-", "_" and ".".'
    )


def send(to: Destination, plan: Plan, message: str) -> Publication:
    """A dry run asks the Hub nothing, so it lists what an empty repository would be sent."""
    if to.dry_run:
        return _publication(to, plan(empty(to.repo)), None)
    try:
        # Each attempt looks at the repository anew: a commit whose answer was lost is not made twice.
        return with_retries(partial(_attempt, to, plan, message))
    except InputError:
        raise
    except (*HUB_ERRORS, ValueError, RuntimeError) as error:
        # The client's own message, which a chained error would show, can hold a signed address.
        raise InputError(f"{to.repo}: not published: {_explained(error)}.") from None


def _attempt(to: Destination, plan: Plan, message: str) -> Publication:
    api = HfApi()
    sdk = "static" if to.repo_type == "space" else None
    api.create_repo(to.repo, repo_type=to.repo_type, private=not to.public, exist_ok=True, space_sdk=sdk)
    info = api.repo_info(to.repo, repo_type=to.repo_type)
    files: dict[str, RepoFile] = {}
    with suppress(EntryNotFoundError):  # a repository without a file may have no tree
        tree = api.list_repo_tree(to.repo, repo_type=to.repo_type, revision=info.sha, recursive=True)
        files = {item.path: item for item in tree if isinstance(item, RepoFile)}

    def read(path: str) -> bytes:
        check_size(Path(to.repo, path), files[path].size)
        with tempfile.TemporaryDirectory() as folder, without_hub_bars():
            copy = api.hf_hub_download(
                to.repo, path, repo_type=to.repo_type, revision=info.sha, cache_dir=folder
            )
            return Path(str(copy)).read_bytes()

    whole = plan(Repository(to.repo, has=files.__contains__, read=read))
    differing = {path: new for path, new in whole.write.items() if not _same(new, files.get(path), read)}
    change = Change(differing, whole.delete)
    if info.private is to.public:
        state = "private" if info.private else "public"
        _logger.warning("%s is %s already, and stays so; change that in its settings.", to.repo, state)
    if not change.write and not change.delete:
        return _publication(to, change, None)
    operations: list[CommitOperationAdd | CommitOperationDelete] = [
        *(CommitOperationAdd(path, content) for path, content in change.write.items()),
        *(CommitOperationDelete(path) for path in change.delete),
    ]
    commit = api.create_commit(
        to.repo, operations, repo_type=to.repo_type, commit_message=message, parent_commit=info.sha
    )
    return _publication(to, change, commit.commit_url)


def _same(content: Content, remote: RepoFile | None, read: Callable[[str], bytes]) -> bool:
    """A small file is fetched and compared, since the Hub does not promise how its id is made."""
    if remote is None or (remote.lfs.size if remote.lfs else remote.size) != size_of(content):
        return False
    if remote.lfs:
        digest = sha256_of(content) if isinstance(content, Path) else hashlib.sha256(content).hexdigest()
        return digest == remote.lfs.sha256
    return read(remote.path) == (content.read_bytes() if isinstance(content, Path) else content)


def _publication(to: Destination, change: Change, commit: str | None) -> Publication:
    sizes = {path: size_of(content) for path, content in change.write.items()}
    return Publication(to.repo, to.repo_type, to.dry_run, sizes, list(change.delete), commit)


def _explained(error: BaseException) -> str:
    if isinstance(error, RuntimeError) and error.__cause__:
        error = error.__cause__  # a failed upload of a large file
    if isinstance(error, HfHubHTTPError) and error.response is not None:
        status = error.response.status_code
        said = f"the Hub says {quoted(error.server_message, 300)}" if error.server_message else None
        reason = f"HTTP {status}: {_REMEDIES.get(status) or said or 'try again later'}"
    else:
        reason = cause(error).rstrip(".")
    return reason.replace(token, "(token)") if (token := get_token()) else reason
