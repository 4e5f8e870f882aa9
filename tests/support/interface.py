"""The public interface as data. Run it to write a release's fixture."""

import argparse
import importlib.util
import inspect
import json

MODULES = """rageval rageval.metrics rageval.judges rageval.online rageval.traces rageval.testset
rageval.testset.generator rageval.testset.evolutions rageval.testing rageval.connectors
rageval_langchain rageval_llamaindex""".split()


def public_names():
    for module in filter(importlib.util.find_spec, MODULES):
        for name in (found := importlib.import_module(module)).__all__:
            yield f"{module}.{name}", getattr(found, name)


def own_members(kind):
    """Those that rageval defines, and not a framework's base class."""
    ours = [each for each in kind.__mro__ if each.__module__.startswith("rageval")]
    names = (
        name for each in ours for name in (*vars(each), *vars(each).get("__annotations__", ()))
    )
    return sorted({name for name in names if name[0] != "_" or name in ("_score", "_ascore")})


def parameters(function):
    try:
        return list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        return []


def signatures():
    found = {}
    for name, value in public_names():
        members = own_members(value) if inspect.isclass(value) else ()
        for path, each in [
            (name, value),
            *((f"{name}.{m}", getattr(value, m, None)) for m in members),
        ]:
            found[path] = [[p.name, p.kind.name, p.default is p.empty] for p in parameters(each)]
    return found


def flags():
    found = {}
    for (
        command
    ) in "score samples show export compare report calibrate generate serve cache".split():
        importlib.import_module(f"rageval.cli.{command}").add_arguments(
            parser := argparse.ArgumentParser()
        )
        found[command] = [n for each in parser._actions for n in each.option_strings or [each.dest]]
    return found


if __name__ == "__main__":
    entries = [*signatures().items(), *((f"rageval {k}", v) for k, v in flags().items())]
    print("{\n" + ",\n".join(f"{json.dumps(k)}: {json.dumps(v)}" for k, v in entries) + "\n}")
