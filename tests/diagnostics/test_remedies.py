"""The recommended model is the one that made the data."""

import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import signal, special, stats

from regreport.core.options import Options
from regreport.story.findings.conclusions import changed_conclusions
from tests.fitting import analysed, column, fitted, mixed_frame, r_data

FRAME = mixed_frame(rows=400).sort_values("t").reset_index(drop=True)
A, B = FRAME.a, FRAME.b - 50
RANDOM = np.random.default_rng(8)
NOISE, HEAVY, UNIFORM = RANDOM.normal(size=400), RANDOM.standard_t(2.5, 400), RANDOM.random(400)


@pytest.mark.parametrize(
    ("y", "formula", "options"),
    [
        ((A - 4) ** 2 / 3 + NOISE, "y ~ poly(a, 2) + b", {}),
        (8 * np.log(A) + NOISE, "y ~ log(a) + b", {}),
        (A * B / 20 + NOISE, "y ~ a + b + a:b", {}),
        (np.exp(0.3 * A + 0.03 * B + 0.3 * NOISE), "log(y) ~ a + b", {}),
        (B + A * NOISE, "y ~ a + b", {"variance": "a"}),
        (A + NOISE + 25 * (FRAME.index == 6), "y ~ a + b", {"robust": "mm"}),
        (A + signal.lfilter([1], [1, -0.7], NOISE), "y ~ a + b", {"ar1": True}),
        ((A - 4) ** 2 + B + A * NOISE, "y ~ poly(a, 2) + b", {"variance": "a"}),
        ((special.expit(1.5 - 0.3 * (A - 5) ** 2) > UNIFORM) * 1, "y ~ poly(a, 2) + b", {}),
    ],
)
def test_recommendation(y, formula, options):
    frame = FRAME.assign(y=y)
    recommended = analysed(frame, "y ~ a + b", time="t").repairs.recommended
    assert recommended.fit.design.formula.text == formula
    assert recommended.fit.options == Options(time="t", **options)
    assert all(check.verdict != "fail" for check in recommended.checks.values())
    pasted = fitted(frame, formula, time="t", **options)
    assert column(pasted, "estimate") == pytest.approx(column(recommended.fit, "estimate"))


def test_a_sound_model_gets_no_repair():
    repairs = analysed(FRAME, "y ~ a + b + g").repairs
    assert (repairs.remedies, repairs.recommended) == ((), None)


def test_heavy_tails_get_student_errors():
    assert analysed(FRAME.assign(y=A + HEAVY), "y ~ a").repairs.recommended.fit.options.robust == "t"


def test_counts_with_zeros_get_a_count_model():
    frame = FRAME.assign(y=np.floor(np.exp(0.55 * A - 0.6 + 0.4 * NOISE)))
    assert frame.y.min() == 0
    assert analysed(frame, "y ~ a").repairs.recommended.fit.family.name == "negbin"


def test_it_says_so_when_nothing_helps():
    repairs = analysed(r_data("anscombe"), "y4 ~ x4").repairs
    assert repairs.recommended is None
    assert repairs.remedies == () and repairs.summary


def test_a_changed_conclusion_is_told():
    stars = r_data("starsCYG", "robustbase")
    changes = changed_conclusions(
        *(fitted(stars, "log.light ~ log.Te", robust=kind) for kind in (None, "mm"))
    )
    assert changes == ("The effect of log.Te could not be told from zero, and is now clearly positive.",)


def test_a_penalized_fit_gets_the_repairs_that_go_with_a_penalty():
    frame = FRAME.assign(y=np.exp(0.08 * (A - 5) ** 2 + 0.03 * B + 0.1 * HEAVY))
    recommended = analysed(frame, "y ~ a + b", penalty="ridge").repairs.recommended
    assert re.search(r"(poly|cr)\(", recommended.fit.design.formula.text)
    assert recommended.fit.options.penalty == "ridge"


def test_an_effect_that_the_lasso_takes_up_or_drops_is_a_changed_conclusion():
    frame = FRAME.assign(y=A + 0.03 * B + NOISE)
    strong, weak = (fitted(frame, "y ~ a + b", penalty="lasso", lambda_=size) for size in (1, 0.01))
    assert changed_conclusions(strong, weak) == ("The effect of b was zero, and is now positive.",)
    assert changed_conclusions(weak, strong) == ("The effect of b was positive, and is now zero.",)


def test_a_repair_that_misses_a_few_rows_by_far_more_is_not_recommended():
    frame = FRAME.assign(y=np.exp(0.3 * A + 0.15 * HEAVY.clip(-8, 8)))
    frame.loc[0, "a"] = 18
    repairs = analysed(frame, "y ~ a").repairs
    assert max(r.performance.scores.rmse for r in repairs.remedies) > 1.25 * repairs.original.scores.rmse
    chosen = repairs.recommended.performance if repairs.recommended else repairs.original
    assert chosen.scores.rmse < 1.25 * repairs.original.scores.rmse


def test_a_transform_is_scored_in_the_original_units_with_its_jacobian():
    frame = FRAME.assign(y=np.exp(0.3 * A + 0.3 * NOISE))
    analysis = analysed(frame, "y ~ a")
    (remedy,) = [remedy for remedy in analysis.repairs.remedies if remedy.kind == "transform"]
    rows = frame.iloc[analysis.fit.sample.row - 1].assign(fold=analysis.fit.sample.fold)
    for _, test in rows.groupby("fold"):
        rows.loc[test.index, "median"] = np.exp(
            smf.ols("np.log(y) ~ a", rows.drop(test.index)).fit().predict(test)
        )
    sigma = np.sqrt(smf.ols("np.log(y) ~ a", rows).fit().scale)
    duan = np.exp(smf.ols("np.log(y) ~ a", rows).fit().resid).mean()
    assert remedy.performance.scores.mae == pytest.approx(
        (rows.y - duan * rows["median"]).abs().mean(), rel=1e-3
    )
    expected = stats.lognorm.logpdf(rows.y, sigma, scale=rows["median"]).mean()
    assert remedy.performance.log_density == pytest.approx(expected, abs=0.005)
    assert min(remedy.performance.coverage_by_third) > 0.9 > analysis.repairs.original.coverage_by_third[2]


def test_the_recommended_model_of_large_data_is_fitted_to_every_row():
    frame = mixed_frame(rows=4_000)
    frame["y"] += (frame.a - 4) ** 2 / 3
    recommended = analysed(frame, "y ~ a + b + g", sample_size=500).repairs.recommended.fit
    expected = smf.ols("y ~ a + I(a**2) + b + g", frame).fit()
    assert recommended.statistics.deviance == pytest.approx(expected.ssr)


def test_a_sample_gets_the_same_advice():
    random = np.random.default_rng(0)
    x, z = random.uniform(1, 3, (2, 2_500))
    frame = pd.DataFrame(
        {"x": x, "z": z, "y": 30 + 6 * (x - 2) ** 2 + z + z**2 / 4 * random.normal(size=2_500)}
    )
    whole, sampled = (analysed(frame, "y ~ x + z", **size).repairs for size in ({}, {"sample_size": 2_000}))
    assert sampled.recommended.repairs == whole.recommended.repairs


def test_a_curve_that_differs_by_level_has_no_aliased_column():
    sex = np.where(UNIFORM < 0.5, "F", "M")
    frame = FRAME.assign(sex=sex, y=5 * np.tanh(A - 4) + A * (sex == "M") + NOISE)
    best = analysed(frame, "y ~ a + sex").repairs.recommended.fit
    assert best.solution.estimable.all() and max(map(len, best.design.formula.terms)) == 2


def test_a_long_tail_with_zeros_gets_its_root_beside_the_logarithms():
    size = np.where(UNIFORM < 0.1, 0, np.exp(1.4 * np.random.default_rng(1).normal(size=400)))
    frame = FRAME.assign(size=size, y=A**2 * np.exp(0.4 * np.sqrt(size) + 0.3 * NOISE))
    found = analysed(frame, "y ~ a + size").repairs.recommended
    assert (found.fit.design.formula.text, len(found.repairs)) == ("log(y) ~ log(a) + sqrt(size)", 1)


def test_whole_numbers_that_pile_up_at_both_ends_are_a_share_of_the_upper():
    frame = FRAME.assign(weeks=np.clip(np.round(8 * (A - 3) + 25 * NOISE), 0, 52))
    best = analysed(frame, "weeks ~ a").repairs.recommended.fit
    expected = smf.glm("I(weeks / 52) ~ a", frame, family=sm.families.Binomial()).fit()
    assert column(best, "estimate") == pytest.approx(expected.params.to_numpy(), rel=1e-6)


def test_a_level_with_no_counts_does_not_hide_the_dispersion_of_the_others():
    level = np.array(list("abcd"))[np.arange(400) % 4]
    counts = np.random.default_rng(0).negative_binomial(1, 0.1, 400) * (level != "d")
    found = analysed(FRAME.assign(level=level, y=counts), "y ~ a + level", family="poisson")
    assert found.failed == ("separation", "dispersion")
    assert found.repairs.recommended.fit.family.name == "negbin"


def test_a_curve_in_time_is_kept_beside_errors_that_run_on():
    time = np.arange(200.0)
    y = ((time - 120) / 20) ** 2 - 30 + signal.lfilter([1], [1, -0.9], NOISE[:200]) / 4
    best = analysed(pd.DataFrame({"y": y, "t": time}), "y ~ t").repairs.recommended.fit
    assert (best.design.formula.text, best.options.time) == ("y ~ poly(t, 2)", "t")


def test_the_top_dose_is_where_a_curve_shows_and_no_cluster_of_outliers():
    dose = np.repeat([0, 0.1, 0.25, 0.5, 1, 2, 8], 8)
    frame = pd.DataFrame({"dose": dose, "y": 10 * np.exp(-dose / 3) - 5 + NOISE[:56] / 2})
    found = analysed(frame, "y ~ dose")
    assert (found.failed, found.best.failed) == (("linearity",), ())


def test_a_scale_from_zero_is_told_from_a_count_by_how_it_ends():
    scale = np.searchsorted([0.6, 1.3, 1.9, 2.4], A / 5 + NOISE - 0.5)
    counts = np.random.default_rng(0).poisson(A / 8)
    kinds = [analysed(FRAME.assign(y=y), "y ~ a").evidence.response_kind.name for y in (scale, counts)]
    assert (kinds, scale.max(), np.bincount(scale).argmax()) == (["rating", "count"], 4, 0)
