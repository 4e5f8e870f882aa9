"""Stock refusals, courtesies and attributions, by rule.

They cannot all be listed. These serve for the plainest replies, and where no model is at hand.
"""

import re
from typing import NamedTuple

from rageval.text.markers import FILE

_SOURCE = (
    r"(?:(?:the|these|this|those|your|my|our|any|all|given|provided|above|available|retrieved"
    r"|three|current|of) ){0,5}"
    r"(?:passages?|contexts?|documents?|documentation|texts?|sources?|information|excerpts?"
    r"|knowledge base|search results|data)"
    r"(?: \d+(?:(?:,|,? and|,? &) (?:passage )?\d+){0,5})?"
    r"(?: (?:you |that (?:was|were) )?(?:provided|given|above|available))?"
)
_SOURCE_ZH = (
    r"(?:所?提供的|给定的|给出的|以上|上述|现有的?|已知的?|检索到的|相关|参考){0,3}"
    r"(?:资料|文档|上下文|信息|材料|文本|内容|段落|文中|知识库(?:内容)?)"
)

REFUSAL = re.compile(
    rf"""\b(?:I|we)(?:'m|\ am|\ are|'re)?\ (?:really\ |currently\ |simply\ )?
        (?:(?:do\ not|don'?t)\ (?:know|have\b.{{0,60}}?\b(?:information|answer|details?|access|data
             |context|knowledge|idea|opinions?|ability))
          |(?:can\ ?not|can'?t|could\ not|couldn'?t|(?:was\ )?(?:unable|not\ able)\ to|did\ not
             |didn'?t)\ (?:\w+ly\ )?(?:answer|say|tell|determine
             |(?:help|assist)(?:\ you)?(?:\ with\ (?:that|this))?\W*$
             |(?:find|provide|confirm|give|locate|see|help|assist)\b
              (?:\W*$|\ (?:it|that|this|anything)\b
                |.{{0,50}}?\b(?:information|answer|details?|mention)))
          |not\ (?:sure|certain|aware)|have\ no\ (?:idea|information|way))
      | ^(?:unable\ to\ (?:answer|determine|provide|find)|no\ idea|not\ sure\W*$|unknown\W*$
           |n/a\W*$|no\ answer|empty\ response\W*$|not\ (?:specified|stated|mentioned)\W*$
           |(?:don'?t|do\ not)\ know|as\ an\ AI\b)
      | \b(?:passages?|contexts?|documents?|texts?|sources?|information)(?:\ \d)?
          (?:\ (?:provided|given))?\ (?:do(?:es)?\ not|do(?:es)?n'?t)\ (?:\w+ly\ )?
          (?:say|mention|specify|state|indicate|discuss|address|answer|explain
            |(?:provide|contain|include|give|offer|have)\b.{{0,50}}?
             \b(?:information|details?|answer|instructions|mention|data|specific))
      | \b(?:no|not\ enough|insufficient)\ (?:\w+\ )?(?:information|mention)\b
          (?:\W*$|\ (?:about|on|of|regarding|in|to|is|was|provided|available|given)\b)
      | \bnot\ (?:\w+ly\ )?(?:mentioned|specified|stated|provided|given|found|available)
          \ in\ {_SOURCE.replace(" ", "[ ]")}
      | \b(?:cannot\ be|not\ possible\ to|impossible\ to)\ (?:answer|determine)(?:e?d)?\b
      | 我(?:们)?(?:也|还|并|暂时|目前|确实)?(?:不知道|不清楚|不确定|不了解
          |无法(?:回答|确定|得知|判断|找到|.{{0,20}}(?:信息|答案|资料))
          |不能(?:回答|确定|提供.{{0,20}}(?:信息|答案))|没有?找到|没有(?:相关|足够|关于))
      | ^(?:不知道|不清楚|不确定|无可奉告|暂无(?:相关)?(?:信息|资料|答案))\W*$
      | 无法(?:回答|作答|给出.{{0,6}}答案|根据|从{_SOURCE_ZH})|^(?:因此|所以)?无法(?:确定|得知|判断)
      | {_SOURCE_ZH}[中里]?(?:并|也)?(?:没有|未|不包含)(?:明确|直接)?
          (?:提及|提到|提供|说明|包含|涉及|给出|相关|关于|找到)
      | (?:没有|未)(?:找到|检索到|查到).{{0,20}}(?:信息|资料|内容|答案)
    """,
    re.IGNORECASE | re.VERBOSE,
)

COURTESY = re.compile(
    r"""^(?:(?:sure|certainly|of\ course|okay|ok|hello|hi|great\ question|good\ question|good\ luck
            |enjoy|thanks|thank\ you(?:\ for\ .{0,40})?|you're\ welcome|unfortunately
            |(?:I'm\ |I\ am\ )?(?:so\ |very\ )?sorry(?:\ for\ .{0,40})?
            |(?:I\ apologi[sz]e|my\ apologies)(?:\ for\ .{0,40})?|I'm\ afraid)\W*$
         | (?:I\ )?hope\ (?:this|that|it)\b
         | (?:please\ )?(?:let\ me\ know|feel\ free\ to\ (?:ask|reach|contact))\b\D*$
         | (?:sure\W+)?I(?:'d|\ would|'m|\ am|'ll|\ can)(?:\ be)?\ (?:happy|glad|help)\b
         | if\ you\ (?:have|need)\ (?:any\ )?(?:other|more|further|additional)\b
         | (?:please|(?:if|could|can)\ you(?:\ could|\ can)?)\ (?:provide|give\ me|share)\ more\b
         | (?:好的|当然|当然可以|您好|你好|谢谢|[很非常]{0,2}抱歉|对不起|不好意思|很遗憾)\W*$
         | 希望.{0,20}(?:帮助|帮到|有用)
         | 如(?:果)?(?:您|你)?还?有(?:任何|其他|更多).{0,4}(?:问题|疑问)
         | (?:请|欢迎)随时 | 请提供更多
        )""",
    re.IGNORECASE | re.VERBOSE,
)

OPENING = re.compile(
    r"(?:passage \d: |(?:according to|based (?:solely |only )?(?:on|upon)|as (?:\w+ed|per"
    r"|shown) (?:in |by )?"
    rf"|from|in) ?{_SOURCE}(?: in {_SOURCE})?[,:] ?"
    rf"|{_SOURCE} (?:also |briefly )?(?:states?|says?|mentions?|suggests?|indicates?|notes?"
    r"|explains?|describes?|discusse?s?)(?: that|:)? "
    rf"|(?:according to|per) (?:the )?{FILE}[\0 ]*, |(?:根据|依据)《[^》]{{1,40}}》"
    r"(?:的?规定)?[，,] ?"
    r"|(?:additionally|also|furthermore|moreover|however|therefore|thus|finally|overall|lastly"
    r"|in (?:addition|summary|conclusion|short)|for (?:example|instance)|yes|no|sure|note"
    r"|answer|unfortunately|(?:I'm |I am )?sorry)[,:] "
    r"|it(?: is|'s) (?:also )?(?:important|worth) (?:to note|noting|to mention) that "
    r"|it (?:looks like|seems(?: that| like)?|appears that) |I (?:believe|think)(?: that)? "
    r"|(?:and|but|so|just|simply) |(?:please )?(?:note|keep in mind|be aware) that "
    r"|the answer is:? "
    rf"|(?:根据|依据|据){_SOURCE_ZH}(?:显示|可知)?[，,：:]? ?"
    r"|(?:此外|另外|首先|其次|最后|总之|因此|所以|然而|但是|不过|同时|例如|再者|综上所述|总的来说"
    r"|是的|不是"
    r"|(?:需要|值得)(?:注意|指出|说明|一提)的是)[，,：:] ?"
    r"|不过|但是|答案是[：:]?)+",
    re.IGNORECASE,
)

ATTRIBUTION = re.compile(
    rf" ?[(\[](?:(?:see|from|source:|as \w+ in|according to) )?{_SOURCE}[)\]]"
    rf"|(?:^|,? )(?:as \w+ed in|according to) {_SOURCE}(?=[.,;]|$)",
    re.IGNORECASE,
)


_NEGATIVE = re.compile(
    r"n't|\b(?:no\w{0,5}|cannot|never|neither|un\w{4,}|in(?:suff|comp)\w+|with(?:out|held)|only"
    r"|lack\w*|miss\w+|silent|outside|beyond|sorry|apolog\w+|afraid|empty|fail\w*)\b"
    r"|[?？不没未无缺仅只]|抱歉|遗憾|超出",
    re.IGNORECASE,
)
_EMPTY_LEAD_IN = re.compile(
    r"here(?:'s| is| are)(?: (?!not|can)\w+){1,5}\W*|.{0,8}如下\W*", re.IGNORECASE
)


class Chances(NamedTuple):
    claim: float
    courtesy: float
    refusal: float


def by_rule(words: str) -> Chances:
    bare = OPENING.sub("", words, count=1) if OPENING.match(words) else words
    if REFUSAL.search(bare):
        return Chances(0, 0, 1)
    is_courtesy = COURTESY.match(bare) and not re.search("[,，]", bare)
    return Chances(0, 1, 0) if is_courtesy or _EMPTY_LEAD_IN.fullmatch(bare) else Chances(1, 0, 0)


def may_decline(words: str) -> bool:
    """Whether a sentence denies, regrets or asks anything, as a refusal among facts must."""
    return bool(_NEGATIVE.search(words))


def only_leads_in(words: str) -> bool:
    return bool(OPENING.fullmatch(words + ", ") or ATTRIBUTION.fullmatch(words))
