"""One run's scores laid out for reading."""

from multivideo_bench.reports.score import Report
from multivideo_bench.reports.tables import Table, percent


def score_table(report: Report) -> Table:
    official = report.official or {}
    overall = [
        [
            name,
            "" if position else f"{report.n:,}",
            percent(value, report.bounds.get(name)),
            percent(official.get(name), report.official_bounds.get(name)),
            percent(report.chance[name]),
        ]
        for position, (name, value) in enumerate(report.metrics.items())
    ]
    breakdowns = [
        [
            [
                f"{breakdown}: {label}",
                f"{cell['n']:,}",
                percent(cell["accuracy"], cell.get("bounds")),
                percent(cell["official"]),
                percent(cell["chance"]),
            ]
            for label, cell in cells.items()
        ]
        for breakdown, cells in report.by.items()
    ]
    counts = ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in report.counts.items())
    title = f"{report.name} on {report.benchmark}" if report.name else report.benchmark
    header = ["", "n", report.rule, "official", "chance"]
    return Table(title, header, [overall, *breakdowns], [counts, *report.notes, report.signature])
