"""Load, run and score video benchmarks whose questions span several videos, moments or turns.

The names in `__all__` are the public interface; docs/python.md describes them.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from multivideo_bench.dataset import hook as _hook
from multivideo_bench.errors import InputError
from multivideo_bench.version import __version__

if TYPE_CHECKING:
    from multivideo_bench.dataset.builder import load
    from multivideo_bench.files.paths import metric_path
    from multivideo_bench.reports.score import Report, score
    from multivideo_bench.scoring.extraction import extract_choice
    from multivideo_bench.scoring.grading import grade

# Each name is imported on first use, since `datasets` and PyAV are slow to load.
_HOMES = {
    "load": "dataset.builder",
    "metric_path": "files.paths",
    "extract_choice": "scoring.extraction",
    "grade": "scoring.grading",
    "score": "reports.score",
    "Report": "reports.score",
    "sample_frames": "video.sampling",
    "messages": "prompts.messages",
    "run": "runs.rollout",
    "Judge": "runs.judging.judge",
    "export": "hub.export",
    "publish": "hub.publish",
}
__all__ = ["InputError", "Report", "__version__", "extract_choice", "grade", "load", "metric_path", "score"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__


_hook.install()
