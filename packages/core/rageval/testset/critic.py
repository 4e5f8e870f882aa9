"""The checks that a drafted question must pass, the cheapest first."""

import re
from dataclasses import dataclass, replace

from rageval.judges.base import Inquiry, Judge
from rageval.judges.llm.client import Asker
from rageval.judges.llm.forms import FLAG, TEXT, Form
from rageval.testset.evolutions import multi_context, reasoning, unanswerable
from rageval.testset.graph import Graph
from rageval.testset.prompts import wording
from rageval.testset.writer import Draft
from rageval.text.words import is_chinese, length

_POINTS_AT_SOURCE = re.compile(
    r"\b(?:th(?:e|is|ese)|both) (?:first |second |two )?(?:passages?|excerpts?)\b"
    r"(?! (?:of|to|from)\b)"
    r"|\b(?:given|provided|above) (?:text|context|passage|document|information)s?\b"
    r"|\b(?:according to|based on|in|from|does) th(?:e|is) (?:text|context|document|article)s?\b"
    r"(?! of\b)|\b(?:mentioned|described|stated) above\b"
    r"|(?<![中英日法德论课条])文中|上文|(?<!日)本文(?!件)|本段|这段(?:话|文字|内容|材料)|该段落|段落[中里]|上述"
    r"|根据(?:材料|文章|段落|文档|文本|原文)",
    re.IGNORECASE,
)
_FAULTS = {
    "clear": "the critic found it unclear",
    "standalone": "it makes no sense without its source",
    "answered": "the ground truth does not answer it",
    "several_steps": "it takes only one step",
    "one_need": "it is two questions joined, or a quiz",
}
_SEARCHED = 5


@dataclass(frozen=True)
class Critic:
    asker: Asker
    judge: Judge
    graph: Graph

    async def fault(self, inquiry: Inquiry, draft: Draft) -> str | None:
        """Why the draft will not do, or None."""
        inquiry = replace(inquiry, question=draft.question)
        check = self._unanswered if draft.brief.kind == unanswerable else self._supported
        return _by_rule(draft) or await self._review(inquiry, draft) or await check(inquiry, draft)

    async def _review(self, inquiry: Inquiry, draft: Draft) -> str | None:
        brief, flags, data = draft.brief, ["clear", "standalone"], {"question": draft.question}
        if brief.kind != unanswerable:
            flags.append("answered")
            data["answer"] = draft.ground_truth
        if brief.kind == reasoning:
            flags.append("several_steps")
        if brief.kind == multi_context:
            flags.append("one_need")
        form = Form({"reason": TEXT, **dict.fromkeys(flags, FLAG)})
        found = await self.asker.follow(inquiry, wording(brief.language)["critic"], data, form)
        return next((_FAULTS[flag] for flag in flags if not found[flag]), None)

    async def _supported(self, inquiry: Inquiry, draft: Draft) -> str | None:
        texts = draft.brief.texts
        claims = await self.judge.split(inquiry, draft.ground_truth)
        if not claims:
            return "the ground truth states nothing"

        async def backed_by(passages: list[str]) -> bool:
            return all(each.verdict for each in await self.judge.verify(inquiry, claims, passages))

        if not await backed_by(texts):
            return "its source does not support the ground truth"
        for text in texts if draft.brief.kind == multi_context else ():
            if await backed_by([text]):
                return "one chunk alone answers it"
        return None

    async def _unanswered(self, inquiry: Inquiry, draft: Draft) -> str | None:
        found = [self.graph.chunks[at].text for at in self.graph.search(draft.question, _SEARCHED)]
        passages = list(dict.fromkeys([*draft.brief.texts, *found]))
        uses = await self.judge.usefulness(inquiry, None, passages)
        return "the documents do answer it" if any(each.verdict for each in uses) else None


def _by_rule(draft: Draft) -> str | None:
    if length(draft.question) < 2 or not draft.ground_truth:
        return "the question or its answer is missing"
    if _POINTS_AT_SOURCE.search(draft.question):
        return 'it refers to "the passage"'
    chinese = draft.brief.language == "chinese"
    # An answer may be a figure or a foreign name, which is in no language.
    prose = [draft.question, *([draft.ground_truth] if length(draft.ground_truth) > 6 else [])]
    if any(is_chinese(text) != chinese for text in prose):
        return "it is not in the document's language"
    return None
