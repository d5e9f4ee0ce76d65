"""Expected values come from statsmodels and SciPy, refitted on the rows that the comparison chose."""

from functools import partial

import numpy as np
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import stats
from statsmodels.stats.anova import anova_lm

import regreport
from regreport.data.loading import load_dataset
from tests.surface import table

DATA = table(150).set_axis(range(1, 151))


def parts_of(comparison, data=DATA):
    parts = comparison._contest.partition.parts(data.astype({"site": float}))
    return [data[parts == part] for part in range(3)]


def rmse(observed, predicted):
    return np.sqrt(np.mean((observed - predicted) ** 2))


@pytest.mark.parametrize(
    "keywords",
    [{}, {"split": "60/20/20"}, {"cluster": "site"}, {"time": "t"}, {"penalty": "none,ridge"}],
    ids=str,
)
def test_changing_the_test_rows_changes_nothing_but_the_test_score(keywords):
    formulas = ["bent ~ poly(x, {1..3}) + g", "bent ~ bs(x, 5)"]
    before = regreport.compare(DATA, formulas, **keywords)
    changed, rows = DATA.copy(), parts_of(before)[2].index
    changed.loc[rows, "x"] *= 3
    changed.loc[rows, "bent"] = changed.x[rows] * 5
    after = regreport.compare(changed, formulas, **keywords)
    assert_frame_equal(after.candidates, before.candidates, check_exact=True)
    assert_frame_equal(after.winner.coefficients, before.winner.coefficients, check_exact=True)
    assert after.test.scores.rmse > 10 * before.test.scores.rmse


def test_a_three_way_split_scores_in_original_units_and_refits_the_winner():
    found = regreport.compare(DATA, ["log(y) ~ x", "y ~ x + z + g"], split="60/20/20")
    training, validation, test = parts_of(found)
    assert [len(part) for part in (training, validation, test)] == [90, 30, 30]
    logged = smf.ols("np.log(y) ~ x", training).fit()
    assert_allclose(
        found.candidates.iloc[0][["training_error", "validation_error"]].astype(float),
        [rmse(part.y, np.exp(logged.predict(part))) for part in (training, validation)],
    )
    rest = DATA.drop(test.index)
    assert found.winner.formula == "y ~ x + z + g"
    assert_allclose(found.test.scores.rmse, rmse(test.y, smf.ols("y ~ x + z + g", rest).fit().predict(test)))
    assert_allclose(found.test.baseline.rmse, rmse(test.y, rest.y.mean()))
    assert found.test.low < found.test.scores.rmse < found.test.high
    assert_allclose(found.coefficients.iloc[:2, 0], logged.params)


def test_cross_validation_and_the_corrected_paired_test():
    found = regreport.compare(DATA, ["y ~ x", "y ~ x + z"], split="100/0")
    dataset = found._contest.candidates[0].fit.dataset
    fold, squares = dataset.folds.assign(DATA), np.zeros((2, 10))
    for (model, k), _ in np.ndenumerate(squares):
        fit = smf.ols(["y ~ x", "y ~ x + z"][model], DATA[fold != k]).fit()
        squares[model, k] = rmse(DATA.y[fold == k], fit.predict(DATA[fold == k])) ** 2
    assert_allclose(found.candidates.validation_error, np.sqrt(squares.mean(axis=1)))
    corrected = stats.ttest_rel(*squares).statistic / np.sqrt(1 + 10 / 9)
    assert_allclose(found._contest.candidates[0].gap.p_value, 2 * stats.t.sf(corrected, 9))
    assert found.test is None


def test_aic_of_a_logged_response_is_that_of_the_lognormal():
    found = regreport.compare(DATA, ["y ~ x", "log(y) ~ x"], split="100/0")
    logged = smf.ols("np.log(y) ~ x", DATA).fit()
    density = stats.lognorm.logpdf(DATA.y, np.sqrt(logged.ssr / 150), scale=np.exp(logged.fittedvalues))
    assert_allclose(found.candidates.aic, [smf.ols("y ~ x", DATA).fit().aic, 4 - 2 * density.sum()])
    assert found._contest.nested_tests == ()


def test_nesting_is_found_from_the_columns():
    formulas = ["bent ~ poly(x, 3)", "bent ~ x", "bent ~ log(x)"]
    (test,) = regreport.compare(DATA, formulas, split="100/0")._contest.nested_tests
    small, large = smf.ols("bent ~ x", DATA), smf.ols("bent ~ x + I(x**2) + I(x**3)", DATA)
    wanted = anova_lm(small.fit(), large.fit()).iloc[1]
    assert (test.smaller, test.larger, test.df) == (1, 0, 2)
    assert_allclose([test.statistic, test.p_value], wanted[["F", "Pr(>F)"]])
    (robust,) = regreport.compare(DATA, formulas, split="100/0", cov="HC3")._contest.nested_tests
    assert_allclose(robust.statistic, large.fit(cov_type="HC3").f_test(np.eye(4)[2:]).fvalue)


def test_classifiers_are_compared_by_log_loss():
    found = regreport.compare(DATA, ["passed ~ z", "passed ~ x + z"])
    training, _, test = parts_of(found, DATA.assign(event=(DATA.passed == "yes") * 1))
    small, large = (smf.logit(formula, training).fit(disp=0) for formula in ("event ~ z", "event ~ x + z"))
    assert_allclose(
        found.test.scores.log_loss, -stats.bernoulli.logpmf(test.event, large.predict(test)).mean()
    )
    assert_allclose(found._contest.nested_tests[0].statistic, 2 * (large.llf - small.llf))
    assert regreport.compare(DATA, "grade ~ {z, x}").winner.formula == "grade ~ x"


def test_clusters_stay_together_and_the_latest_rows_are_the_test():
    parts = parts_of(regreport.compare(DATA, "y ~ {x, z}", split="60/20/20", cluster="site"))
    assert sum(part.site.nunique() for part in parts) == 20
    training, validation, test = parts_of(regreport.compare(DATA, "y ~ {x, z}", split="60/20/20", time="t"))
    assert training.t.max() < validation.t.min() < validation.t.max() < test.t.min()


def test_all_candidates_share_the_rows_even_those_that_one_cannot_use():
    _, validation, test = parts_of(regreport.compare(DATA, "y ~ {x, z}", split="60/20/20"))
    data = DATA.copy()
    data.loc[[validation.index[0], test.index[0]], "g"] = ["new", "newer"]
    found = regreport.compare(data, ["y ~ x", "y ~ x + z + g"], split="60/20/20")
    assert (found._contest.validation_rows, found._contest.unscored, found.test.unscored) == (29, 1, 1)
    data.loc[:10, "z"] = np.nan
    candidates = regreport.compare(data, "y ~ {x, z}", split="100/0")._contest.candidates
    assert [candidate.fit.dataset.rows_used for candidate in candidates] == [140, 140]


def test_scores_use_every_row_of_sampled_data(monkeypatch):
    monkeypatch.setattr(
        "regreport.design.loading.load_dataset", partial(load_dataset, sample_size=60, block_rows=17)
    )
    found = regreport.compare(DATA, "y ~ {x, z}", split="60/20/20")
    training, validation, _ = parts_of(found)
    wanted = rmse(validation.y, smf.ols("y ~ x", training).fit().predict(validation))
    assert_allclose(found.candidates.validation_error.iloc[0], wanted)


def test_equal_models_tie_and_the_first_wins():
    found = regreport.compare(DATA, ["bent ~ poly(x, 2)", "bent ~ x + I(x^2)"])
    assert list(found.candidates.winner) == [True, False]
    assert list(found.candidates.gap_high) == [0, 0]
