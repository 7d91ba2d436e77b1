"""Flags that say what a model is shown."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from typer import Option

from multivideo_bench.cli.row_flags import CacheDir, Rows
from multivideo_bench.cli.verbs.frames_verb import FrameFlags
from multivideo_bench.prompts.settings import Settings

if TYPE_CHECKING:
    from multivideo_bench.prompts.prompter import Prompter

RunName = Annotated[str | None, Option("--name", metavar="NAME", help="What reports call the run.")]


@dataclass(frozen=True, kw_only=True)
class Inputs(FrameFlags):
    show: Annotated[
        str, Option(metavar="WHAT", help="all, one-video, one-frame, merged, descriptions or no-video.")
    ] = "all"
    layout: Annotated[
        str | None,
        Option(
            metavar="images|video",
            help="Frames as separate images or as native video. Default: the format's.",
        ),
    ] = None
    preset: Annotated[
        str, Option(metavar="default|official", help="official: the authors' labels, even with file names.")
    ] = "default"
    rotate: Annotated[
        int, Option(metavar="N", help="Move each option N letters on; scoring maps them back.")
    ] = 0
    oracle_history: Annotated[
        bool, Option("--oracle-history", help="In dialogues, show references as the earlier responses.")
    ] = False
    cache_dir: CacheDir = None

    def prompter(self, rows: Rows, format: str) -> "Prompter":
        from multivideo_bench.prompts.prompter import Prompter

        protocol = self.apply(rows.benchmark.frames)
        settings = Settings.of(
            format,
            show=self.show,
            layout=self.layout,
            preset=self.preset,
            num_frames=self.num_frames,
            long_side=self.long_side,
            size=protocol.output_size(1, 1) if self.size else None,  # a fixed size ignores the source's
            rotate=self.rotate,
            oracle_history=self.oracle_history,
            seed=rows.seed,
        )
        return Prompter(rows.location, settings, self.cache_dir)
