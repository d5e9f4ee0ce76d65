"""Quantile regression. Values are those of quantreg 5.94 (rq, se = "nid") or of SciPy."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.optimize import linprog
from statsmodels.datasets import engel

import regreport
from regreport.core.document import Chart, Line, walk
from regreport.core.errors import RegreportError
from regreport.estimators.designs import pinball, quantile
from regreport.story.report import tell
from tests.designs.readers import whole_product
from tests.fitting import analysed, column, fitted, verdicts

ENGEL = engel.load_pandas().data.assign(inverse=lambda data: 1 / data.income)
FOOD = "foodexp ~ income"


def fan(rows=400, seed=0):
    random = np.random.default_rng(seed)
    x, z = random.uniform(0, 4, (2, rows))
    return pd.DataFrame({"y": x + z + (1 + x) * random.normal(size=rows), "x": x, "z": z})


@pytest.mark.parametrize(
    ("formula", "options", "estimates", "errors"),
    [
        (FOOD, {"quantile": 0.1}, (110.1415742, 0.4017657593), (29.3976788, 0.04024016767)),
        (FOOD, {"quantile": 0.5}, (81.48224742, 0.5601805512), (19.25066025, 0.02827720968)),
        (FOOD, {"quantile": 0.25, "weights": "inverse"}, (81.51363703, 0.4933165977), (19.262666, 0.0246737)),
        ("log(foodexp) ~ log(income)", {"quantile": 0.75}, (0.24138674, 0.9156252), (0.1430623, 0.0213053)),
    ],
)
def test_it_agrees_with_rq(formula, options, estimates, errors):
    fit = fitted(ENGEL, formula, **options)
    assert column(fit, "estimate") == approx(estimates)
    assert column(fit, "std_error") == approx(errors, rel=1e-5)


@pytest.mark.parametrize("kind", ["heavy", "ties", "rare"])
def test_pooling_far_rows_reaches_the_minimum(kind, monkeypatch):
    monkeypatch.setattr(pinball, "FEW_ROWS", 100)
    random = np.random.default_rng(1)
    x = np.column_stack([np.ones(900), random.integers(4, size=900), np.arange(900) < 4])
    y = x[:, 1] + {
        "heavy": random.standard_cauchy,
        "ties": lambda n: random.poisson(2, n),
        "rare": random.random,
    }[kind](900)
    basis = np.linalg.qr(x)[0]
    found = pinball.minimize_pinball(basis, y, 0.8)
    least = -linprog(-y, A_eq=x.T, b_eq=np.zeros(3), bounds=(-0.2, 0.8)).fun
    assert found.converged and pinball.pinball(y - basis @ found.coefficients, 0.8).sum() == approx(
        least, 1e-10
    )


def test_the_same_rows_said_in_other_ways():
    data = fan().assign(n=np.arange(400) % 3 + 1, g=np.arange(400))
    plain, copies = fitted(data, "y ~ x + z", quantile=0.7), data.loc[data.index.repeat(data.n)]

    def table(fit, unit=1):
        return np.array([column(fit, "estimate"), column(fit, "std_error")]) / unit

    assert table(fitted(data, "y ~ x + z", quantile=0.7, sample_size=100, block_rows=150)) == approx(
        table(plain)
    )
    assert table(fitted(data, "I(y * 1e9) ~ x + z", quantile=0.7), 1e9) == approx(table(plain))
    assert table(fitted(data, "y ~ x", quantile=0.7, freq="n")) == approx(
        table(fitted(copies, "y ~ x", quantile=0.7))
    )
    assert table(fitted(data, "y ~ x + z", quantile=0.7, cluster="g")) == approx(table(plain), rel=0.2)
    # Copies of a row say no more than it does.
    clustered = fitted(pd.concat([data] * 4), "y ~ x + z", quantile=0.7, cluster="g")
    assert table(clustered) == approx(table(plain), rel=0.2)


def test_the_bootstrap_refits_the_quantile():
    data = fan(100)
    draws = fitted(data, "y ~ x", quantile=0.7, bootstrap=20).covariance.draws
    resample = data.loc[fitted(data, "y ~ x").dataset.sample.index - 1].iloc[
        np.random.default_rng(0).integers(100, size=100)
    ]
    assert draws[0] == approx(column(fitted(resample, "y ~ x", quantile=0.7), "estimate"))


def test_an_effect_is_taken_back_as_a_quantile():
    report = regreport.fit(ENGEL, "log(foodexp) ~ income", quantile=0.75, focus="income", prespecified=True)
    predicted = report.predict(ENGEL)
    assert (ENGEL.foodexp < predicted.prediction).mean() == approx(0.75, abs=0.01)
    assert report.slopes.estimate.item() == approx(
        report.coefficients.estimate["income"] * predicted.prediction.mean()
    )
    assert predicted.pred_low.isna().all()


def test_a_fan_fails_no_check_and_a_curve_is_repaired():
    assert not any(analysed(fan(seed=seed), "y ~ x + z", quantile=0.8).failed for seed in range(3))
    data = fan()
    best = analysed(data.assign(y=data.y + 2 * (data.z - 2) ** 2), "y ~ x + z", quantile=0.8).recommended
    assert (best.fit.design.formula.text, best.fit.options.quantile, best.failed) == (
        "y ~ x + poly(z, 2)",
        0.8,
        (),
    )


def test_thin_tails_ties_and_a_drifting_quantile_fail():
    data = fan().assign(t=np.arange(400))
    assert verdicts(analysed(data, "y ~ x + z", quantile=0.99))["sample_size"] == "fail"
    assert verdicts(analysed(data.assign(y=data.y // 6), "y ~ z", quantile=0.5))["sample_size"] == "fail"
    drifting = analysed(data.assign(y=data.y + data.t / 40), "y ~ x", quantile=0.8, time="t")
    assert {"share_below", "independence"} <= set(drifting.failed)


def test_the_figure_explains_a_fan_in_an_ordinary_report():
    parts = walk(tell(analysed(ENGEL, FOOD, focus="income", prespecified=True)))
    (chart,) = (part for part in parts if isinstance(part, Chart) and part.key == "across-quantiles")
    mean, quantiles = (mark.y for mark in chart.panels[0].marks if isinstance(mark, Line))
    assert [mean[0], *quantiles[::2]] == approx([0.4851784, 0.4017658, 0.5601806, 0.6862995])


def test_the_whole_product(tmp_path):
    report = regreport.fit(ENGEL, FOOD, quantile=0.9, focus="income")
    assert whole_product(report, ENGEL, tmp_path)["estimates"].tolist() == approx([67.35087208, 0.6862994804])
    assert "90th percentile of foodexp is 68.6 higher" in report.answer.text
    assert list(report.trust.index) == ["effects", "uncertainty", "predictions"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"quantile": 90}, "between 0 and 1"),
        ({"absorb": "z"}, "--absorb"),
        ({"cov": "HC3"}, "--cov HC3"),
        ({}, "cells"),
    ],
)
def test_refusals(options, words, monkeypatch):
    monkeypatch.setattr(quantile, "MAX_CELLS", 100)
    with pytest.raises(RegreportError, match=words):
        regreport.fit(fan(), "y ~ x", **{"quantile": 0.5, **options})


def test_test_rows_are_compared_with_the_plain_quantile():
    training, new = fan(401), fan(seed=1)
    found = regreport.fit(training, "y ~ x", quantile=0.9, test_data=new)._analysis.test.baseline
    misses = new.y - training.y.quantile(0.9)
    assert found.error == approx(np.maximum(0.9 * misses, -0.1 * misses).mean())
