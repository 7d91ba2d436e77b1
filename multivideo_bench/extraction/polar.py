"""Finds the ways of saying yes or no, where the options are those or true and false."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from multivideo_bench.extraction.patterns import any_of, compiled
from multivideo_bench.extraction.result import Mention, MentionType

_VALUES = {
    **dict.fromkeys(["yes", "true", "是", "是的", "对", "正确"], True),
    **dict.fromkeys(["no", "false", "否", "不是", "错", "不对", "错误"], False),
}
_SUBJECT = r"(?:it|this|that|statement|claim|assertion)(?:\ is|'s)\ +(?:[a-z]+ly\ |indeed\ )?"
_AUXILIARY = r"(?:it|he|she|they|there)\ (?:does|do|did|is|are|was|were)"
_OPENING = r"(?:^|(?<=[:.,!?⟦⟪]))\ *+"
_ALONE = r"(?=\ *(?:[^\w\ '/-]|/(?:yes|no|true|false)|-\ |-(?:it|the)|\Z))"
# After these words "no" is no determiner, and "true" no adjective.
_NO_NOUN = any_of("""
    it | it's | they | they're | he | she | there | the | this | that | i | we | because | since | and | or
    as | is | in | based | given | here | for | to(?= this) | (?<!no )statement
""")
_POLAR = rf"""(?im)
    (?:{_SUBJECT}|{_OPENING})
    (?: (?P<wrong> incorrect | wrong | inaccurate | not\ (?:correct|accurate|right|at\ all|really|quite)
                 | (?:absolutely|certainly|definitely|of\ course|probably)\ not )
      | (?P<does_not> {_AUXILIARY} (?:n't|\ not) (?=[.!]) ) | (?P<does> {_AUXILIARY} (?=[.!]) )
      | (?P<right> correct | accurate | (?:right|absolutely|indeed)(?=[.!]) ) )
    (?:{_ALONE}|(?=\ because))
  | (?P<untrue> (?<=is\ )not\ the\ case | isn't\ true | (?<=statement\ )isn't\ correct
              | (?:don't|do\ not)\ think\ so )
  | (?<![\w-])
    (?: (?P<no> {any_of("no | nope | false | untrue | not true | negative")} )
      | (?P<yes> {any_of("yes | yeah | yep | yup | true | affirmative")} ) )
    (?: {_ALONE} | (?=\ *{_NO_NOUN}) | (?<=yes\ ) )
  | (?P<fou> 不是的? | 不对 | 不正确 | 错误的? | (?<![没不])错的? | (?<!是)否 | 假的? | 不成立 | 否定的
           | (?<!\w)(?:不(?:会|能|可以)?|没有) ) {_ALONE}
  | \A\s*+ (?P<bushi> 不是 )
  | (?P<shi> 是的 | 没错 | 正确的? | 对的 | 肯定的
           | (?:(?<!\w)|(?<=答案[是为]))(?:[是对真有会能]|可以) | 成立 ) {_ALONE}
"""
_AFFIRMING = ("right", "does", "yes", "shi")


def is_bare_polar(choice: str) -> bool:
    """Whether an option is a yes or a no and nothing more."""
    return choice.strip(" .。").lower() in _VALUES


@lru_cache(maxsize=256)
def polar_options(choices: tuple[str, ...]) -> dict[int, bool]:
    """The options that are, or open with, a yes or a no; none unless there are both."""
    openings = (re.split("[.,;，。]", choice, maxsplit=1)[0].strip().lower() for choice in choices)
    values = {at: _VALUES[opening] for at, opening in enumerate(openings) if opening in _VALUES}
    return values if len(set(values.values())) == 2 else {}


def find_polar(text: str, choices: Sequence[str]) -> Iterator[Mention]:
    """Every yes and no in cleaned `text`, as a mention of the options that agree with it."""
    values = polar_options(tuple(choices))
    for match in compiled(_POLAR).finditer(text) if values else ():
        name = match.lastgroup or ""
        options = frozenset(at for at, value in values.items() if value is (name in _AFFIRMING))
        start = match.start(name)
        yield Mention(start, start + len(match[name].rstrip()), MentionType.TEXT, options)
