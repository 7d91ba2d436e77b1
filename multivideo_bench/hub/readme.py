"""A repository's README.md, in which our text lies between marks and everything else is its owner's."""

import re
from collections.abc import Mapping
from typing import Any, TypeVar

import yaml
from huggingface_hub import CardData, RepoCard
from huggingface_hub.repocard import REGEX_YAML_BLOCK

from multivideo_bench.errors import InputError
from multivideo_bench.schema import short_hash

README = "README.md"

_Card = TypeVar("_Card", bound=RepoCard)
_SECTION = re.compile(
    r"^<!-- multivideo_bench: (?P<name>\S+) (?P<hash>\w+) -->\n(?P<text>.*?)"
    r"^<!-- multivideo_bench: end of (?P=name) -->$",
    re.MULTILINE | re.DOTALL,
)


def parse_card(kind: type[_Card], text: str, place: object) -> _Card:
    text = text.replace("\r\n", "\n")
    try:
        return kind(text if REGEX_YAML_BLOCK.search(text) else f"---\n{{}}\n---\n{text}")
    except (yaml.YAMLError, ValueError, TypeError, RecursionError) as error:
        raise InputError(f"{place}: its front matter is not a YAML mapping; mend or remove that.") from error


def front_matter(card: RepoCard) -> dict[str, Any]:
    return dict(card.data.to_dict())  # type: ignore[no-untyped-call]


def card_text(kind: type[RepoCard], data: CardData, body: str) -> str:
    return str(kind.from_template(data, template_str="---\n{{ card_data }}\n---\n{{ body }}", body=body))


def has_sections(card: RepoCard) -> bool:
    return bool(_SECTION.search(card.text))


def with_sections(body: str, sections: Mapping[str, str], place: object) -> str:
    """Put each section where its earlier version is, or else at the end."""
    for name, text in sections.items():
        text = "\n" + text.replace("\r\n", "\n").strip() + "\n\n"
        marked = (
            f"<!-- multivideo_bench: {name} {_hash(text)} -->\n{text}<!-- multivideo_bench: end of {name} -->"
        )
        old = next((found for found in _SECTION.finditer(body) if found["name"] == name), None)
        if old is None:
            body = f"{body.rstrip()}\n\n{marked}\n" if body.strip() else f"\n{marked}\n"
        elif old["hash"] == _hash(old["text"]):
            body = body[: old.start()] + marked + body[old.end() :]
        else:
            raise InputError(
                f"{place}: the section on {name} was edited, and writing it anew would lose that; move your "
                "text outside the two <!-- multivideo_bench --> marks, and delete them with all between."
            )
    return body


def _hash(text: str) -> str:
    """Editors trim and rewrap white space unasked, which is no edit worth keeping."""
    return short_hash("".join(text.split()))
