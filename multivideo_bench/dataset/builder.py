"""A benchmark as a `datasets` split, directly or through the builder that `load_dataset` runs."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import datasets

from multivideo_bench.benchmark import Benchmark, find, names
from multivideo_bench.dataset.features import FEATURES
from multivideo_bench.dataset.loading import read_questions
from multivideo_bench.dataset.probing import with_video_facts
from multivideo_bench.dataset.sources import Location
from multivideo_bench.errors import InputError
from multivideo_bench.files.paths import StrPath
from multivideo_bench.version import __version__


def load(
    name: StrPath,
    data_dir: StrPath | None = None,
    *,
    video_dir: StrPath | None = None,
    num_frames: int | None = None,
    download_videos: bool = False,
    split: str | None = None,
) -> datasets.Dataset:
    """One split of a benchmark, by its name or its loading script's path. Default: the one that is scored."""
    location = Location(find(name), data_dir, video_dir, split)
    rows, info = _rows(location, num_frames, download_videos), _info(location.benchmark)
    return datasets.Dataset.from_list(rows, info=info, split=datasets.NamedSplit(location.split_name))


def _info(benchmark: Benchmark) -> datasets.DatasetInfo:
    return datasets.DatasetInfo(
        description=benchmark.summary,
        citation=benchmark.citation,
        homepage=benchmark.homepage,
        license=benchmark.licence.terms,
        features=FEATURES,
        config_name=benchmark.name,
    )


def _rows(
    location: Location, num_frames: int | None = None, download_videos: bool = False
) -> list[dict[str, Any]]:
    protocol = location.benchmark.frames.overridden(num_frames=num_frames)
    if download_videos:
        from multivideo_bench.dataset.download import download_missing

        download_missing(location)
    return [question.to_row() for question in with_video_facts(read_questions(location), location, protocol)]


class MultivideoBench(datasets.GeneratorBasedBuilder):  # type: ignore[misc]
    """Reads the rows first and files the cache under their digest, so that it cannot be stale."""

    def __init__(self, *, config_name: StrPath | None = None, **arguments: Any) -> None:
        if config_name is None:
            raise InputError(f'name a benchmark after "multivideo_bench": one of {", ".join(names())}.')
        benchmark = find(config_name)
        self._declared = _info(benchmark)
        location = Location(benchmark, arguments.pop("data_dir", None), arguments.pop("video_dir", None))
        options = {key: arguments.pop(key) for key in ("num_frames", "download_videos") if key in arguments}
        self._rows = {split: _rows(replace(location, split=split), **options) for split in location.splits()}
        # With no list to check against, `datasets` accepts the name of a user's script too.
        self.BUILDER_CONFIGS: list[datasets.BuilderConfig] = []
        arguments["hash"] = hashlib.sha256(json.dumps([__version__, self._rows]).encode()).hexdigest()[:16]
        super().__init__(config_name=benchmark.name, **arguments)

    def _info(self) -> datasets.DatasetInfo:
        return self._declared

    def _split_generators(self, dl_manager: object) -> list[datasets.SplitGenerator]:
        return [datasets.SplitGenerator(split, {"name": split}) for split in self._rows]

    def _generate_examples(self, name: str) -> Iterator[tuple[int, dict[str, Any]]]:
        yield from enumerate(self._rows[name])
