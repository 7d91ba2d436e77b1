"""Removes wrappers and leftovers without moving a character, so that offsets stay those of the response."""

import re
import unicodedata

from multivideo_bench.extraction.patterns import compiled

TAG, BOX, END = "⟦", "⟪", "⟧"

_VARIANTS = [*range(0xFF01, 0xFF5F), *range(0x24B6, 0x24EA), *range(0x1D400, 0x1D434)]
_FOLDED = {code: unicodedata.normalize("NFKC", chr(code)) for code in _VARIANTS} | {
    ord(variant): plain
    for plain, variants in {
        "'": "‘’",
        '"': "“”„«»「」『』",
        "-": "‐‑–—−",
        ".": "。…",
        ",": "、،",
        "[": "【〔《" + TAG + BOX,
        "]": "】〕》" + END,
        "\n": "\u2028\u2029",
        " ": "\r\t\0\xa0\u2002\u2003\u2009\u200b\u200c\u200d\u200e\u200f\u202f\u2060\u3000\ufe0f\ufeff▁",
        # Patterns that ignore case take these for ASCII letters, but `str.lower` does not.
        "I": "İ",
        "i": "ı",
        "s": "ſ",
    }.items()
    for variant in variants
}

_TAG_NAME = r"(?:final[_\ -]?)?(?:answer|ans|choice|solution|conclusion|result|output|答案)"
_ENCLOSING = rf"""(?i)
    (?P<echo> <answer>\s{{0,3}}(?:and|\.\.\.)?\s{{0,3}}</answer>`?\ tags? | </?answer>`?\ (?:tags?\b|and\ `?<)
           | (?<=in\ )\$?\\boxed\{{\}} )
  | (?P<tag> <{_TAG_NAME}> | \[(?:final\ )?answer\](?=[^\[]{{1,200}}\[/) | <\|begin_of_solution\|> )
  | (?P<box> \\?(?:boxed|fbox|framebox|\x08oxed)\ ?\{{ | \\box\{{ )
  | (?P<token> <\|(?:begin_of_box|box_start)\|> )
  | (?P<end> </{_TAG_NAME}> | \[/(?:final\ )?answer\] | <\|(?:end_of_box|box_end|end_of_solution)\|> )
  | [{{}}]
"""
_BREAK = r"""(?im)
    <\|[^<>\n]{1,40}\|> | </?(?:s|p|br|li|div|eos|bos|pad|(?:end|start)_of_\w{1,12})\ ?/?> | \[/?INST\]
  | ```[a-z]{0,10}\ ?$ | ``` | (?-i:\\n(?![a-z]{1,6}\b))
  | (?:^|(?<=\|>))(?:assistant|model)(?::|\ ?$) | (?-i:\bASSISTANT:) | assistantfinal
  | [{,](?=\s{0,40}["'][\w\ ]{1,30}["']\ ?:)
"""
# Beside a JSON answer, the reasons are like thinking.
_ANSWER_MEMBER = r"""(?i)"(?:final_)?answer"\ ?:"""
_REASON_MEMBER = r"""(?i)
    "(?:reason(?:ing)?|explanation|rationale|justification|thoughts?|analysis)"\ ?:\ ?"(?:[^"\\]|\\.)*+"
"""
# Markdown, HTML, LaTeX fonts and quotation marks.
_DECORATION = r"""(?m)
    </?[A-Za-z][\w-]{1,20}(?:\ \w{1,20}="[^"<>\n]{0,80}"){0,4}> | </[A-Za-z][\w\ ]{0,20}> | <[biu]>
  | (?<![^\s>])</?[A-Z]{3,20}\s*\Z | </[a-z]{1,20}\s*\Z
  | \\(?:text[a-z]{0,4}|math[a-z]{2,4}|bf|rm|bm|boldsymbol|mbox|emph|underline|operatorname|displaystyle
        |left|right|times(?=\ ?10\^)|q?quad|large|Large|boxed)(?![a-z])
  | \\(?:long)?[rR]ightarrow | \\to\b | \\[()\[\],;!\ "] | \\(?=[%$&])
  | ^\ {0,12}(?:[-+>•·]|\#{1,6})(?=\ )
  | &[a-z]{2,6}; | [*`${}"] | (?<!\b[A-Za-z])_ | (?<![A-Za-z])' | '(?![A-Za-z])
"""


def fold(text: str) -> str:
    """Replace full-width and typographic characters by plain ones, one for one."""
    return text.translate(_FOLDED)


def mark_enclosures(text: str) -> str:
    """Put TAG or BOX where an answer tag or a box opens, and END where it closes."""
    braces: list[bool] = []

    def mark(match: re.Match[str]) -> str:
        found, kind = match[0], match.lastgroup
        if kind == "box" or found == "{":
            braces.append(kind == "box")
        elif found == "}" and braces and braces.pop():
            return END
        if kind is None:
            return found
        return {"echo": "~", "tag": TAG, "end": END}.get(kind, BOX).ljust(len(found))

    return compiled(_ENCLOSING).sub(mark, text)


def break_at_tokens(text: str) -> str:
    """Turn a model's special tokens, code fences and the commas between JSON members into line breaks."""
    return compiled(_BREAK).sub(lambda match: "\n".ljust(len(match[0])), text)


def _blank(pattern: str, text: str) -> str:
    return compiled(pattern).sub(lambda match: " " * len(match[0]), text)


def clean(text: str) -> str:
    """The words of `text`, each at its old offset, with answer tags and boxes marked."""
    text = fold(text)
    if compiled(_ANSWER_MEMBER).search(text):
        text = _blank(_REASON_MEMBER, text)
    return _blank(_DECORATION, break_at_tokens(mark_enclosures(text)))
