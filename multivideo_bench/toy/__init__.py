"""The demo's world: `draw_footage` draws clips of coloured shapes, and `pixel_model` reads them."""

from multivideo_bench.toy.drawing import draw_footage
from multivideo_bench.toy.model import pixel_model

__all__ = ["draw_footage", "pixel_model"]
