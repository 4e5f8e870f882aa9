"""Wrappers and the factory of judges."""

from typing import Any

from rageval.compat.ragas._modules import refuse
from rageval.compat.ragas.run_config import RunConfig
from rageval.judges import LLMJudge

__all__ = ["BaseRagasLLM", "LangchainLLMWrapper", "LlamaIndexLLMWrapper", "llm_factory"]


class BaseRagasLLM:
    """Holds a model. Only rageval's judges call it."""

    run_config: RunConfig | None = None

    def set_run_config(self, run_config: RunConfig) -> None:
        self.run_config = run_config

    def generate(self, *args: Any, **options: Any) -> Any:
        refuse("generate()", "Call the model itself")

    agenerate = generate_text = agenerate_text = generate

    def _judge(self, run_config: RunConfig | None) -> Any:
        refuse("models of your own class", "Subclass rageval.judges.Judge")


class LangchainLLMWrapper(BaseRagasLLM):
    def __init__(
        self, langchain_llm: Any, run_config: RunConfig | None = None, *_: Any, **__: Any
    ) -> None:
        self.langchain_llm, self.run_config = langchain_llm, run_config

    def _judge(self, run_config: RunConfig | None) -> Any:
        return self.langchain_llm


class LlamaIndexLLMWrapper(BaseRagasLLM):
    def __init__(self, llm: Any, run_config: RunConfig | None = None, *_: Any, **__: Any) -> None:
        self.llm, self.run_config = llm, run_config

    def _judge(self, run_config: RunConfig | None) -> Any:
        return self.llm


class _Named(BaseRagasLLM):
    def __init__(self, model: str, run_config: RunConfig | None, **options: Any) -> None:
        self.model, self.run_config, self._options = model, run_config, options
        self.model_args = options["parameters"]
        self._judges: dict[float, LLMJudge] = {}

    def _judge(self, run_config: RunConfig | None) -> Any:
        timeout = (run_config or self.run_config or RunConfig()).timeout
        if timeout not in self._judges:
            self._judges[timeout] = LLMJudge(self.model, timeout=timeout, **self._options)
        return self._judges[timeout]


def llm_factory(
    model: str = "gpt-4o-mini",
    provider: str = "openai",
    client: Any = None,
    adapter: str = "auto",
    cache: Any = None,
    *,
    run_config: RunConfig | None = None,
    base_url: str | None = None,
    default_headers: dict[str, str] | None = None,
    **parameters: Any,
) -> BaseRagasLLM:
    """A model on an OpenAI-compatible endpoint. Other keywords go into each request."""
    is_openai = hasattr(client, "chat") if client else provider.lower() == "openai"
    if not is_openai:
        refuse(
            f"client for '{provider}'",
            "Pass OpenAI(base_url=...) for its OpenAI-compatible endpoint, or its LangChain model",
        )
    if default_headers:
        parameters["extra_headers"] = default_headers
    if "system_prompt" in parameters:
        refuse("system_prompt", "Replace a metric's instructions with metric.set_prompts")
    parameters.pop("temperature", None)  # a judge's is 0
    return _Named(model, run_config, client=client, base_url=base_url, parameters=parameters)


def judge_of(llm: Any, run_config: RunConfig | None = None) -> Any:
    return llm._judge(run_config) if isinstance(llm, BaseRagasLLM) else llm
