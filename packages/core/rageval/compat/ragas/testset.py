"""The test-set generator."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from rageval import testset
from rageval.compat.ragas._modules import refuse
from rageval.compat.ragas.dataset_schema import EvaluationDataset, Rows, SingleTurnSample
from rageval.compat.ragas.embeddings import embedder_of
from rageval.compat.ragas.llms import judge_of
from rageval.compat.ragas.run_config import RunConfig
from rageval.testset.evolutions import multi_context, simple

__all__ = [
    "MultiHopAbstractQuerySynthesizer",
    "MultiHopSpecificQuerySynthesizer",
    "SingleHopSpecificQuerySynthesizer",
    "Testset",
    "TestsetGenerator",
    "TestsetSample",
    "default_query_distribution",
]

_log = logging.getLogger("rageval")
_COLUMNS = ("user_input", "reference_contexts", "reference")
_UNFILLED = ("persona_name", "query_style", "query_length")


@dataclass
class SingleHopSpecificQuerySynthesizer:
    llm: Any = None
    name: str = "single_hop_specific_query_synthesizer"
    property_name: str = "entities"
    _kind: ClassVar[str] = simple

    async def adapt_prompts(self, *args: Any, **options: Any) -> dict[str, Any]:
        """None need it: a question is written in the language of its passage."""
        return {}

    def set_prompts(self, **prompts: Any) -> None:
        if prompts:
            refuse("prompts for a synthesizer", "Questions follow the language of the documents")


@dataclass
class MultiHopSpecificQuerySynthesizer(SingleHopSpecificQuerySynthesizer):
    name: str = "multi_hop_specific_query_synthesizer"
    _kind = multi_context


@dataclass
class MultiHopAbstractQuerySynthesizer(MultiHopSpecificQuerySynthesizer):
    """Its questions are of the same kind as the specific one's."""

    name: str = "multi_hop_abstract_query_synthesizer"


Distribution = Sequence[tuple[SingleHopSpecificQuerySynthesizer, float]]


def default_query_distribution(llm: Any = None, *args: Any, **options: Any) -> Distribution:
    return [
        (SingleHopSpecificQuerySynthesizer(llm), 1 / 3),
        (MultiHopAbstractQuerySynthesizer(llm), 1 / 3),
        (MultiHopSpecificQuerySynthesizer(llm), 1 / 3),
    ]


@dataclass
class TestsetSample:
    __test__ = False

    eval_sample: SingleTurnSample
    synthesizer_name: str

    def to_dict(self) -> dict[str, Any]:
        columns = dict.fromkeys((*_COLUMNS, *_UNFILLED))
        return columns | self.eval_sample.to_dict() | {"synthesizer_name": self.synthesizer_name}


class Testset(Rows):
    __test__ = False

    def to_evaluation_dataset(self) -> EvaluationDataset:
        return EvaluationDataset([each.eval_sample for each in self.samples])

    @staticmethod
    def _sample(row: dict[str, Any]) -> TestsetSample:
        return TestsetSample(SingleTurnSample(**row), row["synthesizer_name"])


@dataclass
class TestsetGenerator:
    __test__ = False

    llm: Any
    embedding_model: Any = None
    knowledge_graph: Any = None
    persona_list: Any = None
    llm_context: str | None = None

    def __post_init__(self) -> None:
        for name in ("knowledge_graph", "persona_list", "llm_context"):
            if getattr(self, name):
                refuse(f"{name}=", "Leave it out: questions are written from the documents alone")

    @classmethod
    def from_langchain(cls, llm: Any, embedding_model: Any = None, **options: Any) -> Self:
        return cls(llm, embedding_model, **options)

    from_llama_index = from_langchain

    def generate(self, *args: Any, **options: Any) -> Any:
        refuse("knowledge graph to generate from", "Use generate_with_langchain_docs")

    def generate_with_langchain_docs(
        self,
        documents: Any,
        testset_size: int,
        transforms: Any = None,
        transforms_llm: Any = None,
        transforms_embedding_model: Any = None,
        query_distribution: Distribution | None = None,
        run_config: RunConfig | None = None,
        callbacks: Any = None,
        token_usage_parser: Any = None,
        with_debugging_logs: bool = False,
        raise_exceptions: bool = True,
        *,
        _chunk_size: int | None = 1000,
    ) -> Testset:
        if transforms:
            refuse("transforms", "Split the documents yourself, and use generate_with_chunks")
        documents = list(documents)
        embeddings = embedder_of(transforms_embedding_model or self.embedding_model)
        writer = testset.TestsetGenerator(judge_of(self.llm, run_config), embeddings=embeddings)
        shares, names = defaultdict[str, float](float), dict[str, str]()
        for synthesizer, share in query_distribution or default_query_distribution():
            shares[synthesizer._kind] += share
            names[synthesizer._kind] = synthesizer.name

        def written(wanted: dict[str, float]) -> dict[str, dict[str, Any]]:
            workers = max((run_config or RunConfig()).max_workers, 1)
            options: dict[str, Any] = {"chunk_size": _chunk_size, "max_workers": workers}
            return {r["id"]: r for r in writer.generate(documents, testset_size, wanted, **options)}

        total = sum(shares.values())
        rows = written({kind: share / total for kind, share in shares.items() if share})
        if len(rows) < testset_size and query_distribution is None:
            _log.warning("Single-hop questions make up the number.")
            rows |= written({simple: 1})
        return Testset.from_list(
            {
                "user_input": row["question"],
                "reference_contexts": row["reference_contexts"],
                "reference": row["ground_truth"],
                "synthesizer_name": names[row["kind"]],
            }
            for row in list(rows.values())[:testset_size]
        )

    generate_with_llamaindex_docs = generate_with_langchain_docs

    def generate_with_chunks(self, chunks: Any, *args: Any, **options: Any) -> Testset:
        return self.generate_with_langchain_docs(chunks, *args, **options, _chunk_size=None)
