"""Generalized mixed models, against glmmTMB 1.1, lme4's glmer and ordinal's clmm in R 4.2."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats
from scipy.special import expit, logit

import regreport
from tests.fitting import column, fitted, r_data

EPILEPSY, WHEEZE = r_data("epil", "MASS"), r_data("ohio", "geepack")
# The table, formula and options; then estimates and errors of the last two terms, log L and the groups' SDs.
REFERENCES = {
    "random slopes": (
        (EPILEPSY, "y ~ lbase + trt + period + (1 + period | subject)", {"family": "poisson"}),
        [-0.329925, -0.0505335, 0.150723, 0.0330370, -657.16558, 0.658877, 0.147720],
    ),
    "negative binomial": (
        (EPILEPSY, "y ~ lbase + trt + period + (1 | subject)", {"family": "negbin"}),
        [-0.333798, -0.0546248, 0.151210, 0.0333165, -626.35338, 0.489261],
    ),
    "nested": (
        (
            r_data("grouseticks", "lme4"),
            "TICKS ~ factor(YEAR) + cHEIGHT + (1 | LOCATION/BROOD)",
            {"family": "poisson"},
        ),
        [-0.977931, -0.0235461, 0.254826, 0.00346522, -987.93815, 0.769656, 0.574146],
    ),
    "gamma": (
        (r_data("sleepstudy", "lme4"), "Reaction ~ Days + (Days | Subject)", {"family": "gamma"}),
        [5.532518, 0.0338500, 0.0262763, 0.00462856, -866.01834, 0.100858, 0.0175084],
    ),
    "ordinal": (
        (r_data("wine", "ordinal"), "rating ~ temp + contact + (1 | judge)", {"family": "ordinal"}),
        [3.062997, 1.834885, 0.595376, 0.512529, -81.565409, 1.131133],
    ),
    "quadrature, as nAGQ = 25": (
        (WHEEZE, "resp ~ age + smoke + (1 | id)", {}),
        [-0.175631, 0.398571, 0.0676781, 0.273100, -797.64836, 2.164917],
    ),
}


@pytest.mark.parametrize("name", REFERENCES)
def test_estimates_match_r(name):
    (table, formula, options), expected = REFERENCES[name]
    fit = fitted(table, formula, **options)
    found = [*column(fit, "estimate")[-2:], *column(fit, "std_error")[-2:], fit.statistics.log_likelihood]
    assert found + [row.std_dev for row in fit.solution.detail.rows] == pytest.approx(expected, rel=1e-3)


@cache
def wheeze():
    return regreport.fit(WHEEZE, "resp ~ age + smoke + (1 | id)", focus="smoke")


def population_chance(report, smoke, age):
    """By SciPy's integration."""
    centre = report.coefficients.estimate @ np.array([1, age, smoke])
    spread = report.variance_components.std_dev.iloc[0]
    return integrate.quad(lambda z: expit(centre + spread * z) * stats.norm.pdf(z), -9, 9)[0]


def test_the_answer_is_the_populations_and_both_odds_ratios_are_told():
    report = wheeze()
    means = [np.mean([population_chance(report, smoke, age) for age in range(-2, 2)]) for smoke in (0, 1)]
    assert report.answer.estimate == pytest.approx(means[1] - means[0], rel=1e-3)
    within, population = np.exp(report.coefficients.estimate["smoke"]), np.exp(np.diff(logit(means))[0])
    ratios = report.ratios.set_index("kind").estimate
    assert [ratios["odds ratio"], ratios["population odds ratio"]] == pytest.approx(
        [within, population], 1e-3
    )
    middle = expit(report.coefficients.estimate @ np.array([[1] * 4, range(-2, 2), [0] * 4])).mean()
    assert report.breakdown.before[["middle", "population"]].tolist() == pytest.approx(
        [middle, means[0]], 1e-3
    )
    assert f"{within:.2f} within one id, and by {population:.2f} in the population" in report.to_html()
    assert (report.failed, report.answer.rating) == ([], "yes")


def test_a_saved_model_predicts_known_and_new_groups(tmp_path):
    report, rows = wheeze(), pd.DataFrame({"id": [0, 536, -1], "age": 0, "smoke": 1})
    report.save(tmp_path / "model.json")
    found = regreport.load(tmp_path / "model.json").predict(rows)
    pd.testing.assert_frame_equal(found, report.predict(rows))
    never, always, new = found.probability
    assert never < new < always
    assert new == pytest.approx(population_chance(report, 1, 0), rel=1e-3)


def test_new_groups_are_scored_as_they_are_predicted():
    is_new = WHEEZE.id % 5 == 0
    report = regreport.fit(WHEEZE[~is_new], "resp ~ age + (1 | id)", test_data=WHEEZE[is_new])
    chances = stats.bernoulli.logpmf(WHEEZE.resp[is_new], report.predict(WHEEZE[is_new]).probability)
    assert report._analysis.test.scores.log_loss == pytest.approx(-chances.mean())


def grouped(seed=0, groups=30, size=10, spread=0.7):
    random, g = np.random.default_rng(seed), np.repeat(np.arange(groups), size)
    table = pd.DataFrame({"g": g, "x": random.normal(size=len(g)), "size": random.uniform(1, 3, len(g))})
    return table, 0.4 * table.x + spread * random.normal(size=groups)[g], random


@pytest.mark.parametrize("family", ["binomial", "negbin", "ordinal"])
def test_the_script_finds_the_same_maximum(family, tmp_path):
    table, level, random = (
        grouped(groups=60, size=3, spread=2.5) if family == "binomial" else grouped(groups=12)
    )
    cuts = [0] if family == "binomial" else [-1, 1]
    counts = random.poisson(random.gamma(2, np.exp(level)))
    y = counts if family == "negbin" else np.digitize(level + random.logistic(size=len(level)), cuts)
    table.assign(y=y).to_csv(tmp_path / "rows.csv", index=False)
    report = regreport.fit(tmp_path / "rows.csv", "y ~ x + (1 | g)", family=family)
    exec(report.script, scope := {})
    assert scope["estimates"]["x"] == pytest.approx(report.coefficients.estimate["x"], rel=2e-4)


def test_trials_exposures_and_blocks_change_nothing():
    table, level, random = grouped()
    table = table.assign(events=random.binomial(2, expit(level)), n=2, count=random.poisson(np.exp(level)))
    expanded = pd.concat([table.assign(y=1 * (table.events > k)) for k in range(2)], ignore_index=True)
    pairs = [
        (fitted(table, "events ~ x + (1 | g)", trials="n"), fitted(expanded, "y ~ x + (1 | g)")),
        (
            fitted(table, "count ~ x + (1 | g)", family="poisson", exposure="size"),
            fitted(
                table,
                "count ~ x + offset(log(size)) + (1 | g)",
                family="poisson",
                block_rows=70,
                sample_size=99,
            ),
        ),
    ]
    for first, second in pairs:
        for name in ("estimate", "std_error"):
            assert column(first, name) == pytest.approx(column(second, name), rel=1e-3)


def test_the_checks_find_a_missing_slope_extra_spread_and_no_variance():
    table, level, random = grouped(size=12)
    sloped = np.exp(1 + level + 0.5 * random.normal(size=30)[table.g] * table.x)
    found = regreport.fit(table.assign(y=random.poisson(sloped)), "y ~ x + (1 | g)", family="poisson")
    assert found.recommended.formula == "y ~ x + (1 + x | g)"
    spread = table.assign(y=random.poisson(random.gamma(1.5, np.exp(1 + level))))
    assert regreport.fit(spread, "y ~ x + (1 | g)", family="poisson").failed == ["dispersion"]
    alike = table.assign(y=np.tile([0, 1, 1], 120))
    assert fitted(alike, "y ~ x + (1 | g)").solution.detail.singular == ("g",)


@pytest.mark.parametrize(("between", "repair"), [(0.0, "cluster"), (1.5, "random intercept")])
def test_it_replaces_clustered_errors_only_where_the_answer_moves(between, repair):
    table, level, random = grouped(groups=60, spread=1.5)
    own = level - 0.4 * table.x
    table["x"] += random.normal(size=60)[table.g] - between * own / 2
    table["y"] = random.binomial(1, expit(table.x + own))
    report = regreport.fit(table.assign(g="site " + table.g.astype(str)), "y ~ x", focus="x")
    assert [step.what for step in report._analysis.advice.chosen.recipe.repairs] == [repair]


@pytest.mark.parametrize(
    ("y", "reason"), [("g % 2", "hardly varies within"), ("x > 0", "no finite estimate")]
)
def test_a_fit_without_a_maximum_is_refused(y, reason):
    table = grouped()[0]
    with pytest.raises(regreport.RegreportError, match=reason):
        fitted(table.assign(y=1 * table.eval(y)), "y ~ x + (1 | g)")
