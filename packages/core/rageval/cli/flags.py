"""Flags that several commands share, and what they mean."""

import argparse
import pkgutil
import sys
from collections.abc import Iterable
from typing import Any

from rageval.datasets.dataset import Dataset, sources_of
from rageval.errors import InputError
from rageval.judges import Cascade, EndpointEmbeddings, LLMJudge, LocalEmbeddings, LocalJudge
from rageval.judges.local.judge import RELEVANCE_MODEL
from rageval.judges.resolve import LOCAL_PREFIX
from rageval.metrics import Metric, Rubric
from rageval.metrics.registry import BY_NAME, choose_metrics


def add_data(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="data files or trace files")
    parser.add_argument(
        "--column",
        action="append",
        default=[],
        metavar="OURS=YOURS",
        help="which of your columns holds a field, as in question=user_query; can be repeated",
    )
    add_encoding(parser)
    add_extract(parser)


def add_encoding(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--encoding", help="of text files that are not UTF-8, such as gbk")


def add_extract(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--extract", metavar="MODULE:FUNCTION", help="reads a sample from a trace")


def data(arguments: argparse.Namespace) -> Dataset:
    column_map = dict(pair(each, "--column", "question=user_query") for each in arguments.column)
    return Dataset(
        sources_of(arguments.files, function(arguments.extract), arguments.encoding), column_map
    )


def add_metrics(parser: argparse.ArgumentParser) -> None:
    names = ", ".join(BY_NAME)
    parser.add_argument(
        "--metrics", metavar="A,B", help=f"from {names} (default: the first four, where possible)"
    )
    parser.add_argument(
        "--rubric",
        action="append",
        default=[],
        metavar="NAME=CRITERION",
        help="a metric in plain words, as in 'polite=The answer is polite'; needs --llm",
    )


def metrics(arguments: argparse.Namespace) -> list[Metric] | None:
    if arguments.metrics is None and not arguments.rubric:
        return None
    names = dict.fromkeys(filter(None, map(str.strip, (arguments.metrics or "").split(","))))
    rubrics = (pair(each, "--rubric", "'polite=The answer is polite'") for each in arguments.rubric)
    return choose_metrics([*names, *(Rubric(text, name=name) for name, text in rubrics)])


def add_endpoint(group: Any) -> None:
    add = group.add_argument
    add("--llm", metavar="MODEL", help="a model on an OpenAI-compatible endpoint")
    add("--embeddings", metavar="MODEL", help="a model on that endpoint, or local:NAME_OR_FOLDER")
    add("--base-url", metavar="URL", help="the endpoint (default: OPENAI_BASE_URL, else OpenAI)")
    add("--max-workers", type=int, default=16, metavar="N", help="requests in flight (default: 16)")
    add("--timeout", type=float, default=120, metavar="SECONDS", help="a request (default: 120)")
    add("--price", metavar="IN,OUT", help="dollars per million tokens (default: the list price)")
    add("--requests-per-minute", type=float, metavar="N", help="a rate limit to keep to")
    add("--tokens-per-minute", type=float, metavar="N", help="likewise")
    add("--no-cache", action="store_true", help="neither read nor write the cache of replies")


def add_budget(group: Any) -> None:
    add = group.add_argument
    add("--max-tokens", type=int, metavar="N", help="stop before using more")
    add("--max-cost", type=float, metavar="DOLLARS", help="stop before spending more")


def add_models(parser: argparse.ArgumentParser) -> None:
    add_endpoint(group := parser.add_argument_group("an LLM as the judge"))
    add = group.add_argument
    add("--language", help="of the prompts: english, chinese, or one for the LLM to translate into")
    add("--escalate-to", metavar="MODEL", help="a model that decides what the first judge doubts")
    add("--escalate-below", type=float, metavar="SCORE", help="or each sample scoring under this")
    add = parser.add_argument_group("the local judge, used if there is no --llm").add_argument
    add("--nli-model", metavar="MODEL", help="a name on the hub, or a folder")
    add("--relevance-model", default=RELEVANCE_MODEL, metavar="MODEL", help="likewise")
    add("--device", help="a torch device, such as cpu or cuda (default: a GPU if there is one)")


def judge(arguments: argparse.Namespace) -> Any:
    if arguments.base_url and not (arguments.llm or arguments.escalate_to or arguments.embeddings):
        raise InputError("--base-url names a server, but no model on it. Add --llm MODEL.")
    if arguments.escalate_below is not None and not arguments.escalate_to:
        raise InputError("--escalate-below needs --escalate-to MODEL.")
    first = _judge(arguments.llm, arguments)
    if not arguments.escalate_to:
        return first
    return Cascade(_judge(arguments.escalate_to, arguments), first, below=arguments.escalate_below)


def _judge(model: str | None, arguments: argparse.Namespace) -> Any:
    if model in (None, "local"):
        return LocalJudge(arguments.nli_model, arguments.relevance_model, device=arguments.device)
    return llm_judge(model, arguments)


def llm_judge(model: str | None, arguments: argparse.Namespace) -> Any:
    if model in (None, "local"):
        return model
    same = ("base_url", "timeout", "language", "requests_per_minute", "tokens_per_minute")
    options = {name: getattr(arguments, name) for name in same}
    return LLMJudge(str(model), price=_price(arguments.price), **options)


def _price(text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    try:
        prompt, completion = map(float, text.split(","))
    except ValueError:
        raise InputError(f"--price takes two numbers, as in 0.15,0.60, not '{text}'.") from None
    return prompt, completion


def embeddings(arguments: argparse.Namespace) -> Any:
    name = arguments.embeddings
    if name in (None, "local"):
        return LocalEmbeddings(device=arguments.device)
    if name.startswith(LOCAL_PREFIX):
        return LocalEmbeddings(name.removeprefix(LOCAL_PREFIX), device=arguments.device)
    return EndpointEmbeddings(name, base_url=arguments.base_url)


def function(name: str | None) -> Any:
    """The user's function, from a module in the current folder or installed."""
    if name is None:
        return None
    if "" not in sys.path:
        sys.path.append("")
    try:
        found = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"'{name}' cannot be imported ({error}). Write MODULE:FUNCTION.") from None
    if not callable(found):
        raise InputError(f"'{name}' is no function. Write MODULE:FUNCTION.")
    return found


def thresholds(
    given: Iterable[str], flag: str, example: str = "faithfulness=0.8"
) -> dict[str, float]:
    pairs = [pair(each, flag, example) for text in given for each in text.split(",")]
    try:
        return {name: float(value) for name, value in pairs}
    except ValueError:
        raise InputError(f"{flag} takes a number after '=', as in {example}.") from None


def pair(text: str, flag: str, example: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals and value):
        raise InputError(f"{flag} takes NAME=VALUE, as in {example}, not '{text}'.")
    return name.strip(), value.strip()
