from multivideo_bench.benchmark import benchmarks
from multivideo_bench.cli.output import print_json, say
from multivideo_bench.cli.row_flags import AsJson


def command(as_json: AsJson = False) -> None:
    """List the benchmarks.

    Example: multivideo-bench list --json
    """
    entries = benchmarks()
    if as_json:
        print_json(entries)
        return
    for entry in entries:
        say(f"{entry['name']:<16}{entry['summary']}")
        say(f"{'':<16}source: {entry['source'] or 'local'}; rules: {', '.join(entry['rules'] or ())}\n")
