"""Finds the parts of a response that are worth reading: its reply, or failing that its thinking."""

from collections import deque
from dataclasses import dataclass

from multivideo_bench.extraction.markup import clean
from multivideo_bench.extraction.patterns import compiled
from multivideo_bench.extraction.result import Method, Span

# Responses that run on for longer are loops; reading three stretches of them bounds the work.
_STRETCH = 4_000
_NEAR = 300
_MAX_PIECES = 4

_ERROR = r"""[\s\ufeff]{0,40}+(?:
    \[?(?:API[\ _])?ERROR\b
  | (?i: \[(?:api\ )?error\] | \[?(?:api\ |http\ |server\ |request\ )?(?:error|exception)
         (?:\ code|\ calling\ [\w\ ]{1,30})?(?:\ ?[:：]|\ \(?[45]\d\d\b)
       | failed\ to\ (?:obtain|get|generate)\ (?:an?\ )?(?:answer|response)
       | \{\s{0,20}["']error["']\ ?:\ ?["'{] | traceback\ \(most\ recent | an\ error\ occurred\b
       | (?:api\ )?(?:request|call)\ (?:timed\ out|failed) | connection\ error
       | rate\ limit\ (?:exceeded|reached)
       | HTTP\ [45]\d\d\b | cuda\ out\ of\ memory | internal\ server\ error
       | [45]\d\d:?\ (?:bad\ (?:gateway|request)|service\ unavailable|gateway\ time|too\ many|internal\ server
                     |deadline|resource[\ _]exhausted|client\ error|server\ error) )
  | [\w.]{2,60}(?:Error|Exception)[:(]
  | (?:请求|调用)(?:失败|超时)
)"""
_THOUGHT = r"(?:think|thinking|thoughts?|reason|reasoning|analysis|scratchpad|seed:think|思考)"
_THINKING_TAG = rf"""(?i)(?=[<◁\[])(?:
    (?: (?P<open> <{_THOUGHT}> | ◁think▷ | \[think\] | <\|begin_of_thought\|> | <\|channel\|>analysis )
      | </{_THOUGHT}> | ◁/think▷ | \[/think\] | <\|end_of_thought\|> | <\|channel\|>final )
    (?! `?\ (?:tags?\b|and\ `?</) | \ ?</think>\ tags )
)"""
_SLOT_CUE = r"(?i)answer(?:>|\W{0,3}:|\ is\b)|\\boxed|答案"


@dataclass(frozen=True, slots=True)
class Parts:
    """Where a response's reply lies, and the thinking that it ends in, if it does."""

    reply: list[Span]
    thinking: Span | None
    closed: bool


def failure(response: str | None) -> Method | None:
    """EMPTY or ERROR when the text is no reply at all, else None."""
    if not response or response.isspace():
        return Method.EMPTY
    return Method.ERROR if compiled(_ERROR).match(response) else None


def split_thinking(response: str) -> Parts:
    """Part the reply from the thinking. A closing tag ends thinking even where none was opened."""
    if not compiled(r"[<◁\[]").search(response):
        return Parts([(0, len(response))], None, True)
    pieces: deque[Span] = deque(maxlen=_MAX_PIECES)
    thinking, inside, start = None, False, 0
    for tag in compiled(_THINKING_TAG).finditer(response):
        if tag["open"] and not inside:
            pieces.append((start, tag.start()))
        elif not tag["open"] and response[start : tag.start()].strip():
            thinking = (start, tag.start())
        inside, start = bool(tag["open"]), tag.end()
    end = len(response)
    if inside:
        thinking = (start, end)
        start = response.find("<answer>", start)
        if start < 0 and "</answer>" in response[-_STRETCH:]:
            start = thinking[0]
    if start >= 0 and (thinking is None or _has_words(response, (start, end))):
        pieces.append((start, end))
        thinking = None
    return Parts([piece for piece in pieces if _has_words(response, piece)], thinking, not inside)


def _has_words(response: str, span: Span) -> bool:
    text = response[span[0] : span[1]].strip()
    return len(text) > 200 or compiled(r"\w|[⟦⟪]\s*⟧").search(clean(text)) is not None


def stretches(response: str, span: Span) -> list[Span]:
    """All of `span` or, if it is very long, its start, its end and the text around its last answer slot."""
    text = response[span[0] : span[1]]
    start, end = span[1] - len(text.lstrip("\ufeff").lstrip()), span[0] + len(text.rstrip())
    if end - start <= 3 * _STRETCH:
        return [(start, max(start, end))]
    wanted = [(start, start + _STRETCH // 2), (end - _STRETCH, end)]
    for cue in deque(compiled(_SLOT_CUE).finditer(response, start, end), maxlen=1):
        wanted.append((max(start, cue.start() - _STRETCH // 4), min(end, cue.start() + _STRETCH // 2)))
    merged: list[Span] = []
    for low, high in sorted(wanted):
        if merged and low <= merged[-1][1] + _NEAR:
            low, high = merged[-1][0], max(high, merged.pop()[1])
        merged.append((low, high))
    return [
        (low if low == start else _break_near(response, low), min(end, _break_near(response, high)))
        for low, high in merged
    ]


def _break_near(response: str, at: int) -> int:
    for separator in ("\n", ". ", "。", " ", ">"):
        if (found := response.find(separator, at, at + _NEAR)) >= 0:
            return found + len(separator)
    return at
