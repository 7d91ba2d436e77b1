"""Whether a response has the form that its prompt asked for, right or wrong."""

import re
from collections.abc import Callable

from multivideo_bench.schema import Question

AnswerFormat = Callable[[str, Question], bool]


def bare_answer(response: str, question: Question) -> bool:
    """A letter, or yes or no, with only punctuation around it. An open answer has no set form."""
    form = {"choice": "[a-z]", "boolean": "yes|no|true|false", "open": r"\w.*"}[question.kind]
    return re.fullmatch(rf"(?is)\W*+(?:{form})\W*+", response) is not None
