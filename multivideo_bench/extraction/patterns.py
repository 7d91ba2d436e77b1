"""Building blocks for the regular expressions of this package."""

import re
from functools import cache

# Ideographs and kana, which are written without spaces.
UNSPACED = "\u3040-\u30ff\u3400-\u9fff"


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """Compile a verbose pattern on first use, so that importing and plain answers pay for few of them."""
    return re.compile(pattern, re.VERBOSE)


def any_of(phrases: str) -> str:
    """A pattern for any one of `phrases`, as whole words, and the space after it.

    Phrases are patterns, parted by " | " or a line break; the spaces inside one are literal.
    """
    parts = (part.strip().replace(" ", r"\ ") for part in re.split(r" \| |\n", phrases.strip()))
    return rf"(?:(?:(?<![a-z])|(?![a-z]))(?:{'|'.join(parts)})(?:(?![a-z])|(?<![a-z]))\ ?+)"
