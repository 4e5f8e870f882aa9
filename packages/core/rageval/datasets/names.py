"""What a column's name says that it holds.

A name is read as a noun and its qualifiers, so `gold_answer`, `llmResponse`, `outputs.answer` and
模型回答 need no entry of their own.
"""

import re
import unicodedata
from collections.abc import Hashable
from functools import lru_cache
from typing import NamedTuple

NAMES: dict[str, tuple[str, ...]] = {
    "question": ("question", "user_input", "input"),
    "contexts": ("contexts", "retrieved_contexts", "retrieval_context"),
    "answer": ("answer", "response", "actual_output"),
    "ground_truth": ("ground_truth", "reference", "expected_output", "ground_truths"),
    "id": ("id",),
    "context_ids": ("context_ids", "retrieved_context_ids", "retrieved_ids"),
    "reference_context_ids": ("reference_context_ids", "relevant_ids", "expected_ids"),
    "reference_contexts": ("reference_contexts",),
    "alternatives": ("ground_truth_alternatives",),
    "tool_calls": ("tool_calls", "tools_called"),
    "expected_tool_calls": ("expected_tool_calls", "reference_tool_calls", "expected_tools"),
    "history": ("history", "chat_history"),
    "rewritten_question": ("rewritten_question",),
    "contexts_joined": ("contexts_joined",),
    "trace_id": ("trace_id",),
    "span_id": ("span_id",),
}
"""These need no second look at their cells."""

_VOCABULARY = {
    "question": "question questions 问题 提问 问句 题目 问",
    "query": "query queries utterance inquiry 查询 咨询",
    "input": "input inputs request prompt q instruction vars 输入 提示词",
    "answer": "answer answers ans 答案",
    "response": "response responses reply replies 回答 回复 答复 响应 答",
    "output": "output outputs result results completion completions a 输出 结果",
    "context": "context contexts ctx ctxs 上下文",
    "passage": """passage passages chunk chunks document documents doc docs source sources snippet
        snippets node nodes evidence resources citations excerpt excerpts knowledge paragraph
        paragraphs hits
        片段 文档 段落 分段 资料 知识库 知识 切片 依据 来源 引用 原文 文本块 材料 证据""",
    "gold": "gt gold golden expected expectations reference ref target targets ideal truth 参考",
    "right": """correct true right standard human expert official oracle annotated verified
        canonical desired positive 标准 正确 期望 预期 真实 人工 理想 标注 专家 黄金""",
    "any": """acceptable accepted alternative alternatives alternate aliases valid possible
        可接受 备选""",
    "made": "generated generation prediction predictions predicted pred actual 生成 预测 实际",
    "system": """model llm rag bot chatbot ai system assistant agent candidate app pipeline gpt
        chatgpt claude gemini llama mistral qwen deepseek glm
        大模型 模型 系统 机器人 助手 智能体 智能""",
    "found": "retrieved retrieval retriever recalled search reranked 检索 召回 搜索 命中",
    "plain": """user text texts content contents value str string list final top k the our test
        attributes data item record kwargs message messages used required optional facts
        用户 客户 内容 文本 列表 最终 测试 到 的 必填 选填""",
    "aside": "metadata meta extra",
    "other": """judge eval evaluator evaluation grader grading feedback score previous prior last
        raw rewritten rewrite standalone condensed follow followup sub suggested related num
        n has is tool wrong incorrect negative hallucinated hard distractor
        评 分析 改写 错误 是否 上一""",
}
_KIND = {word: kind for kind, words in _VOCABULARY.items() for word in words.split()}
_CHINESE = sorted((word for word in _KIND if not word.isascii()), key=len, reverse=True)
_WORD = re.compile("|".join([*_CHINESE, r"[a-z]+|\d+|[^\W_]"]))
_ASKED, _SAID, _SHOWN = (
    ("question", "query", "input"),
    ("answer", "response", "output"),
    ("context", "passage"),
)
_NOUNS = (*_ASKED, *_SAID, *_SHOWN)
_LONGEST = 80
_PROMPTFOO_COLUMN = re.compile(r"\[[\w:./-]{1,80}\] .{0,2000}\{\{", re.DOTALL)  # [provider] prompt
ASIDE = 8
"""What is found among metadata ranks this much lower."""
UNSURE = 20
"""From this rank on, a column only looks like its field: it is named to the user, and not read."""


class Name(NamedTuple):
    """Of the columns that name one `field`, those of the lowest `rank` are read."""

    field: str
    rank: float = 0
    noun: str = ""
    by_system: bool = False
    """It says that a system wrote it, which a bare `answer` does not."""
    vague: bool = False
    """It is as often something else, such as a verdict or a file's name. Its cells must tell."""


@lru_cache(maxsize=1024)
def tidy(header: Hashable) -> str:
    """A header without differences of case, width or spacing."""
    text = unicodedata.normalize("NFKC", str(header)).strip().casefold()
    return text[:1] + re.sub(r"[\s_-]+", "", text[1:])


OURS = {tidy(name): field for field, names in NAMES.items() for name in (field, *names)}
_EXACT = {tidy(name): field for field, names in NAMES.items() for name in names}


def words_of(header: Hashable) -> list[str]:
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", str(header)))
    return _WORD.findall(re.sub(r"ground[\W_]?truths?", " gt ", text.casefold()))


def meaning(header: Hashable) -> Name | None:
    if _PROMPTFOO_COLUMN.match(str(header)):
        return Name("answer", 1, by_system=True)
    return _meaning(header) if len(str(header)) <= _LONGEST else None


def names_field(header: Hashable) -> str | None:
    return name.field if (name := meaning(header)) and name.rank < UNSURE else None


def may_hold_fields(header: Hashable) -> bool:
    """Whether a record under this name, such as `inputs`, is worth looking into."""
    return _is_container(header) if len(str(header)) <= _LONGEST else False


@lru_cache(maxsize=4096)
def _is_container(header: Hashable) -> bool:
    kinds = {_KIND.get(word) for word in words_of(header)}
    return bool(kinds) and kinds.isdisjoint((None, "other"))


@lru_cache(maxsize=4096)
def _meaning(header: Hashable) -> Name | None:
    name = _read(words_of(header))
    if field := _EXACT.get(tidy(header)):
        return name._replace(rank=0) if name and name.field == field else Name(field)
    return name


def _read(words: list[str]) -> Name | None:
    kinds = [_KIND.get(word, "number" if word.isdigit() else "unknown") for word in words]
    at = max((at for at, kind in enumerate(kinds) if kind in _NOUNS), default=len(kinds))
    if words[at:] == ["a"] and at:  # as in `answer_a`
        return Name("answer", UNSURE) if set(kinds[:at]) & set(_SAID) else None
    noun, before, after = "".join(kinds[at : at + 1]), set(kinds[:at]), set(kinds[at + 1 :])
    if "other" in kinds or ("unknown" in after and not {"system", "number"} <= after):
        return None  # `answer_score` is a score, and `question_type` a type
    every = before | after
    if noun == "output" and not before.isdisjoint(_SHOWN):  # `contexts.results`
        name: Name | None = Name("contexts", 5, vague=True)
    elif not noun or ("found" in every and noun == "output"):
        name = _without_noun(words, every)
    elif noun in _ASKED:
        name = _asked(words[at], noun, before, after)
    elif noun in _SHOWN:
        name = _shown(words, noun, every)
    else:
        name = _said(noun, before, after)
    return name and name._replace(rank=name.rank + ASIDE * ("aside" in every))


def _without_noun(words: list[str], kinds: set[str]) -> Name | None:
    if words == ["references"]:
        return Name("ground_truth", UNSURE)
    if words[:1] == ["参考"] and words[1:] and "unknown" not in kinds:  # 参考内容
        return Name("contexts", 6, vague=True)
    if words == ["reference", "text"]:  # Phoenix's name for what was retrieved
        return Name("contexts", UNSURE)
    if {"system", "number"} <= kinds and _KIND.get(words[0]) == "system":  # `gpt-4o`
        return Name("answer", UNSURE, vague=True)
    if "unknown" in kinds:
        rank = 6 if words[0] in ("retrieved", "召回") else UNSURE
        return Name("contexts", rank, vague=True) if "found" in kinds else None
    if "found" in kinds:
        return Name("contexts", 1, vague=True)
    if "gold" in kinds:
        rank = 2 if "gt" in words else UNSURE if "aside" in kinds else 3
        return Name("ground_truth", rank, vague="gt" not in words)
    if "made" in kinds:
        return Name("answer", 1, by_system=True, vague=True)
    if words[-1:] == ["alternatives"]:
        return Name("alternatives", UNSURE)
    return Name("question", 5, vague=True) if words[:1] == ["user"] and words[1:] else None


def _asked(word: str, noun: str, before: set[str], after: set[str]) -> Name | None:
    if after & {"gold", "right"}:  # `inputs.ground_truth`
        return _without_noun(["gt"], {"gold"}) if noun == "input" and "gold" in after else None
    if "found" in after and noun == "input":
        return Name("contexts", 2, vague=True)
    if "made" in after and noun == "input":
        return Name("answer", 1, by_system=True, vague=True)
    if (before | after) & {"gold", "system", "found"} or after & {"number", "unknown"}:
        return Name("question", UNSURE) if noun != "input" else None
    if "unknown" in before:
        return Name("question", 10) if noun != "input" else None
    rank = 1 + _ASKED.index(noun) + (word == "prompt") + 0.5 * bool(before & set(_SAID))
    return Name("question", rank, noun)


def _shown(words: list[str], noun: str, kinds: set[str]) -> Name:
    # 参考资料 is what the model consulted, while "reference contexts" are what it should have.
    consulted = "参考" in words and noun == "passage"
    if kinds & {"gold", "right"} and not consulted:
        return Name("reference_contexts", 1, vague=True)
    if "found" in kinds:
        return Name("contexts", 1, noun, by_system=True, vague=noun != "context")
    if "unknown" in kinds:
        return Name("contexts", UNSURE)
    rank = 3 + 2 * _SHOWN.index(noun) - bool(kinds & set(_SAID))
    return Name("contexts", rank, noun, vague=noun != "context")


def _said(noun: str, before: set[str], after: set[str]) -> Name:
    kinds = before | after
    if "any" in kinds:
        return Name("alternatives", 1, vague=True)
    if "gold" in kinds or "right" in before:
        return Name("ground_truth", 1 + (noun == "output"), noun)
    if "right" in after:  # `answer_human` is an answer, but `answer_correct` a verdict
        return Name("ground_truth", 3, noun, vague=True)
    if "found" in after:
        return Name("contexts", 1, by_system=True, vague=True)
    if kinds & {"made", "system"} or (not kinds & {"unknown", "number"} and before & set(_SAID)):
        is_vague = "system" in after or noun == "output"
        return Name("answer", 1 + (noun == "output"), noun, by_system=True, vague=is_vague)
    if kinds & {"unknown", "number", "found"}:
        return Name("answer", UNSURE, noun)
    return Name("answer", 1 + 2 * (noun == "output"), noun, vague=noun == "output")
