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
_COMMON = 64  # a word in more than one text of this many is added as a whole vector, a rarer one by index


def most_similar(texts: Sequence[str], count: int) -> Iterator[list[int]]:
    """For each text, the positions of the `count` most similar others, best first."""
    if not texts:
        return
    numbers: dict[str, int] = {}
    words = [{numbers.setdefault(word, len(numbers)) for word in tokens(text)} for text in texts]
    members, sizes = _blocks(words)
    counter = np.min_scalar_type(int(sizes.max()))
    rare, common = _postings(words, members, counter)
    for position, own in enumerate(words):
        overlap = np.zeros(members.size, counter)
        for word in own:
            if word in common:
                overlap += common[word]
            else:
                overlap[rare[word]] += 1
        grid, together = overlap.reshape(members.shape), sizes + max(1, len(own))
        largest = grid.max(axis=0)
        blocks = _best(largest / (together - largest), count + 1)
        shared, others = grid[:, blocks], members[:, blocks]
        similarity = np.where((others < 0) | (others == position), -1, shared / (together[blocks] - shared))
        best = _best(similarity.ravel(), count)
        yield others.ravel()[best[similarity.ravel()[best] >= 0]].tolist()


def _blocks(words: Sequence[set[int]]) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """A grid of text positions with a block in each column, padded with -1, and each block's word count."""
    by_size = defaultdict(list)
    for position, own in enumerate(words):
        by_size[len(own)].append(position)
    blocks = [same[at : at + _BLOCK] for same in by_size.values() for at in range(0, len(same), _BLOCK)]
    grid = np.array([block + [-1] * (_BLOCK - len(block)) for block in blocks])
    return np.ascontiguousarray(grid.T), np.array([len(words[block[0]]) for block in blocks], float)


def _postings(
    words: Sequence[set[int]], members: NDArray[np.int64], counter: np.dtype[np.uint8]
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


def _best(values: NDArray[np.float64], count: int) -> NDArray[np.intp]:
    """Like `argpartition`, but sorted, and with ties broken alike on every processor."""
    count = min(count, len(values))
    good = np.flatnonzero(values >= np.partition(values, -count)[-count])
    return good[np.argsort(-values[good], kind="stable")[:count]]
