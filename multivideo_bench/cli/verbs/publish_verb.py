from dataclasses import asdict
from typing import Annotated

from typer import Option

from multivideo_bench.cli.export_flags import Benchmarks, Contents, list_files
from multivideo_bench.cli.grading_flags import GradingFlags
from multivideo_bench.cli.output import print_json, say
from multivideo_bench.cli.row_flags import AsJson
from multivideo_bench.cli.run_files import shards_in


def command(
    *,
    benchmarks: Benchmarks = None,
    repo: Annotated[str, Option(metavar="OWNER/NAME", help="The Hub repository; made if it is not there.")],
    metric: Annotated[
        str | None, Option(metavar="NAME", help="Publish this metric as a Space, for evaluate.load.")
    ] = None,
    results: Annotated[
        list[str] | None,
        Option(metavar="FILE", help="Publish this run's score to a model repository. Repeat it for shards."),
    ] = None,
    dataset: Annotated[
        str | None,
        Option(metavar="OWNER/NAME", help="The dataset that the score names. Default: the upstream one."),
    ] = None,
    public: Annotated[bool, Option("--public", help="Make a new repository public.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="List the files, and send nothing.")] = False,
    i_hold_the_rights: Annotated[
        bool, Option("--i-hold-the-rights", help="Send rows and frames whose licence does not allow it.")
    ] = False,
    contents: Contents,
    grading: GradingFlags,
    as_json: AsJson = False,
) -> None:
    """Send benchmarks with their card, a metric, or a run's score to the Hugging Face Hub.

    Example: multivideo-bench publish demo --repo me/demo --dry-run
    """
    from multivideo_bench.hub.publish import publish

    done = publish(
        benchmarks or (),
        repo,
        metric=metric,
        results=shards_in(results or ()),
        public=public,
        dry_run=dry_run,
        dataset=dataset,
        i_hold_the_rights=i_hold_the_rights,
        **contents.options(),
        **asdict(grading),
    )
    if as_json:
        print_json(asdict(done))
        return
    list_files(done.files, done.deleted)
    if dry_run:
        visibility = "public" if public else "private"
        say(f"Dry run: nothing was sent. These would go to the {done.repo_type} {repo}, {visibility} if new.")
    else:
        say(f"Published: {done.commit}" if done.commit else f"{repo} is up to date: no commit was made.")
