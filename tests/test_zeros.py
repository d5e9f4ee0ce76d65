"""Zero-inflated and hurdle models, against pscl 1.5 and sandwich in R 4.2, and statsmodels."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy.special import expit

import regreport
from tests.fitting import column, fitted, r_data

ARTICLES, FORMULA = r_data("bioChemists", "pscl"), "art ~ fem + kid5 + ment"
HURDLE = {"family": "poisson", "zeros": "hurdle", "zero_terms": "fem + phd"}


@pytest.mark.parametrize(
    ("options", "last", "expected"),
    [
        (
            {"family": "negbin", "zeros": "inflated", "zero_terms": "ment"},
            "zero_ment",
            [0.02435311, -0.6193880, 0.00345718, 0.2490664, -1554.75252],
        ),
        (HURDLE, "zero_phd", [0.01843331, 0.1726074, 0.002227642, 0.07374331, -1636.05382]),
        (HURDLE | {"cov": "HC0"}, "zero_phd", [0.01843331, 0.1726074, 0.003785787, 0.07292689, -1636.05382]),
    ],
)
@pytest.mark.parametrize("blocks", [{}, {"block_rows": 200, "sample_size": 400}])
def test_estimates_match_pscl(options, last, expected, blocks):
    fit = fitted(ARTICLES, FORMULA, **options, **blocks)
    own = [c for c in fit.reported if c.term in ("ment", last)]
    found = [*(c.estimate for c in own), *(c.std_error for c in own), fit.statistics.log_likelihood]
    assert found == pytest.approx(expected, rel=2e-3)


@cache
def spending(rows=400):
    random = np.random.default_rng(0)
    arm, x, size = random.integers(2, size=rows), random.normal(size=rows), random.uniform(1, 3, rows)
    passes, mean = random.binomial(1, expit(arm - x)), np.exp(1 + 0.3 * arm + 0.4 * x)
    table = pd.DataFrame({"arm": arm, "x": x, "size": size, "f": random.integers(1, 4, rows)})
    return table.assign(y=passes * random.gamma(4, mean / 4), count=passes * random.poisson(mean * size))


def test_the_answer_joins_both_parts_and_says_what_each_adds():
    table = spending()
    whether = smf.logit("I(1 * (y > 0)) ~ arm + x", table).fit(disp=False)
    amount = smf.glm(
        "y ~ arm + x", table[table.y > 0], family=sm.families.Gamma(sm.families.links.Log())
    ).fit()
    (q0, q1), (a0, a1) = ([part.predict(table.assign(arm=k)) for k in (0, 1)] for part in (whether, amount))
    expected = np.mean([(q1 - q0) * (a0 + a1) / 2, (a1 - a0) * (q0 + q1) / 2, q1 * a1 - q0 * a0], axis=1)
    report = regreport.fit(
        table, "y ~ arm + x", family="gamma", zeros="hurdle", focus="arm", prespecified=True
    )
    assert report.breakdown.estimate.tolist() == pytest.approx(expected, rel=1e-5)
    assert report.answer.estimate == pytest.approx(expected[2], rel=1e-5)
    assert f"about {expected[0] / expected[2]:.0%} comes from whether" in report.answer.text

    def first_part(parameters):
        chances = [expit(parameters[0] + parameters[1] * k + parameters[2] * table.x) for k in (0, 1)]
        means = [np.exp(parameters[3] + parameters[4] * k + parameters[5] * table.x) for k in (0, 1)]
        return np.mean((chances[1] - chances[0]) * (means[0] + means[1]) / 2)

    at = np.append(whether.params, amount.params)
    slopes = np.array([first_part(at + step) - first_part(at - step) for step in 1e-5 * np.eye(6)]) / 2e-5
    variance = slopes[:3] @ whether.cov_params() @ slopes[:3] + slopes[3:] @ amount.cov_params() @ slopes[3:]
    assert report.breakdown.std_error["whether"] == pytest.approx(variance**0.5, rel=1e-3)


def test_a_term_of_the_zero_part_alone_acts_through_it_alone():
    options = {"family": "poisson", "zeros": "inflated", "zero_terms": "arm * x", "exposure": "size"}
    report = regreport.fit(spending(), "count ~ x", focus="arm", **options)
    assert report.breakdown.estimate.tolist() == pytest.approx(
        [(own := report.contrasts.estimate.iloc[0]), 0, own]
    )
    split = regreport.fit(spending(), "count ~ x", focus="x", by="arm", **options)
    assert split._analysis.focus.gaps[0].estimate == pytest.approx(split.slopes.estimate.diff().iloc[1])


@pytest.mark.parametrize("zeros", ["inflated", "hurdle"])
def test_frequencies_scripts_and_saved_results_agree(zeros, tmp_path):
    table, options = spending(), {"family": "poisson", "zeros": zeros, "exposure": "size"}
    counted = fitted(table, "count ~ arm + x", freq="f", **options)
    table.loc[table.index.repeat(table.f)].to_csv(tmp_path / "rows.csv", index=False)
    report = regreport.fit(tmp_path / "rows.csv", "count ~ arm + x", prespecified=True, **options)
    for name in ("estimate", "std_error"):
        assert column(counted, name) == pytest.approx(report.coefficients[name].to_numpy(), rel=1e-4)
    exec(report.script, scope := {})
    assert scope["estimates"].to_dict() == pytest.approx(report.coefficients.estimate.to_dict(), abs=1e-4)
    report.save(tmp_path / "model.json")
    pd.testing.assert_frame_equal(
        regreport.load(tmp_path / "model.json").predict(table), report.predict(table)
    )


def test_a_zero_part_is_advised_only_where_it_gains():
    found = regreport.fit(spending(), "count ~ arm + x", family="poisson", exposure="size", focus="arm")
    advised = found.recommended._analysis.fit.options
    assert "dispersion" in found.failed and (advised.family, bool(advised.zeros)) == ("poisson", True)
    assert "Counts before and after" in found.to_html()
    assert regreport.fit(ARTICLES, FORMULA, family="negbin").failed == []


@pytest.mark.parametrize(
    ("count", "options", "reason"),
    [
        ("count * arm", {"zeros": "hurdle", "zero_terms": "arm"}, "zero part is separated"),
        ("1 * (count > 0)", {"zeros": "hurdle"}, "never above 1"),
        ("count + 1", {"zeros": "hurdle"}, "never zero"),
        ("count", {"zeros": "inflated", "family": "gamma"}, "--family gamma --zeros hurdle"),
    ],
)
def test_a_zero_part_without_an_estimate_is_refused(count, options, reason):
    table = spending().assign(count=spending().eval(count))
    with pytest.raises(regreport.RegreportError, match=reason):
        fitted(table, "count ~ x", **{"family": "poisson"} | options)


def test_a_transformed_response_is_refused():
    with pytest.raises(regreport.RegreportError, match="without the transform"):
        fitted(spending(), "sqrt(y) ~ x", family="gamma", zeros="hurdle")
