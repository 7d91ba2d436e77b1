"""The demo's world: clips of coloured shapes, and `pixel_model`, a baseline that reads them."""

from multivideo_bench.toy.model import pixel_model

__all__ = ["pixel_model"]
