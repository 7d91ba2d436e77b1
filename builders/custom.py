"""A question set of your own: a folder with `questions.jsonl` in the row schema."""

from multivideo_bench.benchmark import Benchmark, Licence, Source
from multivideo_bench.dataset.rowfile import ROW_FILE, read_rows
from multivideo_bench.scoring.formats import bare_answer
from multivideo_bench.video.protocol import FrameProtocol, LongSide

BENCHMARK = Benchmark(
    title="Custom question set",
    summary=f"Your own questions and videos: a folder with {ROW_FILE}, given as the data folder.",
    source=Source(annotations=(ROW_FILE,)),
    read=read_rows,
    frames=FrameProtocol(32, "floor", LongSide(720)),
    answer_format=bare_answer,
    licence=Licence(terms="These questions and videos are their publisher's own.", redistributable=True),
)
