"""LlamaIndex's own response evaluators, under their names, on rageval's judges."""

import logging
from functools import partial
from typing import Any, ClassVar

from llama_index.core import Settings, evaluation
from llama_index.core.base.embeddings.base import SimilarityMode, similarity
from llama_index.core.evaluation import EvaluationResult
from llama_index.core.llms import MockLLM

from rageval import InputError, Sample, Score, metrics
from rageval._util.docs import passes_on_to
from rageval.engine.vectors import vectors_of
from rageval.judges.base import EmbedderLike, JudgeLike
from rageval.judges.resolve import askers, choose_judge
from rageval_llamaindex.evaluators import RagEvalEvaluator

_log = logging.getLogger("rageval")
_PLACEHOLDERS = (
    "\nIn this, a {name} for the query stands for the question, one for the response or the "
    "information for the answer, and the others for the contexts and the ground truth."
)
_CORRECTNESS = [
    "It does not address the question.",
    "It addresses the question, and its main point is wrong.",
    "Its main point is partly right, or it has a mistake beside it.",
    "It is right, but misses a detail or is hard to follow.",
    "It is right, complete and clear.",
]
_GUIDELINES = "The answer deals with the whole question, and is specific, with figures if it can."


class _DropIn(RagEvalEvaluator):
    """An `eval_template` becomes the criterion of a rubric. `refine_template` is not needed, nor
    a `parser_function` or `output_parser`: the judge replies in JSON."""

    _echoes: ClassVar[tuple[str, ...]] = ("query", "response", "contexts")
    _raise_error = False

    def _start(
        self,
        metric: metrics.Metric,
        llm: JudgeLike,
        template: Any = None,
        levels: range | None = None,
        parser: Any = None,
        **options: Any,
    ) -> None:
        if parser is not None:
            _log.warning("%s calls no parser: its judge replies in JSON.", type(self).__name__)
        self._restart = partial(self._start, metric, llm, levels=levels, **options)
        needs = metric.needs
        if template is not None:
            text = template if isinstance(template, str) else template.get_template()
            graded = None if levels is None else dict.fromkeys(map(float, levels), "")
            metric = metrics.Rubric(text + _PLACEHOLDERS, levels=graded, name=metric.name)
            metric.needs = needs
        if llm is None and "rubric" in metric.asks:
            llm = _chosen_llm()
        super().__init__(metric, llm=llm, **options)

    def _update_prompts(self, prompts_dict: dict[str, Any]) -> None:
        given = dict(prompts_dict)
        given.pop("refine_template", None)
        if (template := given.pop("eval_template", None)) is not None:
            self._restart(template=template)
        super()._update_prompts(given)

    def _concluded(self, result: EvaluationResult) -> EvaluationResult:
        if self._raise_error and self._is_error(result):
            raise ValueError(f"The response is invalid: {result.feedback}")
        left_out = {"query", "response", "contexts"}.difference(self._echoes)
        return result.model_copy(update=dict.fromkeys(left_out))

    def _is_error(self, result: EvaluationResult) -> bool:
        return not result.passing


class FaithfulnessEvaluator(_DropIn):
    """The share of the response's claims that the contexts support. It passes from `threshold`.

    With `raise_error`, one that does not pass raises a ValueError.
    """

    @passes_on_to(metrics.Faithfulness)
    def __init__(
        self,
        llm: JudgeLike = None,
        embeddings: EmbedderLike = None,
        eval_template: Any = None,
        refine_template: Any = None,
        *,
        threshold: float | None = None,
        raise_error: bool = False,
        **settings: Any,
    ) -> None:
        if isinstance(embeddings, bool):  # LlamaIndex's second argument
            raise_error = embeddings
            embeddings = None
        self._raise_error, metric = raise_error, metrics.Faithfulness(**settings)
        self._start(metric, llm, eval_template, embeddings=embeddings, threshold=threshold)

    async def _evaluated(self, sample: Sample) -> EvaluationResult:
        result = await super()._evaluated(sample)
        if sample.contexts == () and sample.answer == "Empty Response":  # nothing was retrieved
            failed = {
                "score": 0.0,
                "passing": False,
                "invalid_result": False,
                "invalid_reason": None,
            }
            return result.model_copy(update=failed)
        return result


class AnswerRelevancyEvaluator(_DropIn):
    """`answer_relevancy`, as 2 points over `score_threshold`. It passes from `threshold`.

    An LLM writes `strictness` questions. With `raise_error`, a response that
    cannot be scored raises a ValueError.
    """

    @passes_on_to(metrics.AnswerRelevancy)
    def __init__(
        self,
        llm: JudgeLike = None,
        embeddings: EmbedderLike = None,
        eval_template: Any = None,
        score_threshold: float = 2.0,
        parser_function: Any = None,
        *,
        threshold: float | None = None,
        raise_error: bool = False,
        **settings: Any,
    ) -> None:
        if isinstance(embeddings, bool):  # LlamaIndex's second argument
            raise_error = embeddings
            embeddings = None
        self._raise_error, self.score_threshold = raise_error, score_threshold
        self._points = 2 if eval_template is None else round(score_threshold)
        self._start(
            *(metrics.AnswerRelevancy(**settings), llm, eval_template, range(self._points + 1)),
            parser=parser_function,
            embeddings=embeddings,
            threshold=threshold,
        )

    def _scaled(self, value: float) -> float:
        return value * self._points / self.score_threshold

    def _is_error(self, result: EvaluationResult) -> bool:
        return result.invalid_result


class ContextRelevancyEvaluator(_DropIn):
    """The share of useful contexts, as 4 points over `score_threshold`. `passing` is None.

    With `raise_error`, contexts that cannot be scored raise a ValueError.
    """

    _echoes = ("query", "contexts")

    def __init__(
        self,
        llm: JudgeLike = None,
        raise_error: bool = False,
        eval_template: Any = None,
        refine_template: Any = None,
        score_threshold: float = 4.0,
        parser_function: Any = None,
    ) -> None:
        self._raise_error, self.score_threshold = raise_error, score_threshold
        self._points = 4 if eval_template is None else round(score_threshold)
        levels = range(self._points + 1)
        self._start(metrics.ContextRelevance(), llm, eval_template, levels, parser_function)

    def _scaled(self, value: float) -> float:
        return value * self._points / self.score_threshold

    def _passes(self, value: float) -> None:
        return None

    def _is_error(self, result: EvaluationResult) -> bool:
        return result.invalid_result


class _Relevancy(metrics.Metric):
    name = "relevancy"
    needs = ("question", "answer", "contexts")
    asks = ("support", "usefulness")

    async def _ascore(self, row: metrics.Case) -> Score:
        grounded = Score.share_supported(claims := await row.answer_vs_contexts())
        if grounded.value is None or grounded < 0.8:
            return Score(0, reason=grounded.reason, evidence=claims, method=grounded.method)
        used = {each.context_index for each in claims if each.verdict}
        uses = [u for u in await row.context_usefulness() if {u.context_index, None} & used]
        is_relevant = any(each.verdict for each in uses)
        return Score(float(is_relevant), evidence=[*claims, *uses], method=grounded.method)


class RelevancyEvaluator(_DropIn):
    """1 if the response is faithful, and rests on a context that bears on the query, else 0.

    With `raise_error`, one that does not pass raises a ValueError.
    """

    def __init__(
        self,
        llm: JudgeLike = None,
        raise_error: bool = False,
        eval_template: Any = None,
        refine_template: Any = None,
    ) -> None:
        self._raise_error = raise_error
        self._start(_Relevancy(), llm, eval_template)


class CorrectnessEvaluator(_DropIn):
    """From 1 to 5, passing from `score_threshold`.

    An LLM picks a level. Any other judge needs the reference, and counts its claims in the answer.
    """

    _echoes = ("query", "response")

    def __init__(
        self,
        llm: JudgeLike = None,
        eval_template: Any = None,
        score_threshold: float = 4.0,
        parser_function: Any = None,
    ) -> None:
        metric: metrics.Metric = metrics.AnswerCompleteness(name="correctness")
        llm = _chosen_llm() if llm is None else llm
        if askers(judge := choose_judge(llm)):
            criterion = "How correct the answer is. Any ground truth is the right answer."
            sees = ("question", "answer", "ground_truth")
            metric = metrics.Rubric(criterion, levels=_CORRECTNESS, sees=sees, name="correctness")
            metric.needs = ("question", "answer")
        self._score_threshold = score_threshold
        self._start(metric, judge, eval_template, range(1, 6), parser_function)

    def _scaled(self, value: float) -> float:
        return 1 + 4 * value

    def _passes(self, value: float) -> bool:
        return self._scaled(value) >= self._score_threshold


class GuidelineEvaluator(_DropIn):
    """1 if an LLM finds that the response keeps to the `guidelines`, else 0."""

    _echoes = ("query", "response")

    def __init__(
        self,
        llm: JudgeLike = None,
        guidelines: str | None = None,
        eval_template: Any = None,
        output_parser: Any = None,
    ) -> None:
        rule = guidelines or _GUIDELINES
        metric = metrics.Rubric(rule, sees=("question", "answer"), name="guideline")
        metric.needs = ("question", "answer")
        if eval_template is not None:
            text = eval_template if isinstance(eval_template, str) else eval_template.get_template()
            eval_template = text.replace("{guidelines}", rule)
        self._start(metric, llm, eval_template, parser=output_parser)


class SemanticSimilarityEvaluator(_DropIn):
    """How alike response and reference are to the `embed_model`, passing from
    `similarity_threshold`: by cosine, another `similarity_mode`, or your `similarity_fn`."""

    _echoes = ()

    def __init__(
        self,
        embed_model: EmbedderLike = None,
        similarity_fn: Any = None,
        similarity_mode: SimilarityMode | None = None,
        similarity_threshold: float = 0.8,
    ) -> None:
        if similarity_fn is not None and similarity_mode is not None:
            raise InputError("Pass similarity_fn or similarity_mode, not both.")
        self._model: Any = Settings._embed_model if embed_model is None else embed_model
        mode = similarity_mode or SimilarityMode.DEFAULT
        self._compare = similarity_fn or (lambda one, other: similarity(one, other, mode))
        self._similarity_threshold = similarity_threshold
        self._start(metrics.AnswerSimilarity(), None, embeddings=self._model)

    async def _evaluated(self, sample: Sample) -> EvaluationResult:
        # A dot product or a distance has no bounds, so it cannot be a Score.
        if not (sample.answer and sample.ground_truth):
            return await super()._evaluated(sample)
        texts = [sample.answer, sample.ground_truth]
        if hasattr(self._model, "aget_text_embedding_batch"):
            vectors = await self._model.aget_text_embedding_batch(texts)
        else:
            vectors = await vectors_of(self._model, texts)
        value = float(self._compare(*vectors))
        passing = value >= self._similarity_threshold
        return EvaluationResult(score=value, passing=passing, feedback=f"Similarity score: {value}")


class BatchEvalRunner(evaluation.BatchEvalRunner):
    """LlamaIndex's own. It runs `evaluators` with so many `workers`, and can `show_progress`."""


def _chosen_llm() -> Any:
    """`Settings.llm`, if it was set. Reading it unset would make it OpenAI's."""
    return None if type(Settings._llm) is MockLLM else Settings._llm
