"""How an export's time and memory grow with its rows and frames: each at one size and at ten times that.

Run from the checkout: python perf/export_growth.py
"""

import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from tests.support.clips import encoded_clip

VIDEOS = 20


def write_questions(folder, count):
    words = random.Random("export")

    def text(length):
        return " ".join(f"word{words.randrange(3000)}" for _ in range(length))

    with (folder / "questions.jsonl").open("w") as file:
        for number in range(count):
            row = {
                "id": number,
                "task": f"task {number % 8}",
                "question": text(20),
                "answer": "ABCD"[number % 4],
            }
            row |= {"choices": [text(4) for _ in range(4)], "videos": [f"{number % VIDEOS}.mp4"]}
            file.write(json.dumps(row) + "\n")


def measure(folder, count, *flags):
    """CPU seconds, peak memory in MiB and MiB written, of one export in a process of its own."""
    write_questions(folder, count)
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "multivideo_bench", "export", "custom", "--without-videos", *flags]
        command += ["--data-dir", folder, "--cache-dir", folder / "cache", "--out", out]
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            sys.exit("the export failed")
        written = sum(path.stat().st_size for path in Path(out).rglob("*.parquet"))
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 2**10, written / 2**20


def main():
    noise = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for number in range(VIDEOS):
            encoded_clip(
                folder / f"{number}.mp4", list(noise.integers(256, size=(32, 240, 320, 3), dtype="uint8"))
            )
        measure(folder, VIDEOS, "--with-frames")  # fills the frame cache
        for count, flags in ((2000, ()), (100, ("--with-frames",))):
            small, large = measure(folder, count, *flags), measure(folder, 10 * count, *flags)
            print(f"{count:,} to {10 * count:,} rows", *flags)
            for label, before, after in zip(("CPU s", "peak MiB", "MiB written"), small, large, strict=True):
                print(f"  {label:<12}{before:8.1f} to {after:8.1f}  x{after / before:.1f}")


if __name__ == "__main__":
    main()
