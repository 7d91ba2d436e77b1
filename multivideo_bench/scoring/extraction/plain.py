"""Reads the commonest responses without outlining them. The full rules agree with whatever is found here."""

from collections.abc import Sequence

from multivideo_bench.scoring.extraction.patterns import compiled
from multivideo_bench.scoring.extraction.phrases import REFUSAL
from multivideo_bench.scoring.extraction.result import Extraction, Method, Truth

_ENDING_LENGTH = 64
_REFUSAL_REACH = 4_000
_METHODS = {method.value: method for method in Method}
_TRUTHS = {"yes": True, "true": True, "no": False, "false": False}
_SLOT = r"(?: (?:Final\ )?[Aa]nswer: | The\ (?:correct\ |final\ |best\ )?answer\ is:? ) [\ *]+"


def _ending(value: str) -> str:
    """A closing answer, which no earlier text can overrule. The groups are named after methods."""
    return rf"""(?:
        \A [\s*]* \(? (?P<bare>{value}) \)? \**
      | <answer> \s* (?P<tag>{value}) \s* </answer>
      | (?<![^\n]) (?:The\ final\ answer\ is\ )? \$? \\boxed\{{ (?P<box>{value}) \}} \$?
      | (?<![^\n]) \** {_SLOT} \(? (?P<slot>{value}) \)? \**
    ) \.? \s* \Z"""


_LETTER_ENDING = _ending("[A-Za-z]")
_TRUTH_ENDING = _ending("(?i:yes|no|true|false)")
_LABEL = rf"\s* (?P<slot>{_SLOT})? (?P<label> \(?(?P<letter>[A-Z])[.:)] ) \ "


def plain_choice(response: str, choices: Sequence[str]) -> Extraction | None:
    """The letter that a response ends on, or that labels the option which is all that it says."""
    ending = compiled(_LETTER_ENDING).search(response, max(0, len(response) - _ENDING_LENGTH))
    if ending and (name := ending.lastgroup):
        letter = ending[name].upper()
        if ord(letter) - ord("A") < len(choices):
            return Extraction(letter, _METHODS[name], ending.span(name))
        if name != "bare" and _is_plainly_withdrawn(response, letter, choices):
            return Extraction(None, Method.WITHDRAWN, None)
    if (label := compiled(_LABEL).match(response)) and (option := ord(label["letter"]) - ord("A")) < len(
        choices
    ):
        text = response[label.end() :].rstrip(". \n")
        if text == choices[option].rstrip(". "):
            method = Method.SLOT if label["slot"] else Method.BARE
            return Extraction(label["letter"], method, (label.start("label"), label.end() + len(text)))
    return None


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
