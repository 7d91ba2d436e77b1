"""Finds options that are worded loosely: inflected, shortened, turned round, or with a pronoun as subject."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache

from multivideo_bench.extraction.patterns import compiled
from multivideo_bench.extraction.result import Mention, MentionType
from multivideo_bench.extraction.wordings import ARTICLES, Wording, own_wording
from multivideo_bench.extraction.words import STOP, Word, is_number

_PRONOUNS = {"he", "she", "it", "they", "he's", "she's", "it's", "they're", "answer", *"他她它"}
_HELPERS = {"is", "be", "being", "been", "will", "has", "have", "had", "then", "just", "to", *"的了正着"}
# Only across these may an option's words change places: "pink-haired girl" and "girl with pink hair".
_PIVOTS = {"and", "with", "by", "of"}
_PEOPLE = {"man", "woman", "men", "women", "people", "boy", "girl", "child", *"男女人子孩"}
_IDLE = ARTICLES | _PRONOUNS | _HELPERS | _PIVOTS
# Stems without which an option says something else: denials, numbers, labels and directions.
_ESSENTIAL = r"no|not|never|non|neither|without|cannot|\w+n't|[不没未无非]|\d.*|[a-z]|left|right|front|rear"
_IRREGULAR = """
    sit sat | stand stood | run ran | go went gone goe | take took taken | give gave given | eat ate eaten
    | fall fell fallen | throw threw thrown | hold held | drink drank | drive drove | ride rode | make made
    | break broke broken | catch caught | buy bought | come came | get got | wear wore | write wrote | win won
    | lose lost | speak spoke | sing sang | fly flew | teach taught | bring brought | find found
    | forget forgot forgotten | meet met | see saw seen | steal stole stolen | hide hid hidden | burn burnt
"""
_BASES = {form: group.split()[0] for group in _IRREGULAR.split("|") for form in group.split()}


def find_rewordings(words: Sequence[Word], choices: tuple[str, ...]) -> Iterator[Mention]:
    """Each run of words that all belong to one option, and to no other, and say enough of it."""
    options, holders = _index(choices)
    telling = [(at, stem) for at, word in enumerate(words) if (stem := _stem(word.form))] if holders else []
    for run, candidates in _runs(telling, holders):
        said = tuple(stem for _, stem in run)
        fitting = [at for at in candidates if len(candidates) == 1 or set(options[at]) == set(said)]
        first, last = run[0][0], run[-1][0]
        if len(fitting) == 1 and _says_enough(words, first, last, said, options[fitting[0]]):
            yield Mention(words[first].start, words[last].end, MentionType.TEXT, frozenset(fitting))


@lru_cache(maxsize=4096)
def _stem(form: str) -> str:
    """A form less its inflection; empty for a word that tells nothing."""
    if form in _IDLE or (form.endswith("ly") and len(form) > 5):
        return ""
    stem = compiled(r"(?<=[a-z]{2})(?:ing|(?<=...)ed|e)\Z").sub("", _BASES.get(form, form))
    return compiled(r"([a-z])\1\Z").sub(r"\1", stem)


@lru_cache(maxsize=256)
def _index(choices: tuple[str, ...]) -> tuple[list[Wording], dict[str, set[int]]]:
    """The options' stems, and the options that hold each; no holders where no option is telling."""
    options = [tuple(filter(None, map(_stem, own_wording(choice)))) for choice in choices]
    holders: dict[str, set[int]] = {}
    if any(map(_is_telling, options)):
        for at, stems in enumerate(options):
            for stem in set(stems) - {STOP}:
                holders.setdefault(stem, set()).add(at)
    return options, holders


def _is_telling(option: Wording) -> bool:
    """Numbers and short words are only matched exactly: "caring" is not "Car"."""
    words = [stem for stem in option if not is_number(stem)]
    return len(words) > 1 or (len(option) == 1 and sum(map(len, words)) > 5)


def _runs(
    telling: list[tuple[int, str]], holders: dict[str, set[int]]
) -> Iterator[tuple[list[tuple[int, str]], set[int]]]:
    """The longest runs of stems that some option holds all of, each with those options."""
    run: list[tuple[int, str]] = []
    candidates: set[int] = set()
    for at, stem in [*telling, (0, STOP)]:
        holding = holders.get(stem, set())
        if candidates.isdisjoint(holding):
            if candidates:
                yield run, candidates
            run, candidates = [], holding
        run.append((at, stem))
        candidates = candidates & holding


def _says_enough(words: Sequence[Word], first: int, last: int, said: Wording, option: Wording) -> bool:
    """All of the option, all but the person that a pronoun stands for, or half as a phrase of its own."""
    remaining = iter(option)
    is_pivoted = any(word.form in _PIVOTS for word in words[first:last]) and not any(map(is_number, said))
    if (
        not _is_telling(option)
        or len(said) > len(option)
        or not (is_pivoted or all(s in remaining for s in said))
    ):
        return False
    missing = set(Counter(option) - Counter(said))
    before = [STOP, *(word.form for word in words[max(0, first - 5) : first] if word.form not in _HELPERS)]
    if not missing or (before[-1] in _PRONOUNS and missing <= _PEOPLE):
        return True
    goes_on = last + 1 < len(words) and words[last + 1].form not in (STOP, "1")
    if goes_on or 2 * len(said) < len(option) or any(map(compiled(_ESSENTIAL).fullmatch, missing)):
        return False
    opener = next(form for form in reversed(before) if form not in ARTICLES)
    is_noun = before[-1] in ARTICLES or words[first].form.endswith("ing")
    is_predicate = any(word.form == "is" for word in words[max(0, first - 2) : first])
    return opener == STOP or opener in _PRONOUNS or (is_noun and is_predicate)
