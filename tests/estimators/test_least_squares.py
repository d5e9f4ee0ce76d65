from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from regreport.core.errors import DataError, OptionError
from regreport.inference.effects import effects
from regreport.inference.predictor import predictor_of
from regreport.inference.term_tests import overall_test, term_tests
from tests.fitting import column, fitted, mixed_frame, r_data

FRAME, FORMULA = mixed_frame(), "y ~ g + a + b"


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({}, {}),
        *(({"cov": kind}, {"cov_type": kind}) for kind in ("HC0", "HC1", "HC2", "HC3")),
        ({"cov": "HAC", "time": "t"}, {"cov_type": "HAC", "cov_kwds": {"maxlags": 4}}),
        ({"cluster": "firm"}, {"cov_type": "cluster", "cov_kwds": {"groups": FRAME.sort_values("t").firm}}),
    ],
)
def test_coefficient_table_matches_statsmodels(ours, theirs, weighted):
    ordered = FRAME.sort_values("t")
    expected = smf.wls(FORMULA, ordered, weights=ordered.w if weighted else 1.0).fit(use_t=True, **theirs)
    fit = fitted(FRAME, FORMULA, weights="w" if weighted else None, level=0.9, block_rows=3, **ours)
    assert column(fit, "estimate") == pytest.approx(expected.params.to_numpy(), rel=1e-9)
    assert column(fit, "std_error") == pytest.approx(expected.bse.to_numpy(), rel=1e-9)
    assert column(fit, "p_value") == pytest.approx(expected.pvalues.to_numpy(), rel=1e-6)
    assert column(fit, "conf_low") == pytest.approx(expected.conf_int(0.1)[0].to_numpy(), rel=1e-8)
    if "cluster" not in ours:  # so few clusters get Hotelling's test, which test_clusters.py has from R
        assert overall_test(fit).statistic == pytest.approx(expected.fvalue)


@pytest.mark.parametrize("formula", [FORMULA, "y ~ 0 + a + b", "y ~ 0 + g + a"])
def test_model_statistics_match_statsmodels(formula):
    expected, found = (
        smf.wls(formula, FRAME, weights=FRAME.w).fit(),
        fitted(FRAME, formula, weights="w").statistics,
    )
    ours = [found.r_squared, found.adj_r_squared, found.sigma**2, found.log_likelihood, found.aic, found.bic]
    assert ours == pytest.approx(
        [expected.rsquared, expected.rsquared_adj, expected.scale, expected.llf, expected.aic, expected.bic]
    )
    assert 1 / found.noise_precision == pytest.approx(expected.ssr / expected.nobs)


def test_term_tests_are_cars_type_two():
    # R: car::Anova(lm(mpg ~ wt * factor(am) + hp, mtcars))$F
    found = term_tests(fitted(r_data("mtcars"), "mpg ~ wt * factor(am) + hp"))
    assert [t.statistic for t in found] == pytest.approx(
        [11.97862665575, 2.71327147032, 7.56846186358, 6.14963252516]
    )


def test_prediction_interval_matches_r():
    # R: predict(lm(mpg ~ wt + qsec, mtcars), data.frame(wt = 3, qsec = 18), interval = "prediction")
    model = predictor_of(fitted(r_data("mtcars"), "mpg ~ wt + qsec"))
    found = model.forecast(pd.DataFrame({"wt": [3.0], "qsec": [18.0]}), 0.95)
    assert [*found.value, *found.low, *found.high] == pytest.approx(
        [21.3278402802, 15.9314003137, 26.7242802466]
    )


def exact_least_squares(x, y):
    rows = [
        [sum(Fraction(a) * Fraction(b) for a, b in zip(u, v, strict=True)) for v in [*x.T, y]] for u in x.T
    ]
    for i in range(len(rows)):
        rows[i] = [value / rows[i][i] for value in rows[i]]
        rows = [r if r is rows[i] else [a - r[i] * b for a, b in zip(r, rows[i], strict=True)] for r in rows]
    return [float(row[-1]) for row in rows]


def test_a_raw_polynomial_of_degree_ten_agrees_with_exact_arithmetic():
    fit = fitted(FRAME.assign(a=FRAME.a + 2), "y ~ poly(a, 10, raw=True)")
    assert column(fit, "estimate") == pytest.approx(exact_least_squares(fit.sample.x, fit.sample.y), rel=1e-5)


def test_cross_validation_equals_refitting_each_fold():
    fit = fitted(FRAME, FORMULA)
    frame = FRAME.iloc[fit.sample.row - 1].assign(fold=fit.sample.fold)
    errors, baseline = [], []
    for _, test in frame.groupby("fold"):
        train = frame.drop(test.index)
        errors += list(test.y - smf.ols(FORMULA, train).fit().predict(test))
        baseline += list(test.y - train.y.mean())
    assert fit.accuracy.cross_validated.rmse == pytest.approx(np.sqrt(np.mean(np.square(errors))))
    assert fit.accuracy.cross_validated.mae == pytest.approx(np.mean(np.abs(errors)))
    assert fit.accuracy.baseline.rmse == pytest.approx(np.sqrt(np.mean(np.square(baseline))))


def test_the_later_of_dependent_columns_has_no_estimate():
    fit = fitted(FRAME.assign(total=FRAME.a + FRAME.b, zero=0.0), "y ~ a + zero + b + total + w")
    expected = smf.ols("y ~ a + b + w", FRAME).fit()
    assert np.isnan(column(fit, "p_value")).tolist() == [False, False, True, False, True, False]
    assert column(fit, "std_error")[[0, 1, 3, 5]] == pytest.approx(expected.bse.to_numpy())
    assert fit.statistics.df_residual == expected.df_resid


def test_a_level_with_one_row_loses_only_its_own_hc3_error():
    frame = FRAME.assign(g=FRAME.g.mask(FRAME.index == 0, "solo"))
    errors = column(fitted(frame, "y ~ g + a", cov="HC3"), "std_error")
    assert np.isnan(errors[3])
    assert errors[[0, 1, 2, 4]] == pytest.approx(
        smf.ols("y ~ g + a", FRAME[1:]).fit(cov_type="HC3").bse.to_numpy()
    )


def test_zero_weights_and_gaps_are_as_if_the_rows_were_absent():
    frame = FRAME.assign(w=FRAME.w.mask(FRAME.index < 5, 0), a=FRAME.a.mask(FRAME.index == 9))
    kept = frame[5:].dropna()
    expected = smf.wls(FORMULA, kept, weights=kept.w).fit()
    assert column(fitted(frame, FORMULA, weights="w"), "std_error") == pytest.approx(expected.bse.to_numpy())


def test_three_measurements_with_a_tie_are_not_two_classes():
    assert fitted(pd.DataFrame({"y": [7, 9, 9], "x": [1, 2, 4]}), "y ~ x").family.name == "gaussian"


def test_a_perfect_fit_has_no_p_values():
    fit = fitted(FRAME.assign(y=1 + 2 * FRAME.a), "y ~ a + b")
    assert fit.statistics.perfect_fit
    assert column(fit, "estimate") == pytest.approx([1, 2, 0], abs=1e-10)
    assert np.isnan(column(fit, "p_value")).all()


def test_an_effect_is_the_difference_of_statsmodels_predictions():
    formula = "y ~ a * g + I(a**2)"
    effect, reference = effects(fitted(FRAME, formula))[0], smf.ols(formula, FRAME).fit()
    change = reference.predict(FRAME.assign(a=effect.end)) - reference.predict(FRAME.assign(a=effect.start))
    assert (effect.estimate, effect.straight, effect.interacts) == (pytest.approx(change.mean()), False, True)


@pytest.mark.parametrize(
    ("frame", "keywords", "error", "words"),
    [
        (FRAME.head(2), {}, DataError, "Too few rows"),
        (FRAME.assign(y=4.0), {}, DataError, "is constant"),
        (FRAME.assign(a=FRAME.a * 1e200), {}, DataError, "Change its units"),
        (FRAME.assign(firm=1), {"cluster": "firm"}, DataError, "two clusters"),
        (FRAME, {"cov": "HAC"}, OptionError, "needs --time"),
        (FRAME, {"cov": "HC9"}, OptionError, "HC9"),
        (FRAME, {"level": 95}, OptionError, "between 0 and 1"),
        (FRAME, {"firth": True}, OptionError, "modelled as gaussian"),
        (FRAME, {"lambda_": 1}, OptionError, "needs --penalty"),
        (FRAME, {"drop_rows": "500"}, OptionError, "from 1 to 120"),
    ],
)
def test_bad_input_names_the_cause(frame, keywords, error, words):
    with pytest.raises(error, match=words):
        _ = fitted(frame, "y ~ a + b", **keywords).coefficients
