"""The flags that name models, and the one place where the command line builds them."""

import argparse
import json
from typing import Any

from rageval.calls.usage import Price
from rageval.cli.flags import pair
from rageval.errors import InputError
from rageval.judges import Cascade, EndpointEmbeddings, LLMJudge, LocalEmbeddings, LocalJudge
from rageval.judges.local.judge import RELEVANCE_MODEL
from rageval.judges.resolve import LOCAL_PREFIX


def add_endpoint(group: Any) -> None:
    add = group.add_argument
    add("--llm", metavar="MODEL", help="a model on an OpenAI-compatible endpoint")
    add("--embeddings", metavar="MODEL", help="a model on that endpoint, or local:NAME_OR_FOLDER")
    add("--base-url", metavar="URL", help="the endpoint (default: OPENAI_BASE_URL, else OpenAI)")
    add("--max-workers", type=int, default=16, metavar="N", help="requests in flight (default: 16)")
    add("--timeout", type=float, default=120, metavar="SECONDS", help="a request (default: 120)")
    add(
        "--price",
        action="append",
        default=[],
        metavar="[MODEL=]IN,OUT",
        help="dollars per million tokens, for each model; with no name, for the first LLM",
    )
    add(
        "--parameter",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="for each LLM request's body, as in seed=1 or reasoning.effort=low",
    )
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
    add("--audit", type=float, default=0.02, metavar="SHARE", help="of samples that go on whole")
    add = parser.add_argument_group("the local judge, used if there is no --llm").add_argument
    add("--nli-model", metavar="MODEL", help="a name on the hub, or a folder")
    add("--relevance-model", default=RELEVANCE_MODEL, metavar="MODEL", help="likewise")
    add("--adapted", metavar="FILE", help="its fit to your labels, from `calibrate --fit`")
    add("--device", help="run the models on this torch device, such as cuda")


def judge(arguments: argparse.Namespace) -> Any:
    if arguments.base_url and not (arguments.llm or arguments.escalate_to or arguments.embeddings):
        raise InputError("--base-url names a server, but no model on it. Add --llm MODEL.")
    if arguments.escalate_below is not None and not arguments.escalate_to:
        raise InputError("--escalate-below needs --escalate-to MODEL.")
    if arguments.parameter and not (arguments.llm or arguments.escalate_to):
        raise InputError("--parameter is for an LLM's requests. Add --llm MODEL.")
    if arguments.adapted and arguments.llm not in (None, "local"):
        raise InputError("--adapted is for the local judge, so leave out --llm.")
    first = _judge(arguments.llm, arguments)
    if not arguments.escalate_to:
        return first
    then = _judge(arguments.escalate_to, arguments)
    return Cascade(then, first, below=arguments.escalate_below, audit=arguments.audit)


def _judge(model: str | None, arguments: argparse.Namespace) -> Any:
    if model in (None, "local"):
        options = {"device": arguments.device, "adapted": arguments.adapted}
        return LocalJudge(arguments.nli_model, arguments.relevance_model, **options)
    return llm_judge(model, arguments)


def llm_judge(model: str | None, arguments: argparse.Namespace) -> Any:
    if model in (None, "local"):
        return model
    same = ("base_url", "timeout", "language", "requests_per_minute", "tokens_per_minute")
    options = {name: getattr(arguments, name) for name in same}
    options["parameters"] = _parameters(arguments)
    return LLMJudge(str(model), price=_prices(arguments).get(str(model)), **options)


def _parameters(arguments: argparse.Namespace) -> dict[str, Any]:
    """A value is JSON where it can be, and otherwise text. Dots in a name lead into objects."""
    found: dict[str, Any] = {}
    for text in arguments.parameter:
        name, value = pair(text, "--parameter", "seed=1")
        *path, last = name.split(".")
        place = found
        for key in path:
            if not isinstance(place := place.setdefault(key, {}), dict):
                raise InputError(f"--parameter {name} lies inside '{key}', which is no object.")
        try:
            place[last] = json.loads({"True": "true", "False": "false"}.get(value, value))
        except ValueError:
            place[last] = value
    return found


def _prices(arguments: argparse.Namespace) -> dict[str, Price]:
    names = (getattr(arguments, flag, None) for flag in ("llm", "escalate_to", "critic_llm"))
    llms = [name for name in names if name not in (None, "local")]
    prices = {}
    for text in arguments.price:
        model, _, numbers = text.rpartition("=")
        if model and model not in (*llms, arguments.embeddings):
            raise InputError(f"--price names '{model}', which is none of the models in use.")
        try:
            alone = model == arguments.embeddings and "," not in numbers
            prompt, completion = map(float, (numbers + ",0" * alone).split(","))
        except ValueError:
            raise InputError(f"--price takes two numbers, as in 0.15,0.60, not '{text}'.") from None
        prices[model or str(next(iter(llms), ""))] = prompt, completion
    return prices


def embeddings(arguments: argparse.Namespace) -> Any:
    name = arguments.embeddings
    if name in (None, "local"):
        return LocalEmbeddings(device=arguments.device)
    if name.startswith(LOCAL_PREFIX):
        return LocalEmbeddings(name.removeprefix(LOCAL_PREFIX), device=arguments.device)
    price = _prices(arguments).get(name)
    return EndpointEmbeddings(name, base_url=arguments.base_url, price=price[0] if price else None)
