"""Clips of coloured shapes, drawn on first use, with the questions that `build` makes of them."""

from multivideo_bench.script import (
    ROW_FILE,
    Benchmark,
    FrameProtocol,
    Licence,
    Source,
    bare_answer,
    draw_demo,
    read_rows,
)

BENCHMARK = Benchmark(
    title="Demo",
    summary="Multi-video questions and dialogues about small drawn clips. It needs no download.",
    source=Source(annotations=(ROW_FILE,), generate=draw_demo),
    read=read_rows,
    frames=FrameProtocol(8),
    answer_format=bare_answer,
    licence=Licence(id="apache-2.0", terms="Apache-2.0, like the code that draws it.", redistributable=True),
)
