"""Turning a decoded frame into an upright RGB picture of the protocol's size, and that into a JPEG."""

import io
import struct
import threading
from pathlib import Path

import av
from av.video.reformatter import VideoReformatter
from PIL import Image
from PIL.Image import Transpose

from multivideo_bench.errors import InputError
from multivideo_bench.video import old_scaler
from multivideo_bench.video.container import OLD_PYAV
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


def picture(
    path: Path, frame: av.VideoFrame, turn: Transpose | None, full: Size, resize: Resize | None
) -> Image.Image:
    """`full` is the video's upright size, which holds for every frame, even if the stream's size changes."""
    if isinstance(resize, Thumbnail):
        return resized(_rgb(path, frame, turn, full), full, resize)
    return _rgb(path, frame, turn, resize.apply(*full) if resize else full)


def resized(image: Image.Image, full: Size, resize: Resize | None) -> Image.Image:
    """The picture at the size that `resize` gives a video of size `full`, scaled by Pillow.

    Across first, then down: left to itself, Pillow 13 chooses the order by the shape, and rounds otherwise.
    """
    width, height = resize.apply(*full) if resize else full
    method, right, bottom = Image.Resampling.BICUBIC, float(image.width), float(image.height)
    if isinstance(resize, Thumbnail):  # it first averages whole blocks, down to twice the size or more
        across, down = image.width // (2 * width) or 1, image.height // (2 * height) or 1
        method, right, bottom = Image.Resampling.LANCZOS, right / across, bottom / down
        image = image.reduce((across, down))
    image = image.resize((width, image.height), method, (0, 0, right, image.height))
    return image.resize((width, height), method, (0, 0, width, bottom))


def _rgb(path: Path, frame: av.VideoFrame, turn: Transpose | None, size: Size) -> Image.Image:
    stored = turned_size(size, turn)
    # Unscaled, these are the settings of PyAV's `to_image`. Scaling is twice as quick into padded pixels.
    scaled = stored != (frame.width, frame.height)
    layout, mode, method = ("rgb0", "RGBX", "BICUBIC") if scaled else ("rgb24", "RGB", "BILINEAR")
    try:
        if OLD_PYAV:
            rgb = old_scaler.converted(path, frame, stored, layout, method)
        else:
            rgb = _THREAD.reformatter.reformat(frame, *stored, layout, interpolation=method, threads=1)
    except av.FFmpegError as error:
        raise InputError(
            f"{path}: FFmpeg cannot turn its colours into RGB ({error.strerror}); convert it to BT.709."
        ) from error
    plane = rgb.planes[0]
    stride, direction = abs(plane.line_size), 1 if plane.line_size > 0 else -1
    image = Image.frombytes("RGB", stored, memoryview(plane), "raw", mode, stride, direction)
    return image if turn is None else image.transpose(turn)


def jpeg(image: Image.Image, quality: int) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()
