"""What was released keeps working, and help() is enough to use it."""

import inspect
import json
import re

import pytest

from support import FIXTURES
from support.interface import flags, own_members, parameters, public_names, signatures

RELEASED = json.loads((FIXTURES / "interface-0.1.0.json").read_text())


def losses(released, now):
    """The ways in which a call that once worked would fail."""
    for name, before in released.items():
        if name not in now:
            yield name
            continue
        positional = [
            [p[0] for p in side if "POSITIONAL" in p[1] and "VAR" not in p[1]]
            for side in (before, now[name])
        ]
        if positional[1][: len(positional[0])] != positional[0]:
            yield f"{name}: the order of its arguments"
        required = {p: needed and "VAR" not in kind for p, kind, needed in now[name]}
        for parameter, kind, _ in before:
            if "VAR" not in kind and parameter not in required:
                yield f"{name}: {parameter}"
        was_required = {p for p, _, needed in before if needed}
        yield from (
            f"{name}: {p} is required" for p in required.keys() - was_required if required[p]
        )


def test_no_released_name_or_parameter_is_lost():
    released = {name: each for name, each in RELEASED.items() if " " not in name}
    assert len(released) > 300
    assert not list(losses(released, signatures()))


@pytest.mark.parametrize(
    "harm",
    [
        lambda now: now.pop("rageval.judges.Judge.recall"),
        lambda now: now["rageval.evaluate"].pop(6),
        lambda now: now["rageval.evaluate"].reverse(),
        lambda now: now["rageval.gate"].append(["new", "KEYWORD_ONLY", True]),
    ],
)
def test_a_loss_would_be_noticed(harm):
    harm(now := signatures())
    assert list(losses(signatures(), now))


def test_no_released_command_or_flag_is_lost(cli):
    now = flags()
    for name, released in RELEASED.items():
        if command := name.partition(" ")[2]:
            assert set(released) <= set(now[command])
            with pytest.raises(SystemExit, match="0"):
                cli(command, "--help")


def callables():
    for name, value in public_names():
        if inspect.isfunction(value):
            yield name, value, inspect.getdoc(value)
        elif inspect.isclass(value):
            docs = [
                inspect.getdoc(each) for kind in value.__mro__ for each in (kind, kind.__init__)
            ]
            yield name, value, (about := " ".join(filter(None, docs)))
            foreign = [each for each in value.__mro__ if not each.__module__.startswith("rageval")]
            for member in own_members(value):
                method = getattr(value, member, None)
                if inspect.isroutine(method) and not any(hasattr(each, member) for each in foreign):
                    yield f"{name}.{member}", method, f"{inspect.getdoc(method)} {about}"


def test_help_describes_every_parameter():
    undescribed = [
        f"{name}({each.name})"
        for name, function, doc in callables()
        for each in parameters(function)
        if each.name not in ("self", "args") and each.name[0] != "_"
        if not re.search(rf"`{each.name}\b|\b{each.name}: |\({each.name}\)", doc or "")
    ]
    assert not undescribed, "\n".join(undescribed)


def test_keywords_are_spelled_out_and_a_model_has_a_type():
    found = [(name, each) for name, function, _ in callables() for each in parameters(function)]
    # These take names of the user's own: columns, prompts.
    assert {p.name for _, p in found if p.kind == p.VAR_KEYWORD} <= {"fields", "metadata", "texts"}
    models = [p for _, p in found if p.name.endswith("llm")]
    assert len(models) > 30 and all("Judge" in str(each.annotation) for each in models)
