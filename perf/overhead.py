"""Our own time for each video in a question, with a warm frame cache and a model that answers at once.

python perf/overhead.py [QUESTIONS]

Each question has five 720p clips, shown as 32 frames of long side 720. Exits 1 past 20 ms of CPU a video.
"""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

import multivideo_bench as mvb
from multivideo_bench.video.encode import write_clip

VIDEOS = 5
TARGET_MS = 20


def write_clips(folder: Path) -> list[str]:
    """Blurred noise, whose JPEGs are as large as those of detailed footage."""
    random = np.random.default_rng(0)
    names = [f"{number}.mp4" for number in range(VIDEOS)]
    for name in names:
        scene = Image.fromarray(random.integers(0, 256, (72, 160, 3), np.uint8)).resize((1600, 720))
        write_clip(folder / name, (np.asarray(scene)[:, left : left + 1280] for left in range(0, 320, 8)), 10)
    return names


def milliseconds(work, videos: int) -> tuple[float, float]:
    """Wall and CPU time for each video."""
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return 1000 * (time.perf_counter() - wall) / videos, 1000 * (time.process_time() - cpu) / videos


def main(count: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        row = {"benchmark": "custom", "question": "Which?", "choices": ["x", "y"], "answer": "A"}
        row["videos"] = write_clips(folder)
        rows = [row | {"id": str(number)} for number in range(count)]
        places = {"video_dir": folder, "cache_dir": folder / "cache"}
        first = partial(mvb.messages, rows[0], **places)
        _, cold_ms = milliseconds(first, VIDEOS)
        size = sum(len(part["image_url"]["url"]) for part in first()[0]["content"] if "image_url" in part)
        print(f"cold cache: {cold_ms:.0f} ms of CPU a video; {size / VIDEOS / 1e6:.1f} MB a video in base64")
        worst = 0.0
        for format in ("openai", "transformers"):
            run = partial(mvb.run, rows, lambda messages: "A", folder / format, format=format, **places)
            wall_ms, cpu_ms = milliseconds(run, count * VIDEOS)
            if run().answered != count:
                sys.exit("some rows failed")
            print(
                f"{format}: {wall_ms:.1f} ms a video ({cpu_ms:.1f} of CPU, 1/{cold_ms / cpu_ms:.0f} of cold)"
            )
            worst = max(worst, cpu_ms)
    sys.exit(worst > TARGET_MS)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100)
