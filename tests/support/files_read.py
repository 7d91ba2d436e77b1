"""How much this process has read, by the kernel's count, which includes what C libraries read."""

from pathlib import Path

import pytest


def bytes_read():
    counts = Path("/proc/self/io")
    if not counts.exists():
        pytest.skip("needs Linux's count of bytes read")
    return int(counts.read_text().split()[1])
