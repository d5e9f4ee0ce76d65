import json
import re

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import regreport
from benchmarks.audit import FAULTS, audited, simulate
from regreport.cli import run


def test_scores_are_scikit_learns():
    table = simulate("probabilities", 300, 0)
    y, p = table.observed, table.predicted.round(1)
    scores = regreport.audit(observed=y, predicted=p.to_numpy()).to_dict()["accuracy"]["all_rows"]
    assert scores["auc"] == pytest.approx(metrics.roc_auc_score(y, p))
    assert scores["brier"] == pytest.approx(metrics.brier_score_loss(y, p))


def test_several_classes_are_matched_by_name_or_by_order():
    random = np.random.default_rng(0)
    p = random.dirichlet([1, 2, 3], 300)
    y = np.array([random.choice(["a", "b", "c"], p=row) for row in p])
    for given in (p, pd.DataFrame(p[:, ::-1], columns=["p_c", "p_b", "p_a"])):
        result = regreport.audit(observed=y, predicted=given).to_dict()
        assert result["accuracy"]["all_rows"]["log_loss"] == pytest.approx(metrics.log_loss(y, p))


def test_correct_predictions_seldom_fail():
    tables = [simulate(kind, 200, seed) for kind in ("numbers", "probabilities") for seed in range(20)]
    assert sum(bool(audited(table).failed) for table in tables) <= 2


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_located(fault):
    check = audited(simulate("numbers", 600, 0, fault)).checks["regions"]
    assert (check.verdict, check.terms) == ("fail", (FAULTS[fault][0],))


@pytest.mark.parametrize("is_number", [True, False])
def test_a_period_between_the_sampled_runs_is_located(is_number):
    random, t = np.random.default_rng(0), np.arange(100_000)
    p, luck = random.uniform(0.1, 0.5, len(t)), random.random(len(t))

    def examined(bad):
        y = p + luck + 30 * bad if is_number else 1 * ((luck < p) | bad)
        rows = pd.DataFrame({"t": t, "y": y, "p": p})
        return regreport.audit(observed="y", predicted="p", data=rows, time="t")._case.examination

    clean = examined(t < 0)
    runs = clean.predictions.dataset.sample["t"].to_numpy()
    start = runs[np.diff(runs).argmax()] + 1
    (region,) = examined((t >= start) & (t < start + 2000)).regions
    assert region.matters and region.low < start + 1000 < region.high < region.low + 11_000
    assert not clean.regions


def test_a_bias_is_not_found_everywhere_and_is_recalibrated():
    table = simulate("numbers", 400, 1)
    report = audited(table.assign(predicted=table.predicted + 2))
    assert report.failed == ["calibration"]
    assert report.to_dict()["audit"]["recalibration"]["after"]["rmse"] == pytest.approx(1, abs=0.1)
    assert not re.search(r"standard error|coefficient|formula\b", report.to_html().partition("<body")[2])


def test_a_recalibration_says_when_only_some_rows_tested_it():
    table = simulate("numbers", 400, 1)
    table = table.assign(predicted=table.predicted + 2, day=np.arange(400))
    later, page = table[200:], audited(table).to_html()
    error = metrics.root_mean_squared_error(later.observed, later.predicted)
    assert re.search(rf"RMSE on the 200 rows that tested it by \d+%, from {error:.2f} ", page)
    assert "that tested it" not in audited(table, others=False).to_html()


def test_a_saved_residual_is_not_searched():
    table = simulate("numbers", 300, 1)
    result = audited(table.assign(error=(table.observed - table.predicted).round(2))).to_dict()
    assert (result["audit"]["not_searched"], result["failed"]) == (["error"], [])


@pytest.mark.parametrize(
    ("predicted", "words"),
    [([10, 90, 40, 60], "Divide percentages"), ([0.1, 0.9], "2 values for 4 rows"), ("p", "as data")],
)
def test_bad_predictions_are_refused(predicted, words):
    with pytest.raises(regreport.RegreportError, match=words):
        regreport.audit(observed=[0, 1, 0, 1], predicted=predicted)


def test_the_command(tmp_path):
    data, result, rows = (str(tmp_path / name) for name in ("p.csv", "p.json", "rows.csv"))
    table = simulate("numbers", 300, 0, "group")
    table.to_csv(data, index=False)
    words = ["audit", data, "--observed", "observed", "--predicted", "predicted", "--id", "day"]
    assert run([*words, "--json", result, "--rows", rows, "--fail-on", "regions"]) == 1
    assert json.loads((tmp_path / "p.json").read_text())["audit"]["regions"][0]["where"] == "group is c"
    np.testing.assert_allclose(pd.read_csv(rows)["residual"], table.observed - table.predicted)
    assert "regions" in regreport.load(result).failed
