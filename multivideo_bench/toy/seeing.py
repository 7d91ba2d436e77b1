"""What the pixel model sees in a video's frames."""

import base64
import io
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from multivideo_bench.toy import world

_LUMA = np.array([0.299, 0.587, 0.114])
_CONTRAST = 22  # half the least difference in brightness between a shape and a background
_FEWEST_PIXELS = 40


@dataclass(frozen=True)
class SeenPicture:
    """`centre` is that of all shapes together, and `bar` the length of the bar that tells the time."""

    background: str
    colour: str
    shapes: Counter[str]
    centre: tuple[float, float]
    bar: int

    @property
    def words(self) -> frozenset[str]:
        return frozenset([self.colour, *self.shapes])


@dataclass(frozen=True)
class Sight:
    """One video. `details` has its attributes and counts by name, and `events` what appears, in order."""

    details: Mapping[str, str]
    words: frozenset[str]
    events: Sequence[frozenset[str]]
    time: int


@lru_cache(maxsize=256)
def watch(urls: tuple[str, ...]) -> Sight:
    pictures = list(map(_look, urls))
    first, moved = pictures[0], np.subtract(pictures[-1].centre, pictures[0].centre)
    attributes = {"colour": first.colour, "background": first.background}
    if np.abs(moved).max() >= 1:
        attributes["direction"] = _nearest(moved / np.abs(moved).max(), world.DIRECTIONS)
    counts = {shape: str(first.shapes[shape]) for shape in world.SHAPES}
    events = list(dict.fromkeys(picture.words for picture in pictures))
    return Sight(attributes | counts, first.words.union(attributes.values()), events, first.bar)


def _look(url: str) -> SeenPicture:
    with Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))) as image:
        pixels = np.asarray(image.convert("RGB").resize((world.WIDTH, world.HEIGHT)), float)
    field, backdrop = pixels[: -world.BAR], np.median(pixels[0], axis=0)
    # JPEG keeps brightness at full resolution, and colour only at half.
    lit = (field - backdrop) @ _LUMA > max(_CONTRAST, ((field - backdrop) @ _LUMA).max() / 2)
    cells = lit.reshape(world.ROWS, world.CELL, world.COLUMNS, world.CELL).swapaxes(1, 2)
    filled = [cell for cell in cells.reshape(-1, world.CELL, world.CELL) if cell.sum() >= _FEWEST_PIXELS]
    down, across = np.nonzero(lit)
    return SeenPicture(
        background=_nearest(backdrop, world.BACKGROUNDS),
        colour=_nearest(np.median(field[lit], axis=0), world.COLOURS) if filled else "",
        shapes=Counter(map(_shape, filled)),
        centre=(across.mean(), down.mean()) if filled else (0, 0),
        bar=int((pixels[-2] @ _LUMA > 170).sum()),
    )


def _shape(cell: NDArray[np.bool_]) -> str:
    side = world.SHAPE_SIDE
    windows = np.lib.stride_tricks.sliding_window_view(cell, (side, side))
    down, across = np.nonzero(cell)
    top, left = (min(len(windows) - 1, int(at.min())) for at in (down, across))
    near = windows[max(0, top - 1) : top + 2, max(0, left - 1) : left + 2]
    return min(world.SHAPES, key=lambda name: (near != world.SHAPES[name]).sum(axis=(2, 3)).min())


def _nearest(value: NDArray[np.float64], named: Mapping[str, Sequence[int]]) -> str:
    return min(named, key=lambda name: np.square(value - named[name]).sum())
