"""Time and peak memory of `build` on captions with a skewed vocabulary, at one size and at a tenth of it.

python perf/building.py [CAPTIONS]
"""

import json
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

VOCABULARY = 20_000


def write_input(folder: Path, count: int) -> Path:
    """Captions of 8 to 30 words whose frequencies follow Zipf's law, for empty stand-in files."""
    random = np.random.default_rng(0)
    words = np.array(["".join(random.choice(list("bcfhklmnprtvaiou"), 7)) for _ in range(VOCABULARY)])
    weights = 1 / np.arange(1, VOCABULARY + 1)
    lengths = random.integers(8, 31, count)
    drawn = words[random.choice(VOCABULARY, lengths.sum(), p=weights / weights.sum())]
    with (folder / "videos.jsonl").open("w") as file:
        for number, caption in enumerate(np.split(drawn, lengths.cumsum()[:-1])):
            (folder / f"{number}.mp4").touch()
            print(json.dumps({"path": f"{number}.mp4", "caption": " ".join(caption)}), file=file)
    return folder / "videos.jsonl"


def measure(count: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as scratch:
        videos = write_input(Path(scratch), count)
        verb = ["build", "--videos", str(videos), "--out", f"{scratch}/out"]
        quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
        start = time.perf_counter()
        command = [sys.executable, "-m", "multivideo_bench", *verb]
        _, status, usage = os.wait4(
            os.posix_spawn(sys.executable, command, os.environ, file_actions=quiet), 0
        )
        wall_s, cpu_s = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
        if status:
            sys.exit("build failed")
        with Path(scratch, "out", "questions.jsonl").open() as file:
            rows = sum(1 for _ in file)
    peak_mib = usage.ru_maxrss / 1024  # Linux counts KiB
    print(f"{count:>7,} captions: {rows:,} rows, {wall_s:.1f} s ({cpu_s:.1f} s of CPU), {peak_mib:.0f} MiB")
    return cpu_s, peak_mib


if __name__ == "__main__":
    size = int(sys.argv[1]) if len(sys.argv) > 1 else 50_000
    (small_s, small_mib), (large_s, large_mib) = measure(size // 10), measure(size)
    print(f"10 times the input: CPU x{large_s / small_s:.1f}, memory x{large_mib / small_mib:.1f}")
