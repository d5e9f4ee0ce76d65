"""Poisson models with absorbed effects, against statsmodels' and our own fit with dummies."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

import regreport
from regreport.inference.fit import refit_on_sample
from tests.fitting import column, fitted


def panel(rows=400):
    random = np.random.default_rng(0)
    firm, year, x = np.arange(rows) % 25, random.integers(6, size=rows), random.normal(size=rows)
    size, arm = random.uniform(1, 3, rows), random.choice(["a", "b"], rows)
    mean = size * np.exp(0.4 * x + 0.3 * (arm == "b") + np.sin(firm) + year / 5) * (firm > 1)
    frame = pd.DataFrame({"firm": firm, "year": year, "x": x + firm / 9, "size": size, "arm": arm})
    return frame.assign(y=random.poisson(mean), f=random.integers(1, 3, rows))


PANEL = panel()
FILLED = PANEL[PANEL.firm > 1]


@pytest.mark.parametrize(("family", "scale"), [("poisson", 1.0), ("quasipoisson", "X2")])
@pytest.mark.parametrize("large", [False, True])
def test_it_is_the_fit_with_dummies_without_the_empty_groups(family, scale, large, monkeypatch):
    if large:
        monkeypatch.setattr("regreport.estimators.groups.dummies.EXACT_LEVERAGE_CELLS", 0)
    reference = smf.glm(
        "y ~ x + C(firm) + C(year)", FILLED, family=sm.families.Poisson(), exposure=FILLED["size"]
    ).fit(scale=scale, tol=1e-12)
    blocks = {"block_rows": 90, "sample_size": 150} if large else {}
    fit = fitted(PANEL, "y ~ x + I(firm * 2)", family=family, absorb="firm,year", exposure="size", **blocks)
    assert column(fit, "estimate")[1:] == pytest.approx([reference.params["x"], np.nan], nan_ok=True)
    assert column(fit, "std_error")[1] == pytest.approx(reference.bse["x"], rel=1e-4)
    assert fit.statistics.deviance == pytest.approx(reference.deviance)
    assert fit.statistics.df_residual == reference.df_resid
    assert (fit.dataset.dropped[-1].count, fit.dataset.rows_used) == (32, len(FILLED))


@pytest.mark.parametrize("keywords", [{"cov": "HC3"}, {"cluster": "firm", "cov": "CR2"}, {"freq": "f"}])
def test_errors_answers_and_predictions_are_those_of_the_dummies(keywords):
    keywords |= {"family": "poisson", "focus": "arm"}
    dummies = regreport.fit(FILLED, "y ~ arm + x + C(firm) + C(year)", **keywords)
    absorbed = regreport.fit(PANEL, "y ~ arm + x", absorb="firm,year", **keywords)
    figures = ["estimate", "std_error", "p_value"]
    ours = absorbed.coefficients[figures]
    assert ours.to_numpy() == pytest.approx(
        dummies.coefficients.loc[ours.index, figures].to_numpy(), rel=1e-4
    )
    assert absorbed.contrasts[figures[:2]].to_numpy() == pytest.approx(
        dummies.contrasts[figures[:2]].to_numpy(), rel=0.01
    )
    found = absorbed.predict(PANEL)["prediction"]
    assert found[FILLED.index].tolist() == pytest.approx(dummies.predict(FILLED)["prediction"].tolist())
    assert found.drop(FILLED.index).isna().all()


def test_a_level_of_zeros_is_refused():
    with pytest.raises(regreport.RegreportError, match="no finite estimate"):
        fitted(
            FILLED.assign(y=FILLED.y * (FILLED.arm == "a")), "y ~ arm + x", family="poisson", absorb="firm"
        )


def _figures(formula, data=FILLED, **keywords):
    report = regreport.fit(data, formula, **{"absorb": "firm", "focus": "arm"} | keywords)
    return pd.concat([report.means, report.contrasts])[["estimate", "std_error"]].to_numpy(float)


@pytest.mark.parametrize("terms", ["arm + x + I(firm + 1900)", "arm + x + I(2 * x)", "0 + arm + x"])
@pytest.mark.parametrize(("response", "family"), [("y", "poisson"), ("y", None), ("log(y + 1)", None)])
def test_a_term_that_adds_nothing_leaves_the_answer(terms, response, family):
    expected = _figures(f"{response} ~ arm + x", family=family)
    found = _figures(f"{response} ~ {terms}", family=family)
    # With no intercept, a smeared mean's level has the error of an even spread.
    assert found[:, 0] == pytest.approx(expected[:, 0], rel=0.005)
    assert found[:, 1] == pytest.approx(expected[:, 1], rel=0.07 if terms[0] == "0" else 0.01)


def test_a_focus_that_only_the_groups_tell_from_another_term_has_no_effect():
    data = FILLED.assign(age=FILLED.year + FILLED.firm)
    assert regreport.fit(data, "y ~ year + age", absorb="firm", focus="year").answer.estimate is None


@pytest.mark.parametrize(("groups", "absorb"), [("", "firm"), ("+ (1 | firm)", ())])
def test_means_taken_back_from_a_logarithm_ignore_where_a_predictor_has_its_zero(groups, absorb):
    near, far = (
        _figures(f"log(y + 1) ~ arm + year {groups}", FILLED.assign(year=FILLED.year + start), absorb=absorb)
        for start in (0, 2000)
    )
    assert far == pytest.approx(near, rel=1e-4)


def test_a_sample_may_hold_only_the_zeros_of_a_group():
    data = panel(3_000).assign(firm=np.arange(3_000) % 300, y=lambda rows: rows.y // 6)
    fit = fitted(data, "y ~ x", family="poisson", absorb="firm,year", sample_size=600)
    sample = fit.dataset.sample
    assert (sample.groupby("firm").y.sum() == 0).any()
    expected = fitted(sample, "y ~ x", family="poisson", absorb="firm,year").coefficients[1]
    found = refit_on_sample(fit).coefficients[1]
    assert (found.estimate, found.std_error) == pytest.approx(
        (expected.estimate, expected.std_error), rel=1e-3
    )
