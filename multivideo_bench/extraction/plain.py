"""Reads the commonest responses without outlining them. The full rules agree with whatever is found here."""

from collections.abc import Sequence

from multivideo_bench.extraction.patterns import compiled
from multivideo_bench.extraction.phrases import REFUSAL
from multivideo_bench.extraction.result import Extraction, Method, Truth

_ENDING_LENGTH = 64
_REFUSAL_REACH = 4_000
_METHODS = {method.value: method for method in Method}
_TRUTHS = {"yes": True, "true": True, "no": False, "false": False}
_SLOT = r"""(?:
    (?: (?:Final\ )?[Aa]nswer: | (?:The|(?:I\ think|I\ believe|So,?|Therefore,|Thus,)\ the)
        \ (?:correct\ |final\ |best\ )?(?:answer|option)\ is:? ) [\ *]+
  | (?:正确|最终)?答案(?:[是为][:：]?|[:：]) [\ *]*
)"""


def _ending(value: str) -> str:
    """A closing answer, which no earlier text can overrule. The groups are named after methods."""
    return rf"""(?:
        \A [\s*]* \(? (?P<bare>{value}) \)? \**
      | <answer> \s* (?P<tag>{value}) \s* </answer>
      | (?<![^\n]) (?:The\ final\ answer\ is\ )? \$? \\boxed\{{ (?P<box>{value}) \}} \$?
      | (?<![^\n]) \** {_SLOT} \(? (?P<slot>{value}) \)? \**
    ) [.。]? \s* \Z"""


_LETTER_ENDING = _ending("[A-Za-z]")
_TRUTH_ENDING = _ending("(?i:yes|no|true|false)")
_OPENING = rf"\s* (?P<slot>{_SLOT})? (?P<said> (?:\(?(?P<letter>[A-Z])[.:)]\ )? ) (?=\S)"
_NO_LETTER = r"\w\w|\d"


def plain_choice(response: str, choices: Sequence[str]) -> Extraction | None:
    """The letter that a response ends on, or the option whose text is all that it says."""
    ending = compiled(_LETTER_ENDING).search(response, max(0, len(response) - _ENDING_LENGTH))
    if ending and (name := ending.lastgroup):
        letter = ending[name].upper()
        if ord(letter) - ord("A") < len(choices):
            return Extraction(letter, _METHODS[name], ending.span(name))
        if name != "bare" and _is_plainly_withdrawn(response, letter, choices):
            return Extraction(None, Method.WITHDRAWN, None)
    return _whole_option(response, choices)


def _whole_option(response: str, choices: Sequence[str]) -> Extraction | None:
    """The one option whose text, with its own letter or none, is the response."""
    opening = compiled(_OPENING).match(response)
    if opening is None:
        return None
    text = response[opening.end() :].rstrip(".。 \r\n")
    said = text.lower()
    letters = [chr(ord("A") + at) for at, each in enumerate(choices) if each.rstrip(".。 ").lower() == said]
    is_telling = len(letters) == 1 and compiled(_NO_LETTER).search(text)
    letter = opening["letter"] or (letters[0] if is_telling else None)
    if letter not in letters:
        return None
    method = Method.SLOT if opening["slot"] else Method.BARE
    return Extraction(letter, method, (opening.start("said"), opening.end() + len(text)))


def _is_plainly_withdrawn(response: str, letter: str, choices: Sequence[str]) -> bool:
    """Whether a closing letter past the last option is neither in an option's text nor ends a refusal."""
    if any(letter in choice.upper().replace(".", " ").split() for choice in choices):
        return False
    return compiled(REFUSAL).search(response[-_REFUSAL_REACH:].lower()) is None


def plain_truth(response: str) -> Truth | None:
    """The yes or no that a response ends on."""
    ending = compiled(_TRUTH_ENDING).search(response, max(0, len(response) - _ENDING_LENGTH))
    if ending and (name := ending.lastgroup):
        return Truth(_TRUTHS[ending[name].casefold()], _METHODS[name], ending.span(name))
    return None
