"""The rules by which a mention of an option becomes a pick, as patterns over an outline."""

from dataclasses import dataclass
from functools import cached_property

from multivideo_bench.extraction import phrases as say
from multivideo_bench.extraction.patterns import UNSPACED, any_of
from multivideo_bench.extraction.result import Force, Method


@dataclass(frozen=True)
class Pattern:
    """A way to pick an option: `cue`, `before`, one of the marks `picks`, then `after`.

    Where the cue is absent the rest is neither compiled nor tried.
    """

    name: str
    force: Force
    method: Method
    picks: str
    cue: str = ""
    before: str = ""
    after: str = ""

    @cached_property
    def pattern(self) -> str:
        """The whole rule, with the mention as the group `pick`."""
        return f"(?:{self.cue})(?:{self.before})(?P<pick>[{self.picks}])(?={self.after})"


_LETTER, _TEXT, _WHOLE, _ANY = "ⓁⓃ", "Ⓣ", "ⓁⓃⓉ", "ⓁⓃⓉⓅ"

_PLAIN = r"[^.!?\n⟦⟪⟧ⓁⓃⓉ]"
_NO_WORD = r"[^\w\nⓁⓃⓉⓅ]"
_SENTENCE_END = r"(?:[.!\n⟧]|\Z)"
_CLAUSE_END = r"(?:[.!,;:\n⟧()-]|\Z)"
_THE = any_of("the | a | an | my | our | 的")
_BECAUSE = any_of("because | since | as | given | based on | due to | judging | 因为 | 由于")
_LEFT_AT_THAT = rf"{_CLAUSE_END} | {_BECAUSE} | {say.SURELY} | rather | and\ not"
_IS = rf"(?:{say.SURELY}{{0,2}}{say.IS})"
_FILLER = rf"(?:{say.SURELY}|{say.I_THINK}|{_THE}|{any_of('it | that | this')}?{say.IS}|[,:(\[>→\n-])"
_NOT_REJECTED = rf"(?![,:(-]?{say.IS}?{say.SURELY}{{0,2}}{say.WRONG}(?![a-z]))"
_ABOUT = any_of("to | for | of | that | which | among | from | based on | here | i | in | given | with")
_QUALIFIED = rf"(?:,?{_ABOUT}{_PLAIN}{{0,90}}?|\({_PLAIN}{{1,40}}\)|,[a-z\ ]{{1,30}},)??"
_ASIDE = rf"(?:,{_PLAIN}{{1,60}}?,|\({_PLAIN}{{1,80}}\))?? (?:,which\ )?"
_PREDICATE = rf"(?:{say.IS}|{say.HAS}) (?:{say.SURELY}|{say.THEREABOUTS}|:){{0,5}}"
_AT_FIRST = any_of("at first | initially | i (?:first|originally) thought")

RULED_OUT = rf"""
    {say.RULES_OUT} (?:{say.SURELY}|{say.THEREABOUTS}|{say.CHOOSE}|{say.HAS}|{say.IS}|{say.DENIED_TOO}){{0,4}}
    (?P<object>[ⓁⓃⓉⓅ])
  | {_AT_FIRST} {_PLAIN}{{0,40}} (?P<abandoned>[ⓁⓃⓉ]) (?=,?(?:but|however|until)\b)
  | (?P<subject>[ⓁⓃⓉ])
    (?= (?:[:(-]|,(?:which|however,)\ ?)?
        (?:{say.IS}|{say.SURELY}|can\ be\ |both\ |all\ |[都均也]|可以){{0,3}}
        (?: {say.WRONG} | fails | lacks | [✗✘❌×]
          | (?:(?:do|does|did|can|could|would|has|have)\ )? (?!no\ [a-z]+\ [a-z]) {say.NOT}
            (?!only|doubt|(?:{say.THEREABOUTS}){{0,3}}[ⓁⓃⓉ]) ) )
"""

# fmt: off
RULES = (
    Pattern("enclosed in tags or a box", Force.STATED, Method.SLOT, _ANY,
         cue="[⟦⟪]",
         before=rf"{_FILLER}{{0,5}}",
         after=rf"{_CLAUSE_END} | {_BECAUSE} | {_PLAIN}{{0,30}}\n*⟧"),
    Pattern("after the word answer", Force.STATED, Method.SLOT, _ANY,
         cue=say.ANSWER,
         before=rf"{_QUALIFIED} (?:{_IS}|[:=>→\]\n-]) (?:{_FILLER}|\.\.\.|{say.ANSWER}){{0,7}}",
         after=_NOT_REJECTED),
    Pattern("straight after the word answer", Force.STATED, Method.SLOT, _LETTER,
         cue=say.ANSWER,
         before=rf"{say.SURELY}?",
         after=rf"(?:{_CLAUSE_END}|{_BECAUSE}) {_NOT_REJECTED}"),
    Pattern("after another language's word for answer", Force.STATED, Method.SLOT, _WHOLE,
         cue=say.ANSWER_ABROAD,
         before=rf"(?:{say.IS_ABROAD}|[:,\n-]){{0,6}}"),
    Pattern("named as the choice", Force.STATED, Method.STATEMENT, _WHOLE,
         cue=say.CHOICE,
         before=rf"{_QUALIFIED} (?:{_IS}|[:=]) {_FILLER}{{0,6}}",
         after=_NOT_REJECTED),
    Pattern("chosen", Force.STATED, Method.STATEMENT, _WHOLE,
         cue=say.CHOOSE,
         before=rf"{_FILLER}{{0,4}}",
         after=_NOT_REJECTED),
    Pattern("letter called right", Force.STATED, Method.STATEMENT, _LETTER,
         after=rf"""(?!would[a-z\ ]{{1,30}}\b(?:for|if|only|when|had)\b)
                    {_ASIDE} (?:{_IS}|as\ ) (?:{say.SURELY}|{_THE}){{0,3}} {say.RIGHT}
                    (?!{_PLAIN}{{0,12}}(?:but|wrong|incorrect|distractor))"""),
    Pattern("text called the answer", Force.STATED, Method.STATEMENT, _TEXT,
         after=rf"""(?:,which\ )? {_IS} (?:{say.SURELY}|{say.FINAL}){{0,4}}
                    (?:answer|choice|option|correct\b)"""),
    Pattern("letter concluded at the very end", Force.STATED, Method.STATEMENT, _LETTER,
         cue=say.THEREFORE,
         before=rf"{_FILLER}{{0,5}}",
         after=r"[.!\n⟧]* \Z"),
    Pattern("alone on a line", Force.STATED, Method.BARE, _LETTER,
         before=rf"{say.LINE} {_NO_WORD}{{0,4}}",
         after=rf"{_NO_WORD}{{0,6}} (?:[\n⟧]|\Z)"),
    Pattern("the whole reply", Force.STATED, Method.BARE, _ANY,
         before=rf"\A (?:{_NO_WORD}|\n){{0,6}}",
         after=rf"(?:{_NO_WORD}|\n)* \Z"),
    Pattern("opens the reply", Force.STATED, Method.LEADING, _WHOLE,
         before=rf"\A (?:{_NO_WORD}|\n){{0,6}} (?:{any_of('sure | okay | ok | well | hmm')}[,.!]{{1,3}})?",
         after=rf"(?:{_CLAUSE_END}|{_BECAUSE}|{any_of('it | they | he | she | there')}) {_NOT_REJECTED}"),

    Pattern("a sentence of its own", Force.IMPLIED, Method.BARE, _WHOLE,
         before=rf"{say.SENTENCE} (?:{say.SURELY},?){{0,2}}",
         after=rf"(?:,?{say.SURELY})? {_SENTENCE_END} | ,?{_BECAUSE} | ,not | ,?but\ not | ,?rather"),
    Pattern("put right", Force.IMPLIED, Method.STATEMENT, _WHOLE,
         cue=rf"{say.CORRECTION} [,:-]",
         after=_SENTENCE_END),
    Pattern("said to fit", Force.IMPLIED, Method.STATEMENT, _WHOLE,
         after=rf"""[,:(-]? (?:which\ |this\ )? {say.SURELY}{{0,2}}
                    (?: {say.FITS} | [✓✔✅] | {say.IS} (?:{say.SURELY}|{_THE}){{0,3}} {say.RIGHT} )"""),
    Pattern("pointed to", Force.IMPLIED, Method.STATEMENT, _LETTER,
         cue=rf"{say.POINTS_TO}|->|=>|[→⇒👉✓✔✅]",
         before=rf"{_FILLER}{{0,3}}"),
    Pattern("all that is left", Force.IMPLIED, Method.ELIMINATION, _WHOLE,
         cue=say.LEAVES,
         before=rf"{_FILLER}{{0,3}}"),
    Pattern("believed", Force.IMPLIED, Method.STATEMENT, _WHOLE,
         before=rf"""(?: {say.I_THINK} | {say.THEREFORE} | \bbut
                       | {say.CLAUSE} (?:but\ )? (?:{say.SURELY}|(?:it\ |that\ |this\ )?{say.IS}) )
                     {_FILLER}{{0,5}}""",
         after=_LEFT_AT_THAT),
    Pattern("letter as predicate", Force.IMPLIED, Method.STATEMENT, _LETTER,
         before=rf"(?:{say.IS}|:) (?:{say.SURELY}|[:\n]){{0,4}}",
         after=_LEFT_AT_THAT),
    Pattern("ends a conclusion", Force.IMPLIED, Method.TEXT, "ⓉⓅ",
         cue=say.THEREFORE,
         before=rf"[^.!?\n⟧]{{0,250}}? {_PREDICATE}",
         after=rf"(?:[a-z]+\ ?){{0,2}} {_CLAUSE_END}"),
    Pattern("last word of a closing conclusion", Force.IMPLIED, Method.TEXT, _TEXT,
         cue=rf"{say.SENTENCE}{say.THEREFORE} | {say.POINTS_TO}(?=Ⓣ)",
         before=rf"(?:(?!{say.NOT}){_PLAIN}){{0,150}}",
         after=r"(?:colou?r|side)? [.!]? \Z"),
    Pattern("predicate of a conclusion", Force.IMPLIED, Method.TEXT, _TEXT,
         cue=say.THEREFORE,
         before=rf"{_PLAIN}{{0,250}}? {_PREDICATE}",
         after=r"(?![+*×]|-\d)"),
    Pattern("subject of a conclusion", Force.IMPLIED, Method.TEXT, _TEXT,
         cue=say.THEREFORE,
         before=rf"[,:]? (?:(?:only|exactly)\ ?)? {_THE}?",
         after=rf"(?:[a-z]+\ )? (?:{say.IS}|{say.HAS}) | [a-z]+s\b | [a-z]+{_SENTENCE_END} | [{UNSPACED}]"),
    Pattern("a total", Force.IMPLIED, Method.TEXT, _TEXT,
         after=r"(?:[a-z]+\ ){0,2} (?:in\ total|in\ all|altogether)"),
    Pattern("counted in total", Force.IMPLIED, Method.TEXT, _TEXT,
         cue=r"in\ total|altogether|total\ of",
         before=rf"{_PLAIN}{{0,40}}"),
    Pattern("subject that stands out", Force.IMPLIED, Method.TEXT, _TEXT,
         before=rf"{say.CLAUSE} (?:but|and|while)?",
         after=rf"(?:[a-z]+\ ){{1,3}} {say.STANDS_OUT} | [{UNSPACED}Ⓣ]{{0,8}}[最更]"),
    Pattern("the only one, or the one that stands out", Force.IMPLIED, Method.TEXT, _TEXT,
         before=rf"""{say.CLAUSE} (?:but\ )? only(?:\ in)?
                   | {say.STANDS_OUT} {_PLAIN}{{0,60}}? {say.IS} (?:in)? (?=Ⓣ[.!])"""),

    Pattern("text that ends its clause as predicate", Force.POINTED, Method.TEXT, "ⓉⓅ",
         before=rf"{_PREDICATE} | [a-z)]:(?=Ⓣ\.?\Z)",
         after=rf"的? {_CLAUSE_END} | in\ colou?r | (?:and|while)\ the\b"),
    Pattern("letter that labels its sentence", Force.POINTED, Method.LEADING, _LETTER,
         before=rf"{say.SENTENCE} | ,(?=Ⓝ(?:says|说))",
         after=r"(?<=Ⓝ) | [.:,(-]"),
    Pattern("letter that closes a sentence", Force.PROSE, Method.STATEMENT, _LETTER,
         after=rf"\)? {_SENTENCE_END}"),
    Pattern("text as predicate", Force.PROSE, Method.TEXT, _TEXT,
         before=_PREDICATE,
         after=rf"(?![{UNSPACED}]{{1,4}}的[{UNSPACED}])"),
    Pattern("text as subject", Force.PROSE, Method.TEXT, _TEXT,
         before=rf"{say.CLAUSE} (?:in)?",
         after=rf"{say.IS} | {say.HAS} | shows?\b | appears?\b"),
    Pattern("text that opens a fragment", Force.PROSE, Method.TEXT, _TEXT,
         before=rf"{say.SENTENCE} (?:i\ see\ ?|just\ ?|in)? {_THE}?",
         after=rf"(?:[a-z]+)? {_SENTENCE_END} | [,;:(]"),
)
# fmt: on
