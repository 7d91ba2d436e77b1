"""A table of text, before it is given a format."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Table:
    """Rows come in `sections`, which a format may rule off. The first column labels a row."""

    title: str
    header: Sequence[str]
    sections: Sequence[Sequence[Sequence[str]]]
    footer: Sequence[str] = ()


def percent(value: float | None, bounds: Sequence[float] | None = None) -> str:
    """A score as printed; one that ungraded turns leave open shows its bounds."""
    if value is not None:
        return f"{value:.2f}"
    return span(bounds)


def signed(value: float | None, bounds: Sequence[float] | None = None) -> str:
    """A difference as printed, like `percent`."""
    if value is not None:
        return f"{value:+z.2f}"
    return " to ".join(map(signed, bounds)) if bounds else "n/a"


def probability(value: float | None) -> str:
    if value is None:
        return "n/a"
    return f"{value:.3f}" if value >= 0.001 else f"{value:.0e}"


def tally(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items())


def span(ends: Sequence[float] | None) -> str:
    return f"{ends[0]:.2f} to {ends[1]:.2f}" if ends else "n/a"
