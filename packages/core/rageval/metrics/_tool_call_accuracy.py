from collections.abc import Mapping
from typing import Any

from rageval._util.docs import passes_on_to
from rageval._util.jsonable import to_json
from rageval.datasets.conversations import read_tool_calls
from rageval.engine.case import Case
from rageval.metrics.base import Metric
from rageval.score import Evidence, Score
from rageval.text.claims import BY_RULE
from rageval.text.words import same_text
from rageval.traces.span import ToolCall
from rageval.traits import Traits


class ToolCallAccuracy(Metric):
    """Calls that match an expected one / the calls made or those expected, whichever are more.

    Only the arguments that an expected call names are compared. It needs no judge.
    """

    name = "tool_call_accuracy"
    traits = Traits(pass_mark=1)
    needs = ("tool_calls", "expected_tool_calls")
    asks = ()

    @passes_on_to(Metric)
    def __init__(self, *, ordered: bool = False, **options: Any) -> None:
        """If `ordered`, calls match only in the order that is expected."""
        super().__init__(**options)
        self.ordered = ordered

    async def _ascore(self, row: Case) -> Score:
        made, expected = (read_tool_calls(row[name]) for name in self.needs)
        fits = [[at for at, call in enumerate(made) if _is_like(call, each)] for each in expected]
        paired = _in_order(fits) if self.ordered else _in_any_order(fits)
        evidence = [
            _evidence(
                each, "made as expected" if at in paired.values() else "expected, and not made"
            )
            for at, each in enumerate(expected)
        ]
        evidence += [
            _evidence(each, "made, and not expected")
            for at, each in enumerate(made)
            if at not in paired
        ]
        most = max(len(made), len(expected))
        return Score(len(paired) / most if most else 1, evidence=evidence, method=BY_RULE)


def _evidence(call: ToolCall, reason: str) -> Evidence:
    text = f"{call.name} {to_json(call.arguments)}" if call.arguments else call.name
    holds = reason == "made as expected"
    return Evidence(text, holds, "tool_calls", "expected_tool_calls", reason=reason, judge=BY_RULE)


def _is_like(made: ToolCall, expected: ToolCall) -> bool:
    return made.name == expected.name and (
        not expected.arguments or _is_same(made.arguments, expected.arguments)
    )


def _is_same(made: Any, expected: Any) -> bool:
    if isinstance(expected, Mapping):
        return isinstance(made, Mapping) and all(
            _is_same(made.get(k), v) for k, v in expected.items()
        )
    if isinstance(expected, list) and isinstance(made, list):
        return len(made) == len(expected) and all(map(_is_same, made, expected))
    return made == expected or same_text(str(made), str(expected))


def _in_any_order(fits: list[list[int]]) -> dict[int, int]:
    """The most pairs that can be formed, from each call made to the one expected."""
    paired: dict[int, int] = {}

    def place(expected: int, tried: set[int]) -> bool:
        for made in sorted(fits[expected], key=paired.__contains__):
            if made not in tried:
                tried.add(made)
                if made not in paired or place(paired[made], tried):
                    paired[made] = expected
                    return True
        return False

    for expected in range(len(fits)):
        place(expected, set())
    return paired


def _in_order(fits: list[list[int]]) -> dict[int, int]:
    """The longest run of pairs that keeps both orders."""
    ending: dict[int, dict[int, int]] = {-1: {}}
    for expected, some in enumerate(fits):
        for made in reversed(some):
            before = max((run for last, run in ending.items() if last < made), key=len)
            ending[made] = max(ending.get(made, {}), {**before, made: expected}, key=len)
    return max(ending.values(), key=len)
