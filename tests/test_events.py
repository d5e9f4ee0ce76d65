"""Times to an event, and censored measurements. R's values are from survival 3.5 and AER 1.2."""

import contextlib
import io
from functools import cache

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import regreport
from regreport.core.document import Chart, walk
from regreport.families.events.curves import Spells, concordance, greenwood, kaplan_meier
from tests.fitting import r_data

S = "Surv(time, status) ~ "
SPELLS = "Surv(start, stop, event) ~ age + surgery + transplant"


@cache
def table(name):
    data = r_data(name, "AER" if name == "Affairs" else "survival")
    return data.assign(w=1 + np.arange(1, len(data) + 1) % 3).assign(f=lambda rows: rows.w / 1.7)


@cache
def report(name, formula, **options):
    return regreport.fit(table(name), formula, **options)


def lung():
    return report("cancer", S + "age + sex", focus="sex", horizon=365)


def times(rows=400, seed=0, effect=0.7):
    random = np.random.default_rng(seed)
    x, g = random.normal(size=rows), random.integers(2, size=rows)
    ends, lost = random.exponential(100 * np.exp(-effect * g - 0.4 * x)), random.uniform(0, 300, rows)
    return pd.DataFrame({"time": np.minimum(ends, lost), "status": 1 * (ends <= lost), "x": x, "g": g})


# Of coxph, survreg and tobit: the last coefficient, its standard error, and the log-likelihood.
FROM_R = [
    ("cancer", S + "age + sex + ph.ecog", {}, [0.463728475, 0.113577266, -729.230121]),
    ("cancer", S + "age + sex", {"weights": "f"}, [-0.664986034, 0.180122595, -890.911304]),
    ("cancer", S + "age + sex", {"family": "weibull", "cluster": "inst"},
     [0.383190849, 0.111161419, -1140.53857]),
    ("heart", SPELLS, {"cluster": "id"}, [0.0160956053, 0.309309693, -292.762026]),
    ("veteran", S + (
        "karno + trt + karno:after(90) + strata(celltype)"
), {}, [0.046091194, 0.0136112749, -311.7277]),
    ("cancer", S + "age + sex", {"family": "lognormal"}, [0.519253675, 0.155152235, -1158.75014]),
    ("cancer", S + "age + sex", {"family": "weibull", "weights": "w"},
     [0.497162405, 0.092425031, -2257.98298]),
    ("Affairs", (
        "censored(affairs, lower=0, upper=7) ~ age + rating"
), {}, [-4.1921531, 0.783099404, -549.241281]),
    ("cancer", S + "age + offset(log(w)) + strata(sex, w)", {}, [0.0122547845, 0.00947473621, -463.774637]),
]  # fmt: skip


@pytest.mark.parametrize("name, formula, options, expected", FROM_R)
def test_a_fit_agrees_with_r_and_so_does_its_script(name, formula, options, expected, tmp_path, monkeypatch):
    found = report(name, formula, **options)
    last = found.coefficients.iloc[-1]
    own = [last.estimate, last.std_error, found.statistics.value["log_likelihood"]]
    assert own == pytest.approx(expected, rel=1e-6)
    if "weights" in options and "family" not in options:
        assert "takes no weights" in found.script
        return
    monkeypatch.chdir(tmp_path)
    table(name).to_csv("data.csv", index=False)
    with contextlib.redirect_stdout(io.StringIO()):
        exec(found.script, script := {})
    assert list(script["estimates"]) == pytest.approx(list(found.coefficients.estimate), rel=1e-5)
    if "cluster" not in options:
        assert list(script["errors"]) == pytest.approx(list(found.coefficients.std_error), rel=1e-4)


def test_chances_and_mean_times_are_the_averages_of_survfit():
    assert list(lung().means.estimate) == pytest.approx([0.3401809, 0.5227461], rel=1e-6)
    assert list(lung().restricted_means.estimate[:2]) == pytest.approx([248.0421593, 286.4828357])
    assert lung().ratios.estimate.iloc[0] == pytest.approx(np.exp(lung().coefficients.estimate["sex"]))
    assert lung().answer.estimate == pytest.approx(0.5227461 - 0.3401809, rel=1e-5)
    assert lung().to_dict()["cross_check"]["estimates"] < 1e-6


def test_a_saved_model_predicts_as_survfit_does(tmp_path):
    lung().save(tmp_path / "model.json")
    row = regreport.load(tmp_path / "model.json").predict(pd.DataFrame({"age": [60], "sex": [1]})).iloc[0]
    assert [row.prediction, row.conf_low, row.conf_high] == pytest.approx(
        [0.35522623, 0.27148091, 0.43973707]
    )


def test_the_main_figure_counts_those_at_risk_and_reaches_every_reader(tmp_path):
    from regreport.story.report import tell

    for audience in ("analyst", "student", "client"):
        chart = next(part for part in walk(tell(lung()._analysis, audience)) if isinstance(part, Chart))
        for sex, tally in enumerate(chart.panels[0].tallies, 1):
            own = table("cancer").time[table("cancer").sex == sex]
            assert list(tally.figures) == [str((own >= at).sum()) for at in tally.at]
    assert sex == 2
    drawn = lung().figures["headline"].axes[0]
    assert {"138", "90"} <= {text.get_text() for text in drawn.texts}
    lung().save(tmp_path / "report.html")
    assert ">138</text>" in (tmp_path / "report.html").read_text()


def test_a_fading_effect_gets_periods_and_a_factor_gets_strata():
    found = report("veteran", S + "karno + trt + celltype")
    assert found.tests.statistic["schoenfeld"] == pytest.approx(22.8596852750)  # cox.zph
    assert found.checks["proportional_hazards"].terms == ("karno", "celltype")
    assert "fades after" in found.checks["proportional_hazards"].summary
    better = found.recommended
    assert list(better.coefficients.index) == ["karno", "trt", "karno:after(100)"] and better.failed == []
    assert "strata(celltype)" in better.to_dict()["model"]["formula"]


def test_the_test_of_hazards_allows_for_late_starts():
    assert report("heart", SPELLS).tests.statistic["schoenfeld"] == pytest.approx(1.37925280134)  # cox.zph


def test_the_focus_keeps_its_ratio_in_each_period():
    found = report("veteran", S + "karno + trt + karno:after(90) + strata(celltype)", focus="karno")
    early, change = found.coefficients.estimate[["karno", "karno:after(90)"]]
    assert list(found.ratios.estimate) == pytest.approx(np.exp([early, early + change]))


def test_a_wrong_distribution_gives_way_to_another():
    found = report("cancer", S + "age + sex", family="lognormal")
    assert found.failed == ["distribution"]
    assert found.to_dict()["recommended"]["family"] == "weibull"
    assert not any("changes sign" in text for text in found.to_dict()["recommended"]["changes"])


def test_subjects_with_several_events_are_clustered():
    found = report("cgd", "Surv(tstart, tstop, status) ~ treat")
    assert found.checks["independence"].terms == ("id",)
    assert found.recommended.coefficients.std_error.iloc[0] == pytest.approx(0.3119366, rel=1e-5)  # coxph


def test_a_missed_curve_is_found_and_repaired():
    data = times(600).assign(z=lambda rows: np.exp(2 * rows.x))
    found = regreport.fit(data, S + "z + g")
    assert "linearity" in found.failed and "log(z)" in found.to_dict()["recommended"]["formula"]


@pytest.mark.parametrize("marks", [(0, 1), ("alive", "dead")])
def test_least_squares_on_unfinished_times_gets_a_cox_model_beside_it(marks):
    data = times(150)
    found = regreport.fit(data.assign(status=np.take(marks, data.status)), "time ~ g", prespecified=True)
    ratio = np.exp(regreport.fit(data, S + "g").coefficients.estimate["g"])
    assert any(f"hazard ratio of {ratio:.2f}" in text for text in found.answer.caveats)


def test_a_study_that_closes_is_noticed_without_any_name():
    random = np.random.default_rng(0)
    x = random.normal(size=200)
    ends = np.ceil(random.exponential(40 * np.exp(-0.5 * x)))
    data = pd.DataFrame({"a": np.minimum(ends, 52), "b": 1 * (ends > 52), "x": x})
    assert "Surv(a, b == 0) ~ x" in list(regreport.fit(data, "a ~ x").remedies.formula)


@pytest.mark.parametrize("limit", [55, 64])
def test_tobit_repairs_a_measurement_that_is_cut_off(limit):
    random = np.random.default_rng(0)
    x = random.normal(size=400)
    data = pd.DataFrame({"x": x, "y": np.minimum(50 + 12 * x + 8 * random.normal(size=400), limit)})
    slope = regreport.fit(data, "y ~ x").recommended.coefficients.loc["x"]
    assert slope.conf_low < 12 < slope.conf_high


def test_frequencies_are_repeated_rows():
    data = table("cancer")
    short = regreport.fit(data, S + "age + sex", freq="w", focus="sex", horizon=365)
    long = regreport.fit(data.loc[data.index.repeat(data.w)], S + "age + sex", focus="sex", horizon=365)
    for name in ("coefficients", "means", "restricted_means"):
        pair = (getattr(found, name)[["estimate", "std_error"]].to_numpy() for found in (short, long))
        assert next(pair) == pytest.approx(next(pair))


def test_above_the_sample_the_fit_and_the_numbers_at_risk_are_of_every_row():
    from regreport.inference.events.figure import curves_of

    data = times(30_000).assign(time=lambda rows: np.ceil(rows.time))
    found = regreport.fit(data, S + "x + g", focus="g")
    analysis = found._analysis
    assert list(found.coefficients.estimate) == pytest.approx([0.4, 0.7], abs=0.04)
    assert sum(group.at_risk[0] for group in curves_of(analysis.fit, analysis.survival).groups) == len(data)
    assert analysis.cross_check.on_sample and analysis.cross_check.estimates < 1e-6


def test_compare_scores_the_chance_at_the_horizon():
    found = regreport.compare(times(), [S + "x", S + "x + g"])
    assert found.candidates.winner.tolist() == [False, True] and found.test.scores.concordance > 0.55
    other = regreport.compare(times(), [S + "x + g", S + "x + strata(g)"])
    assert other.candidates.aic.isna().all()
    with pytest.raises(regreport.RegreportError, match="start, stop"):
        regreport.compare(table("heart"), [SPELLS, "Surv(start, stop, event) ~ age"])


def test_an_audit_checks_a_phreg(tmp_path):
    data = table("veteran")
    fitted = sm.PHReg.from_formula("time ~ karno + celltype", data, status="status", ties="efron").fit()
    found = regreport.audit(fitted)
    assert list(found.coefficients.std_error) == pytest.approx(fitted.bse)
    assert found.failed == ["proportional_hazards"]
    found.save(tmp_path / "audit.html")
    coarse = times(600, effect=1.5).assign(time=lambda rows: np.ceil(rows.time / 60))
    tied = regreport.audit(sm.PHReg(coarse.time, coarse[["x", "g"]], coarse.status).fit())
    assert "Breslow" in tied.checks["convergence"].summary and "convergence" in tied.failed


def test_kaplan_meier_and_concordance_agree_with_plain_counting():
    data = times(80).assign(time=lambda rows: np.ceil(rows.time / 20))
    spells = Spells(None, data.time.to_numpy(), data.status.to_numpy() == 1, np.ones(80))
    curve = sm.SurvfuncRight(data.time, data.status)
    assert kaplan_meier(spells)(curve.surv_times) == pytest.approx(curve.surv_prob)
    assert greenwood(spells, curve.surv_times[2]) == pytest.approx(curve.surv_prob_se[2] ** 2)
    t, d, risk = spells.stop, spells.event, data.x.round().to_numpy()
    pairs = d[:, None] & ((t[:, None] < t) | ((t[:, None] == t) & ~d))
    assert concordance(spells, risk) == pytest.approx(np.mean((np.sign(risk[:, None] - risk)[pairs] + 1) / 2))


@pytest.mark.parametrize(
    "change, formula, options, words",
    [
        ({"time": lambda rows: rows.time - 50}, S + "x", {}, "cannot be negative"),
        ({"start": lambda rows: rows.time + 1}, "Surv(start, time, status) ~ x", {}, "before its start"),
        ({"status": 0}, S + "x", {}, "no events"),
        ({"status": lambda rows: rows.status + 2 * rows.g}, S + "x", {}, "unclear which status"),
        ({}, S + "x", {"horizon": 1e4}, "past the longest time"),
        ({}, S + "x", {"absorb": "g"}, r"strata\(g\)"),
        ({}, S + "x", {"zeros": "hurdle"}, "--zeros"),
        ({}, S + "x + strata(g)", {"family": "weibull"}, "for a Cox model"),
        ({}, "censored(time, lower=1e4) ~ x", {}, "within the limits"),
    ],
)
def test_bad_input_is_refused_with_its_cause(change, formula, options, words):
    with pytest.raises(regreport.RegreportError, match=words):
        regreport.fit(times(60).assign(**change), formula, **options)


@pytest.mark.parametrize("family", ["cox", "weibull"])
def test_a_group_with_no_event_has_no_finite_estimate(family):
    data = times(100).assign(status=lambda rows: rows.status * rows.g)
    found = regreport.fit(data, S + "x + g", family=family)
    assert found.checks["separation"].terms == ("g",) and found.answer.rating == "no"


def test_an_effect_that_ends_early_is_placed_early():
    random = np.random.default_rng(0)
    g, spent = random.integers(2, size=8_000), random.exponential(1_000, 8_000)
    early = np.where(g, 0.25, 1)
    days = np.where(spent < 90 * early, spent / early, 90 + spent - 90 * early)
    found = regreport.fit(pd.DataFrame({"days": days, "status": 1, "g": g}), "Surv(days, status) ~ g")
    assert "fades after about 90 days" in found.checks["proportional_hazards"].summary


def test_robust_errors_are_no_repair_for_a_single_event():
    found = regreport.fit(times(100).assign(status=1 * (np.arange(100) == 3)), S + "x")
    assert "sample_size" in found.failed and found.recommended is None
