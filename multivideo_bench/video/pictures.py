"""Turning a decoded frame into an upright RGB picture of the protocol's size, and that into a JPEG."""

import io
import struct
import threading

import av
from av.video.reformatter import Interpolation, VideoReformatter
from PIL import Image
from PIL.Image import Transpose

from multivideo_bench.video.protocol import Resize, Size, Thumbnail

# By whether the display matrix swaps the axes, mirrors the result across, and mirrors it down.
_TURNS = {
    (False, True, False): Transpose.FLIP_LEFT_RIGHT,
    (False, False, True): Transpose.FLIP_TOP_BOTTOM,
    (False, True, True): Transpose.ROTATE_180,
    (True, False, False): Transpose.TRANSPOSE,
    (True, True, False): Transpose.ROTATE_270,
    (True, False, True): Transpose.ROTATE_90,
    (True, True, True): Transpose.TRANSVERSE,
}
_SIDEWAYS = {turn for (swaps, _, _), turn in _TURNS.items() if swaps}


class _PerThread(threading.local):
    """A reformatter keeps its filter tables from frame to frame, and is not thread-safe."""

    def __init__(self) -> None:
        self.reformatter = VideoReformatter()


_THREAD = _PerThread()


def upright_turn(frame: av.VideoFrame) -> Transpose | None:
    """What a player does to the stored picture. `frame.rotation` would take a mirror for a half turn."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return None
    a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))
    return _TURNS.get((True, c < 0, b < 0) if abs(b) > abs(a) else (False, a < 0, d < 0))


def turned_size(size: Size, turn: Transpose | None) -> Size:
    return size[::-1] if turn in _SIDEWAYS else size


def picture(frame: av.VideoFrame, turn: Transpose | None, full: Size, resize: Resize | None) -> Image.Image:
    """`full` is the video's upright size, which holds for every frame, even if the stream's size changes."""
    if isinstance(resize, Thumbnail):
        return resized(_rgb(frame, turn, full), full, resize)
    return _rgb(frame, turn, resize.apply(*full) if resize else full)


def resized(image: Image.Image, full: Size, resize: Resize | None) -> Image.Image:
    """The picture at the size that `resize` gives a video of size `full`, scaled by Pillow."""
    size = resize.apply(*full) if resize else full
    if isinstance(resize, Thumbnail):
        return image.resize(size, Image.Resampling.LANCZOS, reducing_gap=2.0)
    return image.resize(size, Image.Resampling.BICUBIC)


def _rgb(frame: av.VideoFrame, turn: Transpose | None, size: Size) -> Image.Image:
    stored = turned_size(size, turn)
    # Unscaled, these are the settings of PyAV's `to_image`. Scaling is twice as quick into padded pixels.
    scaled = stored != (frame.width, frame.height)
    layout, mode, method = ("rgb0", "RGBX", Interpolation.BICUBIC) if scaled else ("rgb24", "RGB", None)
    plane = _THREAD.reformatter.reformat(frame, *stored, layout, interpolation=method, threads=1).planes[0]
    stride, direction = abs(plane.line_size), 1 if plane.line_size > 0 else -1
    image = Image.frombytes("RGB", stored, memoryview(plane), "raw", mode, stride, direction)
    return image if turn is None else image.transpose(turn)


def jpeg(image: Image.Image, quality: int) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()
