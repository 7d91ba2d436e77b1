"""Cutting a change into commits that the Hub takes, so that an interrupted one can be finished."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from posixpath import dirname

from multivideo_bench.errors import InputError
from multivideo_bench.hub.repository import Change, Content, Repository

# Lists the files that an unfinished change may have added, one a line. Nothing else names them yet.
UNFINISHED = ".multivideo_bench.unfinished"
# What the Hub advises: a larger commit may time out.
FILES_PER_COMMIT = 100
FILES_PER_FOLDER = 10_000

Plan = Callable[[Repository], Change]


def planned(plan: Plan, repository: Repository) -> Change:
    """What an unfinished change left is ours: it is in nobody's way, and goes unless it is wanted."""
    left = _left(repository)
    change = plan(replace(repository, has=lambda path: path not in left and repository.has(path)))
    for folder, count in Counter(map(dirname, change.write)).items():
        if count > FILES_PER_FOLDER:
            raise InputError(
                f"{repository.place}/{folder}: would hold {count:,} files, and the Hub takes "
                f"{FILES_PER_FOLDER:,} in a folder; spread them over subfolders."
            )
    unwanted = [*sorted(left.difference(change.write)), UNFINISHED]
    return Change(change.write, (*change.delete, *filter(repository.has, unwanted)))


def in_commits(change: Change, repository: Repository) -> list[Change]:
    """New data goes first, and last the texts that name it, with the deletions."""
    if len(change.write) <= FILES_PER_COMMIT:
        return [change] if change.write or change.delete else []
    texts = {path: content for path, content in change.write.items() if isinstance(content, bytes)}
    data = sorted((path for path in change.write if path not in texts), key=repository.has)
    files: list[tuple[str, Content]] = []
    left = _left(repository)
    if added := {path for path in data if not repository.has(path)} - left:
        files.append((UNFINISHED, "".join(f"{path}\n" for path in sorted(left | added)).encode()))
    files += [(path, change.write[path]) for path in data] + list(texts.items())
    # Counted from the end, so that the texts and the files that are replaced stay together.
    ends = range(len(files), 0, -FILES_PER_COMMIT)[::-1]
    *earlier, last = (dict(files[max(0, end - FILES_PER_COMMIT) : end]) for end in ends)
    delete = dict.fromkeys([*change.delete, UNFINISHED] if added else change.delete)
    return [*map(Change, earlier), Change(last, tuple(delete))]


def _left(repository: Repository) -> set[str]:
    return set(filter(None, repository.text(UNFINISHED).split("\n")))
