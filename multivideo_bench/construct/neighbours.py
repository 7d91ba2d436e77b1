"""Each text's most similar texts by the Jaccard similarity of their words, exactly.

A text's overlap with all others is summed as one byte vector. Texts with equally many words share a block,
whose best similarity follows from its largest overlap, so only the best few blocks are looked into.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from multivideo_bench.construct.wording import tokens

_BLOCK = 64
_BATCH = 16
_COMMON = 32  # a word in more than one text of this many is added as a whole vector, a rarer one by index


def most_similar(texts: Sequence[str], count: int) -> Iterator[list[int]]:
    """For each text, the positions of the `count` most similar others, best first."""
    if not texts:
        return
    numbers: dict[str, int] = {}
    words = [[numbers.setdefault(at, len(numbers)) for at in dict.fromkeys(tokens(text))] for text in texts]
    members, sizes = _blocks(words)
    counter = np.min_scalar_type(int(sizes.max()))
    rare, common = _postings(words, members, counter)
    for start in range(0, len(words), _BATCH):
        batch = words[start : start + _BATCH]
        overlaps = np.zeros((len(batch), members.size), counter)
        for overlap, own in zip(overlaps, batch, strict=True):
            for word in filter(common.__contains__, own):
                overlap += common[word]
            if slots := [rare[word] for word in own if word in rare]:
                np.add.at(overlap, np.concatenate(slots), counter.type(1))
        together = sizes + np.array([[len(own) or 1] for own in batch])
        # One more than asked for, since each text finds itself.
        found = _nearest(overlaps.reshape(-1, *members.shape), together, members, count + 1)
        for position, nearest in enumerate(found.tolist(), start):
            yield [other for other in nearest if other not in (position, -1)][:count]


def _nearest(
    overlaps: NDArray[np.uint8], together: NDArray[np.float64], members: NDArray[np.int64], count: int
) -> NDArray[np.int64]:
    """`overlaps` has a grid like `members` for each text, and `together` its words plus each block's."""
    texts, largest = np.arange(len(overlaps))[:, None], overlaps.max(axis=1)
    blocks = _best(largest / (together - largest), count)
    shared, others = overlaps[texts, :, blocks], members.T[blocks]
    similarity = shared / (together[texts, blocks, None] - shared) - (others < 0)
    best = _best(similarity.reshape(len(texts), -1), count)
    return np.take_along_axis(others.reshape(len(texts), -1), best, axis=1)


def _blocks(words: Sequence[list[int]]) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """A grid of text positions with a block in each column, padded with -1, and each block's word count."""
    by_size = defaultdict(list)
    for position, own in enumerate(words):
        by_size[len(own)].append(position)
    blocks = [same[at : at + _BLOCK] for same in by_size.values() for at in range(0, len(same), _BLOCK)]
    grid = np.array([block + [-1] * (_BLOCK - len(block)) for block in blocks])
    return np.ascontiguousarray(grid.T), np.array([len(words[block[0]]) for block in blocks], float)


def _postings(
    words: Sequence[list[int]], members: NDArray[np.int64], counter: np.dtype[np.uint8]
) -> tuple[dict[int, NDArray[np.int64]], dict[int, NDArray[np.uint8]]]:
    slots = defaultdict(list)
    for slot, position in enumerate(members.ravel().tolist()):
        for word in words[position] if position >= 0 else ():
            slots[word].append(slot)
    rare, common = {}, {}
    for word, places in slots.items():
        if len(places) * _COMMON > members.size:
            common[word] = np.zeros(members.size, counter)
            common[word][places] = 1
        else:
            rare[word] = np.array(places)
    return rare, common


def _best(values: NDArray[np.float64], count: int) -> NDArray[np.int64]:
    """The places of each row's largest values, in order. `argpartition` breaks ties by the processor."""
    width = values.shape[1]
    keys = (values * -(2**40)).astype(np.int64) * width + np.arange(width)
    best = np.partition(keys, min(count, width) - 1)[:, :count]
    return np.asarray(np.sort(best) % width)
