from multivideo_bench.cli.grading_flags import Grading
from multivideo_bench.cli.row_flags import Rows
from multivideo_bench.cli.run_files import RunArguments, files_in
from multivideo_bench.cli.runs import repeated_runs
from multivideo_bench.cli.table_flags import Results
from multivideo_bench.reports.compare import compare
from multivideo_bench.reports.compare_table import compare_tables, paper_compare_table


def command(rows: Rows, runs: RunArguments, grading: Grading, results: Results) -> None:
    """Test whether runs really differ, overall and by task.

    Each difference is the later run minus the earlier. Runs that were given one NAME, or that differ only
    in their seed, are averaged as repeats.

    Example: multivideo-bench compare demo before.jsonl after=part1.jsonl,part2.jsonl
    """
    results.check(grading.inputs(rows, files_in(runs)))
    result = compare(repeated_runs(rows, grading, runs))
    results.show(result.to_dict(), compare_tables(result), paper_compare_table(result, rows.benchmark))
