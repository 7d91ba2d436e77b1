"""Times answer extraction: microseconds per short response, and growth on degenerate long ones.

Run `python perf/extraction.py`. It fails if ten times the text takes over twenty times as long.
"""

import sys
import time
from collections.abc import Callable

from multivideo_bench.extraction import extract_choice, extract_truth, final_answer, normalise

CHOICES = ["White", "Black", "Black and gold", "3"]
SHORT = [
    *("B", "Answer: B", "<answer>B</answer>", "I think the answer is B.", "B. Black", "Black"),
    *("The hull is black.", "B, because the hull is black."),
]
REPEATED = [
    *("<answer>", "</answer>", "<answer>B</answer>.x", "<think>", "</think>", "<think>x</think>", "<|", "<"),
    *("\\boxed{", "{", "}", "(", "[", "*", '"', "\\", "$", '{"answer":', " ", "\n", ".", "-", ", "),
    *(
        "Answer:",
        "Answer: ",
        "the answer is ",
        "A",
        "A ",
        "A\n",
        "(A) ",
        "A. B. ",
        "not A, ",
        "option ",
        "so ",
    ),
    *("black ", "black and ", "is black, ", "3", "3 ", "one ", "no, ", "really ", "答案是", "é"),
]
READERS: dict[str, Callable[[str], object]] = {
    "extract_choice": lambda text: extract_choice(text, CHOICES),
    "extract_truth": extract_truth,
    "final_answer": final_answer,
    "normalise": normalise,
}
SMALL, LARGE = 100_000, 1_000_000
MAX_GROWTH = 20
# Below this many seconds a ratio measures the clock, not the code.
NOISE = 0.005


def seconds(read: Callable[[str], object], text: str, repeats: int = 1) -> float:
    """Processor time of one call."""
    start = time.process_time()
    for _ in range(repeats):
        read(text)
    return (time.process_time() - start) / repeats


def main() -> int:
    """Print both tables."""
    for text in SHORT:
        extract_choice(text, CHOICES)
        print(f"{seconds(READERS['extract_choice'], text, 2000) * 1e6:7.1f} µs  {text}")
    worst = 0.0
    for name, read in READERS.items():
        rows = []
        for unit in REPEATED:
            small, large = (f"Hm {unit * (size // len(unit))} hm" for size in (SMALL, LARGE))
            read(small)
            taken = seconds(read, large)
            rows.append((taken, taken / max(seconds(read, small), NOISE), unit))
        slowest, steepest = max(rows), max(rows, key=lambda row: row[1])
        print(
            f"{name}: at most {slowest[0]:.2f} s for 1 MB ({slowest[2]!r}); "
            f"10 times the text takes at most {steepest[1]:.1f} times as long ({steepest[2]!r})"
        )
        worst = max(worst, steepest[1])
    return int(worst > MAX_GROWTH)


if __name__ == "__main__":
    sys.exit(main())
