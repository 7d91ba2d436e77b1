"""Times answer extraction: short responses, long ones against a plain scan, and growth on degenerate ones.

Run `python perf/extraction.py`. It fails if a long response costs over ten scans for its words, or if ten
times the text takes over twenty times as long.
"""

import re
import sys
import time
from collections.abc import Callable

from multivideo_bench.extraction import (
    extract_choice,
    extract_number,
    extract_order,
    extract_subset,
    extract_truth,
    extract_windows,
    final_answer,
    normalise,
)

CHOICES = ["White", "Black", "Black and gold", "3"]
QUESTION = "What colour is the hull of the boat?"
WORKING = "".join(
    f"At {second} s the boat passes buoy {second % 7}, and spray hides its side. " for second in range(60)
)
ENDINGS = ["\n\nAnswer: B", "So it is \\boxed{B}.", "So the hull is black.", "Wait, the other boat"]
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
    *(
        "\nQuestion: ",
        "\nWhich one is it?\nA. ",
        "analysisA ",
        "assistantfinal",
        "\\frac{1}{2}",
        "1-2, ",
        "[1,2],",
    ),
]
READERS: dict[str, Callable[[str], object]] = {
    "extract_choice": lambda text: extract_choice(text, CHOICES, QUESTION),
    "extract_truth": lambda text: extract_truth(text, "Is the hull black?"),
    "extract_subset": lambda text: extract_subset(text, CHOICES),
    "extract_order": lambda text: extract_order(text, 3),
    "extract_windows": extract_windows,
    "extract_number": extract_number,
    "final_answer": final_answer,
    "normalise": normalise,
}
SMALL, LARGE = 100_000, 1_000_000
MAX_GROWTH = 20
MAX_SCANS = 10
# Below this many seconds a ratio measures the clock, not the code.
NOISE = 0.005


def seconds(read: Callable[[str], object], text: str, repeats: int = 1) -> float:
    """Processor time of one call."""
    start = time.process_time()
    for _ in range(repeats):
        read(text)
    return (time.process_time() - start) / repeats


def scans(text: str) -> float:
    """The time to read `text`, over the time to find its words."""
    read = READERS["extract_choice"]
    read(text)
    return seconds(read, text, 200) / seconds(re.compile(r"\w+").findall, text, 200)


def main() -> int:
    """Print the three tables."""
    for text in SHORT:
        extract_choice(text, CHOICES)
        print(f"{seconds(READERS['extract_choice'], text, 2000) * 1e6:7.1f} µs  {text}")
    costs = [scans(WORKING + ending) for ending in ENDINGS]
    for cost, ending in zip(costs, ENDINGS, strict=True):
        print(f"{cost:7.1f} scans  {len(WORKING):,} characters, then {ending!r}")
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
    return int(worst > MAX_GROWTH or max(costs) > MAX_SCANS)


if __name__ == "__main__":
    sys.exit(main())
