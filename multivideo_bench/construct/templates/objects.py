"""Object recognition and counting over videos that share an object."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from random import Random

from multivideo_bench.construct.drafts import (
    OPTIONS,
    Draft,
    Drafts,
    Rejected,
    choice,
    chunks,
    shuffled,
    which_video,
    whole,
)
from multivideo_bench.construct.footage import Footage

_TRIES = 24


def recognition(videos: Sequence[Footage], random: Random) -> Drafts:
    holders = defaultdict(list)
    for video in shuffled(videos, random):
        for name, count in video.objects.items():
            if count != 0:
                holders[name].append(video)
    for shared, holding in holders.items():
        for group in chunks(holding, OPTIONS):
            if found := next(_only_in_one(group, random), None):
                text = f'Every video shows "{shared}". Which one also shows "{found[1]}"?'
                yield which_video("object_recognition", text, whole(group), found[0], random)
            else:
                yield Rejected("object_recognition", group, "no object is in exactly one of the videos")


def extremes(videos: Sequence[Footage], random: Random) -> Drafts:
    for name, counts in _counts(videos, random).items():
        for group in chunks(list(counts), OPTIONS):
            numbers = [counts[video] for video in group]
            ends = (("highest", max(numbers)), ("lowest", min(numbers)))
            if clear := [end for end in ends if numbers.count(end[1]) == 1]:
                word, number = random.choice(clear)
                text = f'In which video is the count of "{name}" {word}?'
                yield which_video("counting", text, whole(group), numbers.index(number), random, "extreme")
            else:
                yield Rejected("counting", group, "the counts tie")


def totals(videos: Sequence[Footage], random: Random) -> Drafts:
    """Each option is the true total of some group, and one group is shown, so no total is the likelier."""
    for name, counts in _counts(videos, random).items():
        holders = list(counts)
        for _ in chunks(holders, OPTIONS):
            size = random.choice((2, 3)) if len(holders) > 3 else 2
            groups: dict[str, list[Footage]] = {}
            for _ in range(_TRIES):
                group = random.sample(holders, size)
                groups.setdefault(str(sum(counts[video] for video in group)), group)
                if len(groups) == OPTIONS:
                    break
            if len(groups) < 2:
                yield Rejected("counting", group, "the counts give only one total")
                continue
            right = random.choice(list(groups))
            text = f'Count "{name}" in each video. What do the counts add up to?'
            turn = choice(text, shuffled(groups, random), right, "total")
            yield Draft("counting", whole(groups[right]), (turn,))


def _only_in_one(group: Sequence[Footage], random: Random) -> Iterator[tuple[int, str]]:
    for place, video in shuffled(enumerate(group), random):
        for name, count in shuffled(video.objects.items(), random):
            if count != 0 and all(other.lacks(name) for other in group if other is not video):
                yield place, name


def _counts(videos: Sequence[Footage], random: Random) -> dict[str, dict[Footage, int]]:
    counts: dict[str, dict[Footage, int]] = defaultdict(dict)
    for video in shuffled(videos, random):
        for name, count in video.counts().items():
            counts[name][video] = count
    return counts
