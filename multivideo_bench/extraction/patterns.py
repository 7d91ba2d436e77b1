"""Building blocks for the regular expressions of this package."""

import re
from functools import cache

# Ideographs and kana, which are written without spaces.
UNSPACED = "\u3040-\u30ff\u3400-\u9fff"


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """Compile a verbose pattern on first use, so that importing and plain answers pay for few of them."""
    return re.compile(pattern, re.VERBOSE)
