"""A conversation as the chat messages that a model is called with."""

import base64
import io
import logging
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from PIL import Image

from multivideo_bench.prompts.parts import Clip, Message, Part, Picture

Json = dict[str, Any]

_VLLM_FRAMES = 32


def openai_messages(conversation: Sequence[Message]) -> list[Json]:
    """A clip becomes a list of frames under `video_url`, which vLLM takes and OpenAI does not."""
    return [
        {"role": message.role, "content": list(map(_openai_part, message.parts))}
        if message.role == "user"
        else {"role": message.role, "content": message.parts[0]}
        for message in conversation
    ]


def transformers_messages(conversation: Sequence[Message]) -> list[Json]:
    """Frames are PIL images. Each video part carries the `video_metadata` that its processor needs."""
    return [
        {"role": message.role, "content": list(map(_transformers_part, message.parts))}
        for message in conversation
    ]


FORMATS: dict[str, Callable[[Sequence[Message]], list[Json]]] = {
    "openai": openai_messages,
    "transformers": transformers_messages,
}


def vllm_fields(conversation: Sequence[Message]) -> Json:
    """The request fields that give vLLM a clip's timing. It has room for only one video's."""
    clips = [part for message in conversation for part in message.parts if isinstance(part, Clip)]
    if any(len(clip.jpegs) > _VLLM_FRAMES for clip in clips):
        _warn_once(
            f"vLLM keeps only the first {_VLLM_FRAMES} frames of a video, unless it was started with "
            """--media-io-kwargs '{"video": {"num_frames": -1}}'."""
        )
    if len(clips) > 1:
        _warn_once("vLLM takes no timing for each of several videos, and assumes one frame a second.")
    return {"media_io_kwargs": {"video": _timing(clips[0])}} if len(clips) == 1 else {}


def encoded(jpeg: bytes) -> str:
    return base64.b64encode(jpeg).decode("ascii")


def _openai_part(part: Part) -> Json:
    if isinstance(part, Picture):
        return {"type": "image_url", "image_url": {"url": f"data:image/jpeg;base64,{encoded(part.jpeg)}"}}
    if isinstance(part, Clip):
        frames = ",".join(map(encoded, part.jpegs))
        return {"type": "video_url", "video_url": {"url": f"data:video/jpeg;base64,{frames}"}}
    return {"type": "text", "text": part}


def _transformers_part(part: Part) -> Json:
    if isinstance(part, Picture):
        return {"type": "image", "image": Image.open(io.BytesIO(part.jpeg))}
    if isinstance(part, Clip):
        frames = [Image.open(io.BytesIO(jpeg)) for jpeg in part.jpegs]
        return {"type": "video", "video": frames, "video_metadata": _timing(part)}
    return {"type": "text", "text": part}


def _timing(clip: Clip) -> Json:
    return {
        "total_num_frames": clip.num_frames,
        "fps": clip.fps,
        "duration": clip.num_frames / clip.fps,
        "frames_indices": list(clip.indices),
    }


@cache
def _warn_once(text: str) -> None:
    logging.getLogger(__name__).warning(text)
