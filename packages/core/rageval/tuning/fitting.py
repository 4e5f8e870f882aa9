"""Fits the weights of an adaptation. benchmarks/adaptation.py measures it."""

import random
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rageval.decisions.agreement import balanced_accuracy
from rageval.judges.local.adaptation import SIGNALS, WIDTH

_PULL, _PULL_ON_BIAS = 30, 3
"""How strongly the weights are held to those of the judge as it ships."""
_SOFTNESS, _STEPS, _RATE = 0.3, 150, 0.04
_FOLDS, _SHUFFLES = 5, 3
_OF_A_CLAIM = 0.5
SHIPPED = np.eye(1, WIDTH)[0]


class Example(NamedTuple):
    """An answer is right if all its `claims` are. `parts` say the same of some of them."""

    claims: Any
    is_right: bool
    group: str
    parts: Sequence[tuple[list[int], bool]] = ()


def fitted(examples: Sequence[Example]) -> Any:
    """Logistic regression on the weakest claim of each answer, with both labels weighing alike."""
    right = sum(each.is_right for each in examples)
    weigh = {True: 0.5 / max(right, 1), False: 0.5 / max(len(examples) - right, 1)}
    bags = [(each.claims, each.is_right, len(examples) * weigh[each.is_right]) for each in examples]
    bags += [(e.claims[some], label, _OF_A_CLAIM) for e in examples for some, label in e.parts]
    claims, labels, counts = (
        np.vstack([bag[0] for bag in bags]),
        *np.array([b[1:] for b in bags]).T,
    )
    owner = np.repeat(np.arange(len(bags)), [len(bag[0]) for bag in bags])
    pull = np.full(WIDTH, float(_PULL))
    pull[list(SIGNALS).index("bias")] = _PULL_ON_BIAS
    weights, mean, square = SHIPPED.copy(), np.zeros(WIDTH), np.zeros(WIDTH)
    for step in range(1, _STEPS + 1):
        totals = np.clip(claims @ weights, -30, 30)
        shares = np.exp(-totals / _SOFTNESS)
        shares /= np.bincount(owner, shares)[owner]
        weakest = np.bincount(owner, shares * totals)
        errors = counts * (1 / (1 + np.exp(-weakest)) - labels)
        through = shares * (1 - (totals - weakest[owner]) / _SOFTNESS)
        slope = claims.T @ (errors[owner] * through) + pull * (weights - SHIPPED)
        mean, square = 0.9 * mean + 0.1 * slope, 0.99 * square + 0.01 * slope**2  # Adam
        move = mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)
        weights -= _RATE * (1 - step / (_STEPS + 10)) * move
    return weights


def passes(weights: Any, examples: Sequence[Example]) -> Any:
    return np.array([(each.claims @ weights).min() >= 0 for each in examples], float)


class Validation(NamedTuple):
    """Balanced accuracy, with the standard errors of the later one and of the gain."""

    before: float
    after: float
    error: float
    gains_error: float


def cross_validated(examples: Sequence[Example]) -> Validation:
    """No answer is judged by weights that saw its group."""
    if len({each.group for each in examples}) < _FOLDS:  # as when all are about one document
        examples = [each._replace(group=str(at)) for at, each in enumerate(examples)]
    truth, verdicts = np.array([each.is_right for each in examples]), []
    for seed in range(_SHUFFLES):
        groups = list(dict.fromkeys(each.group for each in examples))
        random.Random(seed).shuffle(groups)
        fold_of, said = (
            {group: at % _FOLDS for at, group in enumerate(groups)},
            np.zeros(len(truth)),
        )
        for fold in set(fold_of.values()):
            held = [at for at, each in enumerate(examples) if fold_of[each.group] == fold]
            rest = [each for each in examples if fold_of[each.group] != fold]
            said[held] = passes(fitted(rest) if rest else SHIPPED, [examples[at] for at in held])
        verdicts.append(said)
    before, after = passes(SHIPPED, examples), np.mean(verdicts, axis=0)

    def error(values: Any) -> float:
        sides = values[truth], values[~truth]
        return float(np.sqrt(sum(each.var(ddof=1) / len(each) for each in sides)) / 2)

    was, now = (balanced_accuracy(truth, each) for each in (before, after))
    return Validation(was, now, error(after), error(after - before))
