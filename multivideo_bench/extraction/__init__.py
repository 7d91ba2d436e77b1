"""The `robust` rule: what a careful reader would say that a response finally commits to."""

from multivideo_bench.extraction.open_answers import final_answer, normalise
from multivideo_bench.extraction.readers import extract_choice, extract_truth
from multivideo_bench.extraction.regions import failure
from multivideo_bench.extraction.result import Extraction, Method, Truth

RULE_VERSION = 1

__all__ = [
    "RULE_VERSION",
    "Extraction",
    "Method",
    "Truth",
    "extract_choice",
    "extract_truth",
    "failure",
    "final_answer",
    "normalise",
]
