"""`TestsetGenerator`."""

import logging
from collections.abc import Mapping
from typing import Any, Self

from rageval._util.progress import progress_bar
from rageval._util.threads import in_thread
from rageval.batch.evaluate import blocking
from rageval.calls.usage import Budget
from rageval.engine.engine import Options
from rageval.errors import InputError, RunStoppedError
from rageval.judges.base import Embedder, EmbedderLike, Inquiry, JudgeLike
from rageval.judges.local.runtimes import is_installed
from rageval.judges.resolve import askers, choose_embedder, choose_judge
from rageval.testset.chunks import chunked
from rageval.testset.critic import Critic
from rageval.testset.documents import read_documents
from rageval.testset.evolutions import apportion, multi_context
from rageval.testset.graph import Graph
from rageval.testset.result import Testset, row_of
from rageval.testset.rounds import Rounds

__all__ = ["TestsetGenerator"]

_log = logging.getLogger("rageval")


class TestsetGenerator:
    """Writes a test set from documents. Each model is any that `evaluate` takes.

    `generator_llm` writes, and checks too unless there is a `critic_llm`. `embeddings` help to link
    chunks: by default the local model, if it is installed.
    """

    __test__ = False  # pytest would collect it by its name

    def __init__(
        self,
        generator_llm: JudgeLike = None,
        critic_llm: JudgeLike = None,
        embeddings: EmbedderLike = None,
    ) -> None:
        self._generator = choose_judge(generator_llm)
        if not askers(self._generator):
            raise InputError(
                "Writing questions needs an LLM; the local judge can only check them. Name one "
                "with generator_llm= (--llm), on any OpenAI-compatible endpoint."
            )
        self._judge = self._generator if critic_llm is None else choose_judge(critic_llm)
        self._embeddings = embeddings

    @classmethod
    def with_openai(
        cls,
        generator_llm: JudgeLike = "gpt-4o-mini",
        critic_llm: JudgeLike = None,
        embeddings: EmbedderLike = "text-embedding-3-small",
    ) -> Self:
        """With OpenAI's models as the default `generator_llm`, `critic_llm` and `embeddings`."""
        return cls(generator_llm, critic_llm, embeddings)

    async def agenerate(
        self,
        documents: Any,
        test_size: int = 10,
        distributions: Mapping[str, float] | None = None,
        *,
        seed: int = 0,
        chunk_size: int | None = 1000,
        encoding: str | None = None,
        max_workers: int = 16,
        cache: bool = True,
        max_tokens: int | None = None,
        max_cost: float | None = None,
        show_progress: bool | None = None,
    ) -> Testset:
        """Write `test_size` questions, or fewer with the reasons.

        Args:
            documents: A folder or file, or a list of texts, Paths, dicts with a "text", or
                LangChain or LlamaIndex documents.
            test_size: The number of rows.
            distributions: The share of each kind in `rageval.testset.evolutions`. By default
                0.5 simple, 0.3 reasoning and 0.2 multi_context.
            seed: Decides which chunks and sentences are asked about.
            chunk_size: In characters, halved for Chinese. None takes documents as ready chunks.

        `encoding`, `max_workers`, `cache`, `max_tokens`, `max_cost`, `show_progress` and the errors
        are those of `evaluate`.
        """
        wanted = apportion(test_size, distributions)
        options = Options(max_workers, cache=cache, budget=Budget(max_tokens, max_cost))
        chunks = await in_thread(chunked, read_documents(documents, encoding), chunk_size)
        embedder = self._embedder() if multi_context in wanted and len(chunks) > 1 else None
        writers = askers(self._generator)
        critics = askers(self._judge) or writers
        gateway = options.gateway()
        ledger, used = gateway.ledger, (self._generator, self._judge, embedder)
        ledger.check_prices(model for each in used if each for model in each.models())
        await in_thread(self._judge.prepare, "support")
        graph = Graph(chunks)
        critic = Critic(critics[-1], self._judge, graph)
        rounds, stop = Rounds(wanted, writers[-1], critic, gateway, seed), None
        try:
            if embedder:
                await in_thread(embedder.prepare)
                with progress_bar("Linking", "chunk", len(chunks), show_progress) as bar:
                    await graph.embed(embedder, Inquiry(None, gateway), bar.update)
            with progress_bar("Writing", "question", test_size, show_progress) as bar:

                def advance(count: int) -> None:
                    cost, tokens = ledger.usage.cost, ledger.usage.tokens
                    spent = f"{tokens:,} tokens" + ("" if cost is None else f", ${cost:.4f}")
                    bar.set_postfix_str(f"{len(rounds.rejected)} rejected, {spent}", refresh=False)
                    bar.update(count)

                await rounds.run(advance)
        except RunStoppedError as error:
            stop = gateway.stop(error)
        rows = [row_of(draft) for draft in rounds.kept]
        testset = Testset(rows, rounds.reasons(), rounds.rejected, ledger.usage)
        if stop:
            stop.result = testset
            raise stop
        for reason in testset.reasons:
            _log.warning("%s", reason)
        return testset

    generate = blocking(agenerate)
    generate_with_langchain_docs = generate
    generate_with_llamaindex_docs = generate

    def _embedder(self) -> Embedder | None:
        if self._embeddings is None and not is_installed():
            _log.warning("With no embeddings= (--embeddings), only shared names link chunks.")
            return None
        return choose_embedder(self._embeddings, self._generator)
