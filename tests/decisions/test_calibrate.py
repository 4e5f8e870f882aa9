import csv

import pytest

from rageval import InputError, calibrate, rows_to_label
from support.runs import run_of

GOOD = [n % 4 != 0 for n in range(400)]
HARSH = [0.3 * good + n % 7 / 100 for n, good in enumerate(GOOD)]


def test_a_harsh_judge_gets_a_lower_threshold_and_a_corrected_mean():
    result = run_of(m=HARSH)
    found = calibrate(result, {row["id"]: GOOD[row["id"]] for row in rows_to_label(result, 80)})
    assert (found.auroc.mean, found.balanced_accuracy.mean, found.kappa.mean) == pytest.approx(
        (1, 0.5, 0)
    )
    assert found.auroc.low < 1
    assert 0.06 < found.best_threshold < 0.3
    assert found.judge_mean.high < found.corrected_mean.low < 0.75 < found.corrected_mean.high


def test_a_sample_is_exported_labelled_in_a_spreadsheet_and_read_back(cli, tmp_path):
    run_of(m=HARSH, out=(run := tmp_path / "run.jsonl"))
    sheet = tmp_path / "labels.csv"
    assert cli("calibrate", run, "--sample", 60, "--out", sheet).status == 0
    assert "No row has a label" in cli("calibrate", run, "--labels", sheet).err
    rows = list(csv.DictReader(sheet.read_text("utf-8-sig").splitlines()))
    assert "m" not in rows[0]
    with sheet.open("w", encoding="utf-8-sig", newline="") as file:
        (writer := csv.DictWriter(file, rows[0], delimiter=";")).writeheader()
        writer.writerows(row | {"label": "是" if GOOD[int(row["id"])] else "No"} for row in rows)
    ran = cli("calibrate", run, "--labels", sheet)
    assert ran.status == 0 and "Corrected mean" in ran.out and "AUROC" in ran.out
    assert cli("calibrate", run, "--sample", 60, "--out", sheet).status == 2


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({0: "perhaps"}, "not yes, no"),
        ({999: 1}, "matches 0 rows"),
        ([{"id": 1, "answer": "Another version's answer.", "label": 1}], "matches 0 rows"),
        ({0: 1, 1: 0}, "at the very least"),
    ],
)
def test_labels_that_cannot_be_used_are_refused(labels, message):
    with pytest.raises(InputError, match=message):
        calibrate(run_of(m=HARSH[:9]), labels)


def test_labels_that_are_all_alike_give_no_agreement():
    found = calibrate(run_of(m=HARSH[:9]), dict.fromkeys(range(9), True))
    assert found.auroc is None and "both a yes and a no" in repr(found)
