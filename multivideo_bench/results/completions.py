"""The response in a chat completion, whether a server sent it or a batch's output file holds it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from multivideo_bench.records import Record

# Hosted models report these without text when thinking used up the limit, or a filter stepped in.
_FINISHED_WITHOUT_TEXT = ("length", "content_filter")
# vLLM and some gateways report these with status 200 and whatever text there was by then.
_BROKEN_OFF = ("abort", "error")


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    finish_reason: str | None = None
    usage: Mapping[str, Any] | None = None


class CallFailed(Exception):
    """One call gave no response, and others still may. `usage` is what it cost all the same."""

    def __init__(self, problem: str, usage: Mapping[str, Any] | None = None) -> None:
        super().__init__(problem)
        self.usage = usage


class NoContent(CallFailed):
    """The model was reached, and said nothing."""


def read_completion(body: Record) -> Reply:
    """Thinking is no answer, so it is left out. Raises InputError if `body` has another form."""
    usage = body.get("usage") if isinstance(body.get("usage"), Mapping) else None
    if not (choices := body.records("choices")):
        raise CallFailed("the reply has no choices")
    if len(choices) > 1:
        raise body.error(f"holds {len(choices)} choices; request one reply for each question.")
    message, reason = choices[0].child("message"), choices[0].optional_text("finish_reason")
    if reason in _BROKEN_OFF:
        raise CallFailed(f"the server broke off its reply ({reason})", usage)
    if isinstance(message.get("content"), list):
        parts = [part for part in message.records("content") if part.get("type") == "text"]
        text = "".join(part.optional_text("text") or "" for part in parts)
    else:
        text = message.optional_text("content") or message.optional_text("refusal") or ""
    if not text and message.get("content") is None and reason not in _FINISHED_WITHOUT_TEXT:
        raise NoContent("the reply has no content", usage)
    return Reply(text, reason, usage)
