"""Differences in differences, against the two stages done by hand in statsmodels and known effects."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pytest import approx

import regreport
from regreport.core.errors import RegreportError
from regreport.diagnostics.checks.catalogue import CRITERIA
from regreport.diagnostics.evidence import Evidence
from tests.designs.readers import whole_product
from tests.fitting import analysed, fitted

DID = {"did": "unit,period", "focus": "on"}
USUAL = {"absorb": "unit,period", "cluster": "unit", "focus": "on"}


def panel(starts=(3, 5, 7, 99), each=12, periods=10, growth=0.5, drift=0.0, noise=0.5, seed=0):
    random = np.random.default_rng(seed)
    start = np.repeat(starts, each)
    unit, period = np.divmod(np.arange(len(start) * periods), periods)
    on, x = 1 * (period >= start[unit]), random.normal(size=len(unit))
    effect = on * (1 + growth * (period - start[unit]))
    y = random.normal(size=len(start))[unit] + np.sin(period) + drift * period * (start[unit] < 99) + effect
    y += noise * random.normal(size=len(unit))
    weight = random.integers(1, 4, len(start))[unit]
    return pd.DataFrame(
        {"unit": unit, "period": period, "on": on, "x": x, "y": y, "w": weight, "effect": effect}
    )


def verdict(data, name, formula="y ~ on", **options):
    return CRITERIA[name].judge(Evidence(fitted(data, formula, **(options or USUAL))))


def test_both_stages_and_their_variance_are_gardners():
    data = panel().sample(frac=0.85, random_state=1)
    data["y"] += data.x
    first = smf.wls("y ~ x + C(unit) + C(period)", data, weights=data.w * (1 - data.on) + 1e-14).fit()
    x, weight, on = first.model.exog, data.w.to_numpy(), data.on.to_numpy()
    misses = (data.y - first.fittedvalues).to_numpy()
    effect = np.average(misses, weights=weight * on)
    lean = x @ np.linalg.solve((x.T * weight * (1 - on)) @ x, (weight * on) @ x)
    scores = weight * (on * (misses - effect) - (1 - on) * misses * lean) / (weight @ on)
    clusters, rows = data.unit.nunique(), len(data)
    correction = clusters / (clusters - 1) * (rows - 1) / (rows - 12)
    error = np.sqrt(np.sum(np.bincount(data.unit, scores) ** 2) * correction)
    report = regreport.fit(data, "y ~ on + x", weights="w", **DID)
    assert report.coefficients.estimate.tolist() == approx([effect, first.params["x"]])
    assert report.coefficients.std_error["on"] == approx(error)
    since = data.period - data.unit.map(data.query("on == 1").groupby("unit").period.min())
    assert report.event_study.estimate["2"] == approx(np.average(misses, weights=weight * (since == 2)))


def test_with_one_date_the_event_study_is_the_usual_one_about_its_earlier_mean():
    data = panel((4, 99))
    means = data.pivot_table("y", "period", data.unit < 12)
    gaps = means[True] - means[False]
    found = regreport.fit(data, "y ~ on", **USUAL).event_study
    assert found.time.tolist() == list(range(-4, 6))
    assert found.estimate.tolist() == approx((gaps - gaps[:4].mean()).tolist())


@pytest.mark.parametrize(
    ("formula", "options"), [("y ~ on", USUAL), ("y ~ on + factor(period) + factor(unit)", {})]
)
def test_a_growing_effect_is_repaired(formula, options):
    data = panel(each=6)
    report = regreport.fit(data, formula, **options)
    assert "staggered_timing" in report.failed and "parallel_trends" not in report.failed
    assert report.answer.estimate == approx(regreport.fit(data, "y ~ on", **DID).coefficients.estimate["on"])
    assert report.answer.conf_low < data.effect[data.on == 1].mean() < report.answer.conf_high
    kinds = report._analysis.study.comparisons
    assert sum(kind.weight * kind.estimate for kind in kinds) == approx(report.coefficients.estimate["on"])


def test_the_checks_have_their_rates():
    def failures(name, **settings):
        return sum(verdict(panel(seed=seed, **settings), name).verdict == "fail" for seed in range(8))

    assert failures("parallel_trends") == failures("staggered_timing", growth=0) == 0
    assert failures("parallel_trends", drift=0.2) == failures("staggered_timing") == 8


@pytest.mark.parametrize(
    ("settings", "what"),
    [
        ({"starts": (1, 99)}, "one_period"),
        ({"starts": (2, 99), "noise": 1.5, "growth": 0}, "noisy"),
        ({"starts": (5, *[99] * 20), "each": 1}, "few_units"),
    ],
)
def test_it_says_when_the_earlier_periods_cannot_tell(settings, what):
    found = verdict(panel(**settings), "parallel_trends")
    assert (found.verdict, found.facts[0].what, found.harms) == ("note", what, ("effects",))


def test_no_repair_hides_a_drift_behind_an_interaction():
    report = regreport.fit(panel((5, 99), drift=0.3), "y ~ on + factor(unit) + factor(period)", focus="on")
    assert "parallel_trends" in (report.recommended or report).failed and report.answer.rating == "no"


def test_one_wild_row_names_its_unit():
    data = panel()
    data.loc[8, "y"] = 400
    analysis = analysed(data.assign(unit="u" + data.unit.astype(str)), "y ~ on", **DID)
    found = analysis.judgements
    assert analysis.checks["influential_units"].summary.startswith(f"One unit, u{data.unit[8]}, ")
    assert (found["influential_units"].verdict, found["influential_units"].rows) == ("fail", (9,))
    assert found["independence"].verdict == "pass"


def test_a_drift_shows_in_counts_too():
    data = panel((5, 99), growth=0, drift=0.15, noise=0)
    data["y"] = np.random.default_rng(0).poisson(np.exp(2 + data.y))
    assert verdict(data, "parallel_trends", family="poisson", **USUAL).verdict == "fail"


def test_a_treatment_that_comes_and_goes_is_no_such_design():
    data = panel()
    assert fitted(data.assign(on=1 * (data.x > 0)), "y ~ on", **USUAL).panel is None


@pytest.mark.parametrize("kind", ["always", "no_controls", "stops"])
def test_rows_with_no_comparison_are_set_aside(kind, tmp_path):
    data = panel({"always": (0, 4, 99), "no_controls": (3, 5, 7)}.get(kind, (3, 5, 99)), each=4, noise=1e-3)
    stops = (kind == "stops") & (data.unit < 4) & (data.period > 6)
    data.loc[stops, "on"] = 0  # while its effect lingers
    lost = {"always": data.unit < 4, "no_controls": data.period >= 7, "stops": stops}[kind]
    report = regreport.fit(data, "y ~ on", **DID)
    assert report.answer.estimate == approx(data.effect[~lost & (data.on == 1)].mean(), abs=0.01)
    assert f"{lost.sum()} rows" in report.answer.warnings[0]
    data.to_csv(path := tmp_path / "data.csv", index=False)
    exec(report.script.replace("'data.csv'", repr(str(path))), scope := {})
    assert scope["estimates"]["on"] == approx(report.answer.estimate)


def test_one_treated_unit_has_an_honest_interval_and_is_never_sound():
    tables = [panel((5, *[99] * 20), each=1, growth=0, seed=seed) for seed in range(20)]
    ends = [fitted(data, "y ~ on", **DID).reported[0] for data in tables]
    assert sum(c.conf_low < 1 < c.conf_high for c in ends) >= 17
    assert regreport.fit(tables[0], "y ~ on", **DID).answer.rating == "no"


def test_the_event_study_of_large_data_is_of_every_row():
    data = panel()
    small, whole = (analysed(data, "y ~ on", sample_size=size, **USUAL).recommended for size in (200, 999))
    assert small.fit.dataset.sampled
    assert [s.gap.estimate for s in small.event_study] == approx([s.gap.estimate for s in whole.event_study])


def test_distant_periods_are_pooled():
    steps = analysed(panel((15, 99), each=3, periods=60), "y ~ on", **DID).event_study
    assert [step.time for step in steps if step.is_pooled] == [-12, 40]


def test_the_whole_product(tmp_path):
    data = panel(each=5)
    data = data.assign(
        y=np.exp(data.y / 5), period="p" + (data.period + 5).astype(str), on=data.on.map({0: "no", 1: "yes"})
    )
    report = regreport.fit(data, "log(y) ~ on + x", **DID)
    scope, effect = whole_product(report, data, tmp_path), report.coefficients.estimate["on[T.yes]"]
    assert scope["estimates"].tolist() == approx(report.coefficients.estimate.tolist())
    assert report.answer.estimate == approx(data.y[data.on == "yes"].mean() * -np.expm1(-effect))
    found = report.predict(data)
    assert found.prediction.tolist() == approx((found["median"] * (data.y / found["median"]).mean()).tolist())


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("y ~ on", {"did": "unit"}, "two columns"),
        ("y ~ on + x", {"did": "unit,period"}, "needs --focus"),
        ("y ~ x", {"did": "unit,period"}, "0 before treatment"),
        ("y ~ on * x", DID, "no other term"),
        ("y ~ on + effect", DID, "varies only under treatment"),
        ("y ~ I(period > 4)", {**DID, "focus": "I(period > 4)"}, "left untreated"),
        ("y ~ I(1 - on)", {**DID, "focus": "I(1 - on)"}, "switch on"),
        ("y ~ on", {**DID, "cov": "HC1"}, "--cov"),
        ("y ~ on", {**DID, "family": "poisson"}, "--family poisson"),
    ],
)
def test_refusals(formula, options, words):
    with pytest.raises(RegreportError, match=words):
        regreport.fit(panel(each=2), formula, **options)
