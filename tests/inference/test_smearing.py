"""Expected values are statsmodels', or follow from how the rows were made."""

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

from benchmarks.means import fanning, squares, two_groups
from regreport.inference.focus import focus_of
from tests.fitting import fitted

SKEWED = two_groups(np.random.default_rng(0), 300, (0.3, 1.2))[0]


def change(frame, formula, **keywords):
    return focus_of(fitted(frame, formula, **keywords), "x").changes[0]


@pytest.mark.parametrize("size", [{}, {"sample_size": 100, "block_rows": 70}])
@pytest.mark.parametrize("response", ["log(y)", "log10(y / 5)"])
def test_means_after_a_logarithm_are_a_gamma_models_with_its_sandwich(response, size):
    gamma = sm.families.Gamma(sm.families.links.Log())
    model = smf.glm("y ~ x + z", SKEWED, family=gamma).fit(tol=1e-12)
    answer = focus_of(fitted(SKEWED, f"{response} ~ x + z", cov="HC0", **size), "x")
    wanted = [model.predict(SKEWED.assign(x=x)).mean() for x in (0, 1)]
    assert [mean.estimate for mean in answer.means] == pytest.approx(wanted, rel=1e-4)
    # With the expected information, as in R's sandwich.
    pulls = np.linalg.pinv(model.model.exog)[1] * model.resid_pearson
    assert answer.ratios[0].std_error / answer.ratios[0].estimate == pytest.approx(
        np.hypot.reduce(pulls), 1e-3
    )


def test_equal_means_with_more_skew_in_one_group_are_seldom_told_apart():
    draws = (two_groups(np.random.default_rng(seed), 300, (0.6, 1))[0] for seed in range(30))
    assert sum(abs(change(frame, "log(y) ~ x + z").sign) for frame in draws) <= 3


@pytest.mark.parametrize("keywords", [{}, {"variance": "fitted"}])
def test_a_slope_follows_a_spread_that_grows_with_the_fitted_value(keywords):
    frame, truth = fanning(np.random.default_rng(1), "fitted", 30_000)
    assert change(frame, "log(y) ~ x + z", **keywords).estimate == pytest.approx(truth, rel=0.08)


@pytest.mark.parametrize("response", ["sqrt(y)", "log(y + 1)", "I(-sqrt(2 * y))", "I(1 / (y + 30))"])
def test_any_transform_gives_each_group_its_own_mean(response):
    frame = squares(np.random.default_rng(2))[0]
    means = focus_of(fitted(frame, f"{response} ~ x"), "x").means
    groups = frame.groupby("x").y
    assert [mean.estimate for mean in means] == pytest.approx(groups.mean().tolist())
    assert [mean.std_error for mean in means] == pytest.approx(groups.sem().tolist(), rel=0.03)


def test_a_mixed_models_means_average_over_its_groups():
    random = np.random.default_rng(3)
    frame = two_groups(random, 6000, (0.4, 0.9))[0].assign(g=np.arange(6000) % 1000)
    frame["y"] *= np.exp(0.7 * random.normal(size=1000))[frame.g]
    means = focus_of(fitted(frame, "log(y) ~ x + z + (1 | g)"), "x").means
    assert [mean.estimate for mean in means] == pytest.approx(
        [np.exp(1 + (0.3**2 + 0.7**2) / 2)] * 2, rel=0.07
    )


@pytest.mark.parametrize("keywords", [{"robust": "mm"}, {"robust": "t"}])
def test_a_robust_fit_keeps_a_wild_row_out_of_its_means(keywords):
    frame, truth = two_groups(np.random.default_rng(4), 300, (0.3, 0.3), 1.5)
    frame.loc[0, "y"] *= 1000
    assert change(frame, "log(y) ~ x + z", **keywords).estimate == pytest.approx(truth, rel=0.2)


def test_a_link_on_top_of_a_transform_gives_each_group_its_own_error():
    frame = squares(np.random.default_rng(2))[0]
    means = focus_of(fitted(frame, "sqrt(y) ~ x", family="gamma"), "x").means
    assert [mean.std_error for mean in means] == pytest.approx(frame.groupby("x").y.sem().tolist(), rel=0.03)
