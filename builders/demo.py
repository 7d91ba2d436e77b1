"""Clips of coloured shapes, drawn on first use, with the questions that `build` makes of them."""

import tempfile
from pathlib import Path

from multivideo_bench.dataset.rowfile import ROW_FILE, read_rows
from multivideo_bench.script import Benchmark, FrameProtocol, Licence, Source, bare_answer


def generate(folder: Path) -> None:
    from multivideo_bench.construct.build import build
    from multivideo_bench.toy import draw_footage

    with tempfile.TemporaryDirectory() as scratch:
        build(draw_footage(Path(scratch)), folder)


BENCHMARK = Benchmark(
    title="Demo",
    summary="Multi-video questions and dialogues about small drawn clips. It needs no download.",
    source=Source(annotations=(ROW_FILE,), generate=generate),
    read=read_rows,
    frames=FrameProtocol(8),
    answer_format=bare_answer,
    licence=Licence(id="apache-2.0", terms="Apache-2.0, like the code that draws it.", redistributable=True),
)
