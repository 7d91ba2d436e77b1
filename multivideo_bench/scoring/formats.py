"""Whether a response has the form that its prompt asked for, right or wrong."""

import re
from collections.abc import Callable

from multivideo_bench.schema import Question

AnswerFormat = Callable[[str, Question], bool]


def bare_answer(response: str, question: Question) -> bool:
    """An answer with only punctuation around it. An open answer has no set form."""
    return re.fullmatch(rf"(?is)\W*+(?:{question.answer_kind.bare})\W*+", response) is not None
