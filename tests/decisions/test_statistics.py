"""Seeded simulations. `pytest -s` prints the rates that docs/decisions.md states."""

import numpy as np
import pytest
from sklearn import metrics as reference

from rageval import Result, Row, Sample, Score, compare
from rageval.decisions import agreement
from rageval.stats import corrected_mean, difference_interval, mean_interval

SHAPES = {
    "pass or fail": lambda draws, n: (draws.random(n) < 0.8) * 1.0,
    "mostly 1": lambda draws, n: np.where(draws.random(n) < 0.7, 1, draws.integers(0, 4, n) / 4),
    "smooth": lambda draws, n: draws.beta(5, 2, n),
}
cases = pytest.mark.parametrize(("shape", "n"), [(s, n) for s in SHAPES for n in (20, 50, 200)])


def covering(intervals, truth):
    print(rate := np.mean([each.low <= truth <= each.high for each in intervals]))
    return rate


@cases
def test_the_interval_of_a_mean_covers_95_percent(shape, n):
    draws, draw = np.random.default_rng(0), SHAPES[shape]
    intervals = [mean_interval(draw(draws, n).tolist()) for _ in range(2000)]
    assert 0.93 <= covering(intervals, draw(draws, 10**6).mean()) <= 0.98


@cases
def test_the_interval_of_a_difference_covers_95_percent(shape, n):
    draws, draw = np.random.default_rng(0), SHAPES[shape]

    def changes(count):  # half the questions get a new score, a little worse on the whole
        return (draws.random(count) < 0.5) * (0.9 * draw(draws, count) - draw(draws, count))

    intervals = [difference_interval(changes(n).tolist()) for _ in range(2000)]
    assert 0.94 <= covering(intervals, changes(10**6).mean()) <= 0.995


def result_of(columns):
    rows = [
        Row(Sample(f"Q{n}"), {name: Score(float(v)) for name, v in zip(columns, row, strict=True)})
        for n, row in enumerate(zip(*columns.values(), strict=True))
    ]
    return Result(rows, {"metrics": {name: {} for name in columns}})


def test_a_system_against_itself_differs_in_at_most_5_percent_of_comparisons():
    draws = np.random.default_rng(0)

    def claims_a_difference():
        runs = [result_of({name: draw(draws, 60) for name, draw in SHAPES.items()}) for _ in "abc"]
        return any(each.verdict != "unclear" for each in compare(runs).differences)

    print(rate := np.mean([claims_a_difference() for _ in range(500)]))
    assert 0 < rate <= 0.05


@pytest.mark.parametrize("labelled", [50, 150])
@pytest.mark.parametrize("noise", [0.1, 0.3, 3])
def test_the_corrected_mean_covers_the_truth_however_biased_the_judge(labelled, noise):
    draws, corrected, plain = np.random.default_rng(0), [], []
    for _ in range(1500):
        truth = (draws.random(2000) < 0.75) * 1.0
        judged = np.clip(0.1 + 0.5 * truth + draws.normal(0, noise, 2000), 0, 1)
        labels, scores = truth[:labelled].tolist(), judged[:labelled].tolist()
        corrected.append(corrected_mean(labels, scores, judged.mean(), 2000))
        plain.append(mean_interval(labels))
    assert 0.935 <= covering(corrected, 0.75) <= 0.99
    widths = [np.mean([each.high - each.low for each in some]) for some in (corrected, plain)]
    print(ratio := widths[0] / widths[1])
    assert ratio < (0.7 if noise == 0.1 else 1.08)


@pytest.mark.parametrize("seed", range(5))
def test_agreement_is_that_of_scikit_learn(seed):
    draws = np.random.default_rng(seed)
    good = draws.random(80) < 0.7
    scores = np.round(good * 0.3 + draws.random(80), 1)
    passed = scores >= 0.6
    assert agreement.auroc(good, scores) == pytest.approx(reference.roc_auc_score(good, scores))
    assert agreement.kappa(good, passed) == pytest.approx(reference.cohen_kappa_score(good, passed))
    threshold, accuracy = agreement.best_threshold(good, scores)
    by_cut = [reference.balanced_accuracy_score(good, scores >= at) for at in (threshold, *scores)]
    assert accuracy == pytest.approx(by_cut[0]) == max(by_cut)
