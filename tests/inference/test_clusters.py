"""Tests and intervals where the clusters are few, or few of them carry a comparison."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import regreport
from regreport.inference.fit import effective_clusters
from regreport.inference.term_tests import term_tests
from tests.fitting import column, fitted


def panel():
    random = np.random.default_rng(0)
    firm = np.repeat(np.arange(10), [4, 6, 8, 8, 10, 10, 12, 14, 16, 32])
    x = random.normal(size=120) + random.normal(size=10)[firm]
    y = 0.3 * x + random.normal(size=10)[firm] + random.normal(size=120)
    frame = pd.DataFrame({"firm": firm, "year": np.arange(120) % 4, "x": x, "y": y, "yes": 1 * (y > 0)})
    return frame.assign(k=random.choice(list("abcd"), 120), w=random.uniform(0.3, 3, 120))


def states(treated, count=27):
    random = np.random.default_rng(1)
    state = np.repeat(np.arange(count), 6)
    y = random.normal(size=count)[state] + random.normal(size=len(state))
    return pd.DataFrame({"state": state, "treated": 1 * (state < treated), "y": y})


@pytest.mark.parametrize(
    ("response", "options", "expected"),
    [
        ("y", {"block_rows": 7}, (0.115588755, 0.119231243, 0.666709836)),
        ("y", {"absorb": "firm,year"}, (0.105014716, 0.0183523156, 0.708826319)),
        ("y", {"absorb": "year"}, (0.116417392, 0.121870219, 0.687139506)),
        ("y", {"weights": "w"}, (0.14069618, 0.23561911, 0.60342168)),
        ("y", {"weights": "w", "absorb": "firm,year"}, (0.12682456, 0.062633777, 0.85448098)),
        ("yes", {}, (0.20345239, 0.34570788, 0.90668816)),
    ],
)
def test_cr2_matches_club_sandwich(response, options, expected):
    """From clubSandwich 0.5.8: coef_test of x and Wald_test (HTZ) of k, for lm with dummies, on rows scaled
    by the roots of their working weights."""
    fit = fitted(panel(), f"{response} ~ x + k", cluster="firm", cov="CR2", **options)
    slope = next(c for c in fit.coefficients if c.term == "x")
    joint = next(test for test in term_tests(fit) if test.term == "k")
    assert (slope.std_error, slope.p_value, joint.p_value) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("options", [{}, {"cov": "CR2"}])
def test_one_treated_cluster_gets_the_exact_test_of_the_clusters_means(options):
    frame = states(1)
    means = frame.groupby("state").y.mean()
    exact = stats.ttest_ind(means[:1], means[1:])
    report = regreport.fit(frame, "y ~ treated", cluster="state", focus="treated", **options)
    for found in (report.coefficients.loc["treated"], report.to_dict()["focus"]["contrasts"][0]):
        assert [found[name] for name in ("p_value", "conf_low", "conf_high")] == pytest.approx(
            [exact.pvalue, *exact.confidence_interval()]
        )


def test_effective_clusters_follow_the_shares_in_the_variance():
    """In a difference of means, each of m clusters on one side has a part 1/m² in the variance."""
    for treated in (1, 3, 13):
        parts = np.repeat([treated**-2.0, (27 - treated) ** -2.0], [treated, 27 - treated])
        found = effective_clusters(fitted(states(treated), "y ~ treated", cluster="state"))[1]
        assert found == pytest.approx(parts.sum() ** 2 / (parts @ parts))
    assert np.isinf(effective_clusters(fitted(states(1), "y ~ treated"))).all()


def test_one_treated_cluster_is_found_among_more_than_are_kept():
    fit = fitted(states(1, 2_000), "y ~ treated", cluster="state", sample_size=500, block_rows=5_000)
    means = states(1, 2_000).groupby("state").y.mean()
    assert len(fit.covariance.ways[0].grams) < 2_000
    assert effective_clusters(fit)[1] == pytest.approx(1, abs=0.01)
    assert column(fit, "p_value")[1] == pytest.approx(stats.ttest_ind(means[:1], means[1:]).pvalue, abs=0.01)


def test_a_survey_allows_for_its_one_treated_unit():
    frame = states(1).assign(w=2.0)
    means = frame.groupby("state").y.mean()
    fit = fitted(frame, "y ~ treated", cluster="state", sampling_weights="w")
    assert column(fit, "p_value")[1] == pytest.approx(stats.ttest_ind(means[:1], means[1:]).pvalue)


def test_contrasts_past_one_batch_get_their_own_references():
    covariance = fitted(panel(), "y ~ x + k", cluster="firm", cov="CR2").covariance
    contrasts = np.random.default_rng(0).normal(size=(40, 5))
    singly = [covariance.joint_reference(row[None]).degrees for row in contrasts]
    assert covariance.reference(contrasts).degrees == pytest.approx(singly)


def test_one_short_series_does_not_carry_a_trend_that_all_the_clusters_share():
    random, (unit, year) = np.random.default_rng(0), np.divmod(np.arange(1200), 20)
    y = 50 * random.normal(size=60)[unit] + year + random.normal(size=1200)
    frame = pd.DataFrame({"unit": unit, "year": year, "y": y})[10:]
    assert effective_clusters(fitted(frame, "y ~ year", cluster="unit"))[1] == pytest.approx(60, rel=0.02)
