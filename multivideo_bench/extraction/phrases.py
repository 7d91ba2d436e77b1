"""The vocabulary of the rules, as it reads in an outline."""

from multivideo_bench.extraction.patterns import any_of

LINE = r"(?:\A|(?<=[\n⟦⟪⟧]))"
SENTENCE = r"(?:\A|(?<=[.!?\n⟦⟪⟧]))"
CLAUSE = r"(?:\A|(?<=[.!?\n⟦⟪⟧,;:(-]))"

ANSWER_ABROAD = any_of("""
    respuesta | r[ée]ponse | antwort | resposta | risposta | antwoord | odpowiedź | odpověď | svar(?:et)?
    cevap | yanit | jawaban(?:nya)? | jawapan | đáp án | câu trả lời | jibu | vastaus | válasz
    răspuns(?:ul)? | lösung | ответ | відповідь | απάντηση | 答え | 正解 | 解答 | 정답 | 답변? | الإجابة
    الجواب | پاسخ | جواب | התשובה | תשובה | उत्तर | উত্তর | คำตอบ
""")
IS_ABROAD = any_of("""
    es | est | ist | lautet | é | è | är | er | to | on | este | adalah | là | ialah | ni | это | είναι | は
    은 | 는 | هي | هو | היא | है | คือ | correcta | correcte | correta | corretta | finale? | giusta | đúng
    benar | yang | الصحيحة | la | a | die | opción | opção | opzione | l'option | letra | вариант | sería
    serait | donc | also | quindi | entonces | portanto
""")
OPTION = any_of("option | choice | letter | alternative | 选项 | 選項")
ANSWER = any_of("answer | ans | 答案 | 回答 | 答(?=:)")
# These announce an answer when an option follows, but withdraw nothing when none does.
CHOICE = any_of("""
    option | choice | (?:correct|option|answer) letter | letter(?=:) | pick | guess | selection | selected
    prediction | response | conclusion | verdict | result | solution | decision | output | bet | vote | final
    (?:best|closest|correct) (?:match|fit|one|description)
    (?:correct|right) (?:order|sequence|ordering|statement|video) | correct(?=:) | 选项 | 选择 | 结论 | 结果
    判断
""")
FINAL = any_of("""
    the | my | our | your | a | final | correct | right | best | short | revised | corrected | updated
    most likely | so | thus | therefore | hence | 最终的? | 正确的? | 最佳 | 我的 | 所以 | 因此 | 故 | 参考
""")
SURELY = any_of("""
    (?!only|partly|partially|nearly|hardly|unlikely|incorrectly|wrongly|initially|originally)[a-z]{3,}ly
    most | more | very | almost | quite | indeed | therefore | thus | then | hence | still | now | also | just
    again | perhaps | maybe | of course | in fact | here | instead | rather(?! than) | 应该?当? | 可能 | 大概
    就 | 才 | 最 | 更 | 显然 | 一定 | 肯定 | 确实 | 其实 | 只能 | 很 | 仍然?
""")
IS = any_of("""
    is | are | was | were
    (?:would|should|must|will|can only|has to|have to|got to|gotta)(?: most| then)?(?: [a-z]+ly)? be
    (?:could|might|may)(?: [a-z]+ly)? be
    (?:seems?|appears?|looks?|turns? out|ought|going|likely) to be | (?:seems?|looks?) like | seems?
    appears? | looks? | remains? | becomes? | equals? | comes? to | (?:it|that|there|answer|he|she)'s
    they're | (?:it|that)'d be | = | (?<!不)(?<![然随之]后)(?<!接着)是 | (?<![因认])为
""")
I_THINK = any_of("""
    i (?:think|believe|guess|say|suspect|reckon|conclude|would say|would guess)(?: that)? | i'd (?:say|guess)
    i(?:'m| am) (?:[a-z]+ )?(?:sure|confident|certain)(?: that)? | 我?(?:认为|觉得|猜测?)
""")
CHOOSE = any_of("""
    (?:choose|choosing|chose|pick|picking|picked|select|selecting|selected|guess|guessing|submit)(?: answer)?
    vote
    (?:go|going|went|stick|sticking|stay|staying) with | (?:go|going|opt|vote|settle) for | settl(?:e|ing) on
    lean(?:ing)?(?: towards?| to)? | (?:i|i'll|i'd|will|would|to) (?:answer|say|take|prefer|put|mark)
    (?:chang|switch|revis|correct|updat)(?:e|ed|ing)? (?:my answer |that |it |this )?to | i meant? | make that
    keep(?:ing)? | confident (?:in|about|with) | (?:decided?|land(?:ed)?) on | money is on
    (?<!不)(?<!不能)(?<!不应)选择? | 倾向于? | 改为 | 改成
""")
POINTS_TO = any_of("""
    match(?:es|ing)? | correspond(?:s|ing)? (?:to|with) | align(?:s|ing)? (?:best )?with | consistent with
    fits | (?:points?|pointing|leads?|leading|maps?)(?: us| me)? to | supports? | favou?rs | suggests?
    indicates? | confirms? | giv(?:es?|ing)(?: us)? | makes? it | making it
    (?:described|captured|given|represented) (?:by|in|as) | which is | namely | we (?:get|have) | arrive at
    i\\.e\\. | 对应的?是? | 符合 | 即
""")
LEAVES = any_of("""
    (?<!he )(?<!an )(?<!after )(?<!before )(?<!is )(?:leaves|leaving)(?: us| me)?(?: with)?(?: only)?
    left with | 只?剩下?的?
""")
HAS = any_of("""
    wear(?:s|ing)? | wore | dressed in | hold(?:s|ing)? | held | carr(?:y|ies|ying|ied) | ha(?:s|ve|d)
    us(?:es|ed|ing) | painted | colou?red | turn(?:s|ed)? | reads? | says | contains? | counted | count
    total of | made of | shaped like | forms? | takes place | (?:is|was) (?:set|filmed)
     fac(?:es|ing) | 穿着?的?是? | 戴着? | 拿着? | 有 | 呈
""")
THEREABOUTS = any_of("""
    about | around | roughly | only | a | an | the | in | on | at | to | his | her | their | its | your | all
    both | light | dark | bright | pale | deep | solid | colou?r | number | of | pair | located | positioned
    shown | seen | found | visible | from | 在 | 位于 | 大?约 | 一[件个辆顶条]
""")
STANDS_OUT = any_of("""
    most | least | fewest | (?!west|chest|rest|guest|vest|interest|suggest|forest)[a-z]{3,}est | more | fewer
    the only | the one | the odd one | 最 | 更 | 唯一
""")
DENIED_TOO = any_of("be | match | either | options | answer | think | it")
RIGHT = any_of("""
    correct | right(?![ -][a-z]) | true | accurate | valid | answer
    (?:right|best|better|closest|final|(?<=the )only)(?= ) | best | better | closest | preferable
    (?:most|more) (?:likely|plausible|accurate|appropriate|suitable)
    (?:most|more) (?:reasonable|probable|fitting|consistent|logical|convincing)
    winner | match | likely(?![ a-z])
    one(?! (?!that|which|i\\b)) | (?:pick|choice|guess)(?! that) | it(?![ a-z]) | 正确 | 对的 | 答案 | 合适
    合理 | 最佳 | 准确
""")
FITS = any_of("""
    fits | matches | works | wins | holds | it is | stands | remains(?![ a-z]) | is left
    makes (?:the most )?sense | best (?:[a-z]+s|match)
    (?:describes|captures|explains|answers) [a-z ]{0,30}best | correctly [a-z]+s | accurately [a-z]+s | aligns
    satisfies | meets | 符合 | 正确 | 吻合
""")
WRONG = any_of("""
    wrong | incorrect | false | inaccurate | invalid | impossible | unlikely | implausible | irrelevant
    absent | (?:ruled )?out(?! of) | eliminated | excluded | rejected | (?:a )?(?:distractors?|mistake|trap)
    tempting | less [a-z]+ | unsupported | 错误? | 不对 | 不正确 | 不符合? | 不成立 | 不合[适理] | 被?排除
    不是 | 不可能
""")
NOT = any_of(
    "not | never | cannot | [a-z]+n't | no | nor | neither | none | nothing | 不 | 没有? | 未 | 并非 | 无"
)
RULES_OUT = any_of("""
    not | never | [a-z]+n't | cannot | neither | nor | no | than | instead of | unlike | except | without
    over | (?:rules?|ruled|ruling|cross) out | (?:eliminat|exclud)(?:e|es|ed|ing)
    (?:reject|discard)(?:s|ed|ing)? | as opposed to | compared (?:with|to) | in contrast (?:to|with)
    (?:wrong|incorrect) (?:answers?|options?|choices?): | 不是 | 不选 | 不能选 | 并非 | 而非 | 排除了? | 没有
    不可能是 | 不 | (?<!对)比于?
""")
THEREFORE = any_of("""
    therefore | thus | hence | so(?! far| that| is| does) | consequently | overall
    in (?:conclusion|summary|short|total|the end) | to (?:sum up|conclude|summari[sz]e) | conclusion
    ultimately | all in all | altogether | as a result | that means | this means | 因此 | 所以 | 综上(?:所述)?
    on balance | all things considered | 故 | 可见 | 总之 | 一共 | 总共
""")
RETRACTION = any_of("""
    scratch that | take that back | my mistake | i (?:retract|withdraw) | i won't answer
    (?:i was|that's|that is|that was) (?:wrong|incorrect|not right|a mistake)
""")
CORRECTION = any_of("""
    wait(?!,let) | actually | correction | on (?:second thoughts?|reflection) | oops | sorry | or rather
    edit(?=:)
    (?:on|upon) (?:a )?(?:closer|further|second) [a-z]+ | let me correct | no(?=[,.!-]) | changed? my mind
    等等 | 不对 | 更正 | 其实 | 抱歉
""")
SECOND_LOOK = any_of("""
    re-?(?:consider|check|watch|examin|think|evaluat|view)(?:e|ed|ing)? | h(?:old|ang) on
    hmm+ | wait | double-check
    (?:looking|look|checking|watching) (?:again|closer|more closely) | 重新 | 再看 | 仔细看
""")
DOUBT = any_of("""
    but | however | unless | although | wait | hmm+ | let me | let's | maybe | perhaps | could | might | may
    need to | alternatively | 但是? | 不过 | 等等 | 也许 | 可能 | 除非
""")
SUPPOSING = any_of("""
    if | unless | whether | suppose | supposing | otherwise | had (?:it|the|they) | were (?:it|the) | in case
    (?:one|you|some|someone|people|many|others) (?:might|may|could|would)(?! (?:see|find|face|be)\\b)
    tempt(?:ed|ing) | mistake is
    considered | at first | initially | earlier i | my answer was
    (?:first|initial|previous|earlier|original) (?:answer|guess|thought|instinct|choice|impression)
    (?:second.best|next best|other|alternative|another) (?:answer|guess|choice|option) | for example
    for instance | example(?! of) | such as | format | like(?=:)
    如果 | 假如 | 若 | 是否 | 起初 | 一开始 | 例如
""")
FORCED = any_of("""
    (?:must|(?:had|have|forced|were|required) to) (?:[a-z]+ ){0,3}(?:pick|choose|select|answer|say|give)
    if (?:forced|pressed) | guess | most likely | probably | 一定要 | 必须 | 非要 | 猜
""")
_TELL = any_of("""
    determined? | answer(?:ed)? | tell | say | identif(?:y|ied) | see | view | watch | access | process
    analy[sz]e | help | assist | choose | select(?:ed)? | pick | decide | provide | give | conclude | know
    compare | open | load | find | comply | count | judge
""")
_CANNOT = any_of("""
    cannot | can't | can not | could not | couldn't
    (?:unable|not able|impossible|not possible|isn't possible|no way)(?: for me)? to | won't | will not
""")
_DECLINES = any_of("""
    (?:not|n't|n't have|not have|n't provide|not provide|not contain) (?:enough|sufficient) | insufficient
    unanswerable
    i (?:[a-z]+ly )?(?:don't|do not) (?:know|have access|have the ability|see (?:a|any|the) video)
    no idea | i'm sorry | i am sorry | i apologi[sz]e
    none of (?:the (?:[a-z]+ )?(?<!other )(?:options|choices|answers|above)|these|them)
    no (?:correct|valid|matching) (?:answer|option|choice) | no option
    no (?:videos?|images?|frames?) (?:was|were|is|are|provided|attached) | please (?:provide|upload|share)
    as an ai | (?:does not|doesn't|do not|don't) (?:provide|contain) (?:any )?information
    i (?:decline|refuse|abstain) | not (?:among|one of|in) the (?:[a-z]+ )?(?:options|choices)
    i(?:'m| am) (?:not sure|unsure)(?![,a-z])
    无法(?:准确)?(?:确定|判断|回答|看到|查看|识别|观看|得知|选择|给出|数清|辨认|分辨|比较|打开|播放)
    看不[出到] | 我需要 | i (?:would )?need (?:more|to see|at least)
    不能(?:确定|判断|回答) | 信息不足
    不知道 | 抱歉 | 没有正确 | 以上都不
""")
REFUSAL = (
    rf"{_CANNOT} (?:be\ |[a-z]+ly\ ){{0,3}} {_TELL} (?!for\ (?:sure|certain)|with\ certainty) | {_DECLINES}"
)
NO_OPTION = any_of("""
    n/a | na | none | null | nil | neither | unknown | unclear | uncertain | undetermined | indeterminate
    unavailable
    not (?:available|applicable|sure|listed|given|provided|present|determinable|visible|shown|among)
    no answer | 无 | 未知 | 不确定
""")
