"""Ragas's other import paths, and what to use for the parts of it that are not here."""

import re
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any, NoReturn

_PRIVATE_METRICS = """answer_correctness answer_relevance answer_similarity aspect_critic
context_entities_recall context_precision context_recall domain_specific_rubrics
factual_correctness faithfulness instance_specific_rubrics noise_sensitivity nv_metrics
simple_criteria string""".split()
_SAME_AS = {
    "llms": ["llms.base"],
    "embeddings": ["embeddings.base", "embeddings.openai_provider"],
    "metrics": [*(f"metrics._{name}" for name in _PRIVATE_METRICS), "metrics.result"],
    "metrics.collections": [
        f"metrics.collections.{name}" for name in ("base", *_PRIVATE_METRICS, "answer_relevancy")
    ],
    "metrics.prompted": ["metrics.discrete", "metrics.numeric"],
    "testset": [
        *("testset.synthesizers", "testset.synthesizers.generate"),
        *("testset.synthesizers.testset_schema", "testset.synthesizers.single_hop"),
        *("testset.synthesizers.single_hop.specific", "testset.synthesizers.multi_hop"),
        *("testset.synthesizers.multi_hop.specific", "testset.synthesizers.multi_hop.abstract"),
    ],
}
_GRAPH = "TestsetGenerator links the documents itself: call generate_with_langchain_docs"
_ABSENT_MODULES = {
    "cache": "Replies are cached by default, under RAGEVAL_CACHE_DIR",
    "exceptions": "Catch rageval.RagEvalError",
    "utils": "Its helpers are Ragas's own: use numpy's nanmean for safe_nanmean",
    "callbacks": "The evidence for each score is in result.rageval.rows",
    "executor": "Await aevaluate, or a metric's ascore",
    "messages": "rageval.evaluate takes rows with a list of `messages`",
    "prompt": "Use metric.set_prompts(name=text), AspectCritic or rageval.metrics.Rubric",
    "integrations": "Use rageval_langchain or rageval_llamaindex",
    "integrations.langchain": "Use rageval_langchain.RagEvalCallbackHandler or evaluate_chain",
    "integrations.llama_index": "Use rageval_llamaindex.evaluate_engine",
    "integrations.langgraph": "Use rageval_langchain.evaluate_chain",
    "integrations.langsmith": "Use `rageval score langsmith:PROJECT`",
    "testset.generator": "This is Ragas 0.1's. Use rageval.testset.generator",
    "testset.evolutions": "This is Ragas 0.1's. Use rageval.testset.evolutions",
    "testset.graph": _GRAPH,
    "testset.persona": _GRAPH,
    "testset.transforms": _GRAPH,
    "testset.transforms.extractors": _GRAPH,
    "testset.transforms.splitters": _GRAPH,
}
_ABSENT_NAMES = {
    "MultiTurn.*": _ABSENT_MODULES["messages"],
    "ToolCall.*": "Use rageval.metrics.ToolCallAccuracy",
    "AgentGoal.*|TopicAdherence.*|.*SQL.*|Summar.*|summarization_score|Ranking.*": (
        "Describe it to AspectCritic or rageval.metrics.Rubric"
    ),
    "FaithfulnesswithHHEM": "Faithfulness() with no llm runs on a local model",
    "(Bleu|Rouge|Chrf|CHRF|DataCompy)Score|(discrete|numeric|ranking)_metric": (
        "Subclass rageval.metrics.Metric, and call its own library in _score"
    ),
    "QuotedSpansAlignment": "Use rageval.metrics.CitationAccuracy",
    "(?i:multi_?modal.*)": "rageval judges text alone: pass the images' captions to Faithfulness",
    "Dataset|DataTable|[Ee]xperiment|version_experiment|backends": (
        "Use rageval.evaluate(out=...), whose run files rageval.compare reads"
    ),
    "cacher|.*Cache.*": _ABSENT_MODULES["cache"],
    ".*(LLM|Wrapper|Embeddings?)|oci_genai_factory": (
        "Pass a LangChain or LlamaIndex model, or use llm_factory with an OpenAI-compatible client"
    ),
    "[A-Z].*": "docs/from-ragas.md lists what is here",
}


def refuse(what: str, instead: str) -> NoReturn:
    raise NotImplementedError(f"rageval's Ragas layer has no {what}. {instead}.")


def register(root: str) -> None:
    for module in [each for name, each in sys.modules.items() if f"{name}.".startswith(f"{root}.")]:
        vars(module)["__getattr__"] = _absent(None)
    metrics = vars(sys.modules[f"{root}.metrics"])  # Ragas 0.4 has each under a second name
    metrics |= {f"_{name}": metrics[name] for name in metrics["__all__"] if name[0].isupper()}
    for real, others in _SAME_AS.items():
        sys.modules.update({f"{root}.{each}": sys.modules[f"{root}.{real}"] for each in others})
    for name, instead in _ABSENT_MODULES.items():
        sys.modules[f"{root}.{name}"] = module = ModuleType(f"{root}.{name}")
        vars(module)["__getattr__"] = _absent(instead)


def _absent(for_all: str | None) -> Callable[[str], Any]:
    def explain(name: str) -> Any:
        known = (text for pattern, text in _ABSENT_NAMES.items() if re.fullmatch(pattern, name))
        if name.startswith("_") or not (instead := for_all or next(known, None)):
            raise AttributeError(name)
        # `from ... import` would replace an AttributeError's message with its own.
        raise ImportError(f"rageval's Ragas layer has no {name}. {instead}.")

    return explain
