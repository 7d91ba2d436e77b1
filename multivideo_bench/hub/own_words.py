"""The part of a benchmark's card that a person wrote."""

from dataclasses import dataclass

from huggingface_hub import RepoCard

from multivideo_bench.benchmark import Benchmark
from multivideo_bench.files.paths import bundled
from multivideo_bench.files.reading import read_text
from multivideo_bench.hub.readme import front_matter, parse_card
from multivideo_bench.records import Record


@dataclass(frozen=True)
class OwnWords:
    """Markdown, and what its front matter gives: the `language`, and a `summary` in place of the script's."""

    text: str = ""
    languages: tuple[str, ...] = ("en",)
    summary: str | None = None


def own_words(benchmark: Benchmark) -> OwnWords:
    """From `NAME.card.md`, in `cards/` or beside a user's script. The file is optional."""
    folder = benchmark.script.parent if benchmark.script else None
    if folder == bundled("builders"):
        folder = bundled("cards")
    if folder is None or not (path := folder / f"{benchmark.name}.card.md").is_file():
        return OwnWords()
    card = parse_card(RepoCard, read_text(path), path)
    facts = Record(front_matter(card), str(path))
    languages = (
        (facts.text("language"),) if isinstance(facts.get("language"), str) else facts.texts("language")
    )
    return OwnWords(card.text.strip(), languages or OwnWords.languages, facts.optional_text("summary"))
