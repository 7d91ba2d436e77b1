"""Keeps every test off the network and out of the user's caches."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# The Hugging Face libraries read these once, on import.
_SCRATCH = tempfile.mkdtemp(prefix="multivideo-bench-tests-")
atexit.register(shutil.rmtree, _SCRATCH, ignore_errors=True)
os.environ.update(
    HF_HOME=f"{_SCRATCH}/huggingface",
    HF_HUB_OFFLINE="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    HF_UPDATE_DOWNLOAD_COUNTS="0",
    MULTIVIDEO_BENCH_CACHE=f"{_SCRATCH}/cache",
)
for _name in ("MULTIVIDEO_BENCH_DATA", "HF_TOKEN", "OPENAI_API_KEY", "OPENAI_BASE_URL"):
    os.environ.pop(_name, None)

_SEEDED = {
    "derandomize": True,
    "deadline": None,
    "database": None,
    "suppress_health_check": list(HealthCheck),
}
settings.register_profile("quick", max_examples=60, **_SEEDED)
settings.register_profile("long", max_examples=5000, **_SEEDED)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    """The folder of real annotations and result files that lies beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("needs the benchmarks' real rows in ../shared/data, which cannot be shipped")
    return folder
