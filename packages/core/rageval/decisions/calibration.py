"""Checks the judge against the user's own labels, and corrects the mean for its bias."""

from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from rageval.decisions.labels import labels_by_row
from rageval.errors import InputError
from rageval.runs.result import Run, as_result
from rageval.runs.summary import FEW
from rageval.runs.tables import Block, Table, as_html, as_text
from rageval.stats import Estimate, corrected_mean, mean_interval

_FEWEST = 5


@dataclass(repr=False)
class Calibration:
    """Each `Estimate` has a 95% interval. Agreement is None if all labels are alike.

    `ranked_by` names the column behind `auroc` and `best_threshold`. `corrected_mean` is the mean
    that labelling every row would give. It and `label_mean` use no label that was picked by eye,
    and are None if too few are left.
    """

    metric: str
    threshold: float
    ranked_by: str
    judge_mean: Estimate
    label_mean: Estimate | None
    corrected_mean: Estimate | None
    auroc: Estimate | None = None
    balanced_accuracy: Estimate | None = None
    kappa: Estimate | None = None
    best_threshold: float | None = None
    notes: list[str] = field(default_factory=list)

    def __repr__(self) -> str:
        return as_text(self._blocks())

    def _repr_html_(self) -> str:
        return as_html(self._blocks())

    def _blocks(self) -> list[Block]:
        passing = f"{self.metric} >= {self.threshold:g}"
        measures = {
            f"AUROC of {self.ranked_by}": self.auroc,
            f"Balanced accuracy of {passing}": self.balanced_accuracy,
            f"Kappa of {passing}": self.kappa,
            "The judge's mean": self.judge_mean,
            "Mean of your labels": self.label_mean,
            "Corrected mean, on your labels' scale": self.corrected_mean,
        }
        rows = [
            [name, f"{each.mean:.3f}", f"[{each.low:.3f}, {each.high:.3f}]", each.n]
            for name, each in measures.items()
            if each
        ]
        return [Table(["measure", "value", "95% interval", "rows"], rows), "\n".join(self.notes)]


def calibrate(
    run: Run,
    labels: Any = None,
    metric: str | None = None,
    *,
    label_column: str = "label",
    threshold: float | None = None,
    encoding: str | None = None,
) -> Calibration:
    """How well one metric of a run agrees with your labels for a random sample of its rows.

    Args:
        run: A result, or the path of a run file.
        labels: A dict of id to label; a data set with `label_column` and an id, or the question
            and answer, such as the report exports; another judge's run on the same rows; or None
            if the run's own rows have that column. A label is yes, no, or a number from 0 to 1,
            where 0.5 and up is yes.
        metric: By default the run's only metric, or else faithfulness.
        threshold: The lowest score that counts as the judge's yes. By default its pass mark: 1
            where one unsupported claim spoils it, else 0.5.
        encoding: That of a file of labels, if it is not UTF-8.
    """
    result = as_result(run)
    metric = metric or (next(iter(result)) if len(result) == 1 else "faithfulness")
    if metric not in result:
        raise InputError(f"The run has no '{metric}'. Name one of {', '.join(result)} (--metric).")
    if threshold is None:
        threshold = result.summary[metric].traits.pass_mark
    if not 0 <= threshold <= 1:
        raise InputError(f"The threshold must lie from 0 to 1, not {threshold}.")
    given = labels_by_row(result, labels, label_column, metric, encoding)
    scores = (row.scores[metric] for row in result.rows)
    hard, soft, has_soft = {}, {}, False
    for at, score in enumerate(scores):
        if score.value is not None:
            hard[at], soft[at] = score.value, score.value if score.soft is None else score.soft
            has_soft |= score.soft is not None
    places = [at for at in given if at in hard]
    if len(places) < _FEWEST:
        raise InputError(
            f"{len(places)} labelled rows have a score. Label {_FEWEST} at the very least."
        )
    truth, ranked = [given[at].value for at in places], [soft[at] for at in places]
    found = Calibration(
        metric,
        threshold,
        f"{metric}_soft" if has_soft else metric,
        result.summary[metric].interval or mean_interval(list(hard.values())),
        None,
        None,
    )
    if len(drawn := [at for at in places if given[at].is_random]) >= _FEWEST:
        values = [given[at].value for at in drawn]
        found.label_mean = mean_interval(values)
        judged = [soft[at] for at in drawn]
        found.corrected_mean = corrected_mean(values, judged, fmean(soft.values()), len(soft))
    _add_agreement(found, truth, ranked, [hard[at] >= threshold for at in places])
    if unscored := len(given) - len(places):
        found.notes.append(f"{unscored} labelled rows have no score, and are left out.")
    if len(places) < FEW:
        found.notes.append(f"Only {len(places)} labels: too few to conclude. Aim for {FEW}.")
    if picked := len(places) - len(drawn):
        found.notes.append(
            f"{picked} of the labels were picked by eye, or when the run had other rows. They "
            "count for the agreement, which they may skew, but for no mean: for that, label the "
            "random queue in a report of this run as it is now."
        )
    else:
        found.notes.append("The corrected mean holds only if the rows were drawn at random.")
    return found


def _add_agreement(
    found: Calibration, truth: list[float], ranked: list[float], passed: list[bool]
) -> None:
    import numpy as np

    from rageval.decisions import agreement

    good, scores, verdicts = np.array(truth) >= 0.5, np.array(ranked), np.array(passed, float)
    if good.all() or not good.any():
        found.notes.append("Agreement cannot be measured: it needs both a yes and a no.")
        return
    found.auroc = agreement.with_interval(agreement.auroc, good, scores)
    found.balanced_accuracy = agreement.with_interval(agreement.balanced_accuracy, good, verdicts)
    found.kappa = agreement.with_interval(agreement.kappa, good, verdicts)
    found.best_threshold, accuracy = agreement.best_threshold(good, scores)
    found.notes.append(
        f"The best threshold is {found.ranked_by} >= {found.best_threshold:.3f}. Its balanced "
        f"accuracy, {accuracy:.3f}, is on the labels that chose it, so expect a little less."
    )
