import random

import pytest

from rageval import Result, Row, Sample, Score
from rageval.online import Scorer
from rageval.online.alerts import Watch, alert_limits
from support.live import Given, ask


def rows(draws, count, share):
    """Mostly 1, as faithfulness is, with a mean of `share`."""
    values = (
        draws.choice([0, 0.5, 0.75, 0.75]) if draws.random() < 2 * (1 - share) else 1
        for _ in range(count)
    )
    return [Row(Sample(), {"m": Score(value)}) for value in values]


def alerts(stream, below=None, baseline=None):
    watch = Watch(["m"], 200, alert_limits({"m": True}, below or {}, {}, baseline))
    return [at for at, row in enumerate(stream) if watch.add(row)]


@pytest.mark.parametrize("against", ["threshold", "baseline"])
def test_noise_at_the_very_threshold_seldom_alerts_and_a_real_fall_alerts_once(against):
    draws, false = random.Random(0), 0
    for _ in range(20):
        baseline = Result(rows(draws, 200, 0.85), {"metrics": {"m": {}}})
        options = {"below": {"m": 0.85}} if against == "threshold" else {"baseline": baseline}
        raised = alerts(rows(draws, 1000, 0.85) + rows(draws, 400, 0.6), **options)
        if raised[0] < 1000:
            false += 1
        else:
            assert len(raised) == 1
    assert false <= 1


def test_it_alerts_again_only_after_a_recovery():
    raised = []
    with Scorer(
        [Given], window=20, alert_below={"given": 0.8}, on_alert=raised.append, max_workers=1
    ) as scorer:
        for answer in "0" * 40 + "1" * 40 + "0" * 40:
            ask(scorer, answer)
    assert [alert.metric for alert in raised] == ["given", "given"]
    assert raised[0].recent.high < raised[0].threshold
    assert scorer.rolling["given"].n == 20
