"""One of our metrics as a Space that `evaluate.load` takes."""

import html
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from huggingface_hub import SpaceCard, SpaceCardData

from multivideo_bench.errors import InputError
from multivideo_bench.files.paths import metric_path
from multivideo_bench.hub.markdown import render
from multivideo_bench.hub.readme import README, card_text, front_matter, parse_card, with_sections
from multivideo_bench.hub.repository import Change, Repository

# A static page builds nothing. A Gradio app would have to install this package, which no index serves.
_PAGE = "multivideo_bench.html"


def space_plan(metric: str, repo: str) -> Callable[[Repository], Change]:
    if "." in repo:
        raise InputError(f'{repo}: evaluate imports a repository by its name, so choose one without ".".')
    return partial(_change, Path(metric_path(metric)), repo)


def _change(folder: Path, repo: str, repository: Repository) -> Change:
    metric, script = folder.name, f"{repo.partition('/')[2]}.py"
    if repository.has(script) and "multivideo_bench" not in repository.text(script):
        raise InputError(f"{repo}/{script}: is not one of our metrics; choose another repository.")
    own = parse_card(SpaceCard, (folder / README).read_text("utf-8"), folder / README)
    usage = own.text.replace(f'mvb.metric_path("{metric}")', f'"{repo}"')
    text = render("metric.md.jinja", card=usage.strip(), repo=repo)
    place = f"{repo}/{README}"
    card = parse_card(SpaceCard, repository.text(README), place)
    data: dict[str, Any] = front_matter(own) | {"sdk": "static", "license": "apache-2.0"} | front_matter(card)
    data["tags"] = [*data["tags"], *front_matter(own)["tags"]]
    if data["sdk"] == "static":
        data.setdefault("app_file", _PAGE)
    readme = card_text(SpaceCard, SpaceCardData(**data), with_sections(card.text, {"metric": text}, place))
    page = f'<!doctype html><meta charset="utf-8"><title>{metric}</title><pre>{html.escape(text)}</pre>\n'
    files = {script: (folder / f"{metric}.py").read_text("utf-8"), _PAGE: page, README: readme}
    return Change({path: content.encode() for path, content in files.items()})
