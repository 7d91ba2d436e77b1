"""The names that a loading script of your own may rely on. docs/adding.md is the guide."""

from multivideo_bench.benchmark import (
    BY_DIALOGUE,
    BY_QUESTION,
    Benchmark,
    Licence,
    Prompt,
    ResultFormat,
    Source,
    Unit,
)
from multivideo_bench.files.jsonfile import read_records
from multivideo_bench.files.tables import read_table
from multivideo_bench.records import Record
from multivideo_bench.schema import LETTERS, Dependency, Evidence, Question, VideoRef
from multivideo_bench.scoring.formats import bare_answer
from multivideo_bench.scoring.grading import Reading, letter_rule
from multivideo_bench.scoring.metrics import CHAIN_METRICS
from multivideo_bench.scoring.options import lettered, strip_letters
from multivideo_bench.scoring.predictions import Entry, Prediction
from multivideo_bench.video.protocol import FixedSize, FrameProtocol, LongSide, ShortSide, Thumbnail

__all__ = [
    "BY_DIALOGUE",
    "BY_QUESTION",
    "CHAIN_METRICS",
    "LETTERS",
    "Benchmark",
    "Dependency",
    "Entry",
    "Evidence",
    "FixedSize",
    "FrameProtocol",
    "Licence",
    "LongSide",
    "Prediction",
    "Prompt",
    "Question",
    "Reading",
    "Record",
    "ResultFormat",
    "ShortSide",
    "Source",
    "Thumbnail",
    "Unit",
    "VideoRef",
    "bare_answer",
    "letter_rule",
    "lettered",
    "read_records",
    "read_table",
    "strip_letters",
]
