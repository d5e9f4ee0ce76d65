"""Each family, weight and grouping against statsmodels, or against the table that it stands for."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from statsmodels.miscmodels.ordinal_model import OrderedModel

import regreport
from tests.fitting import column, fitted, r_data

LINKS = sm.families.links


def made(rows=300, seed=0):
    random = np.random.default_rng(seed)
    x, site = random.normal(size=rows), np.arange(rows) % 30
    frame = pd.DataFrame(
        {"x": x, "g": random.choice(list("abc"), rows), "site": site, "year": np.arange(rows) // 30}
    )
    size, trials = random.uniform(1, 3, rows), random.integers(3, 20, rows)
    return frame.assign(
        size=size,
        n=trials,
        f=random.integers(0, 4, rows),
        count=random.poisson(size * np.exp(0.5 * x)),
        wide=random.negative_binomial(2, 2 / (2 + np.exp(1 + 0.5 * x))),
        amount=random.gamma(4, np.exp(0.3 * x)),
        events=random.binomial(trials, 1 / (1 + np.exp(-x))),
        share=random.beta(5 / (1 + np.exp(-x)), 5 / (1 + np.exp(x))),
        rating=np.digitize(x + random.logistic(size=rows), [-1, 0.5, 2]) + 1,
        yes=1 * (x + random.normal(size=rows) > 0),
        y=x + random.normal(size=30)[site] * (1 + 0.5 * x) + random.normal(size=rows),
    )


DATA = made()
MODELS = [
    ("count ~ x + g", {"family": "poisson", "exposure": "size"}),
    ("count ~ x + g", {"family": "poisson", "penalty": "lasso"}),
    ("wide ~ x + g", {"family": "poisson"}),
    ("wide ~ x + g", {"family": "quasipoisson", "cluster": "site"}),
    ("wide ~ x", {"family": "negbin", "cov": "HC3"}),
    ("wide ~ x + g", {}),
    ("amount ~ x + g", {"family": "gamma", "link": "inverse"}),
    ("amount ~ x", {"link": "log"}),
    ("events ~ x + g", {"trials": "n"}),
    ("cbind(events, n - events) ~ x", {"family": "quasibinomial", "link": "cloglog"}),
    ("share ~ x + g", {"family": "quasibinomial"}),
    ("rating ~ x + g", {"family": "ordinal", "cluster": "site"}),
    ("rating ~ x + g", {}),
    ("yes ~ x + g", {"link": "probit", "freq": "f"}),
    ("yes ~ x + g", {"sampling_weights": "size", "strata": "g"}),
    ("y ~ ns(x, df=3) + cut(year, 3) + offset(n)", {"freq": "f"}),
    ("y ~ x + g", {}),
    ("y ~ x + g", {"absorb": "site,year", "cluster": "site"}),
    ("count ~ x + g", {"family": "poisson", "absorb": "site,year", "exposure": "size"}),
    ("y ~ x", {"cluster": "site,year"}),
    ("y ~ x + g + (1 + x | site)", {}),
    ("y ~ x + (1 | site) + (1 | year)", {}),
]


@pytest.mark.parametrize(("place", "model"), list(enumerate(MODELS)))
def test_each_is_told_saved_predicted_and_scripted(place, model, tmp_path):
    formula, options = model
    DATA.to_csv(tmp_path / "d.csv", index=False)
    report = regreport.fit(
        tmp_path / "d.csv", formula, audience=("analyst", "student", "client")[place % 3], **options
    )
    assert " nan" not in report.to_html().lower()
    assert not report.to_dict()["cross_check"]["disagrees"]
    report.save(tmp_path / "m.json")
    pd.testing.assert_frame_equal(regreport.load(tmp_path / "m.json").predict(DATA), report.predict(DATA))
    exec(report.script, scope := {})
    assert scope["estimates"].iloc[0 if "ordinal" in str(options) else 1] == pytest.approx(
        column(report._analysis.fit, "estimate")[1], rel=0.01
    )


@pytest.mark.parametrize(
    ("formula", "options", "family", "settings"),
    [
        (
            "count ~ x + g",
            {"family": "poisson", "exposure": "size"},
            sm.families.Poisson(),
            {"exposure": DATA["size"]},
        ),
        ("amount ~ x + g", {"family": "gamma"}, sm.families.Gamma(LINKS.Log()), {}),
        ("yes ~ x + g", {"link": "cloglog"}, sm.families.Binomial(LINKS.CLogLog()), {}),
        (
            "I(events / n) ~ x",
            {"family": "binomial", "weights": "n"},
            sm.families.Binomial(),
            {"var_weights": DATA.n},
        ),
    ],
)
@pytest.mark.parametrize("sample_size", [20_000, 100])
def test_estimates_match_statsmodels_on_every_row(formula, options, family, settings, sample_size):
    fit = fitted(DATA, formula, sample_size=sample_size, block_rows=70, **options)
    reference = smf.glm(formula, DATA, family=family, **settings).fit(tol=1e-13)
    order = list(fit.design.names)
    assert column(fit, "estimate") == pytest.approx(reference.params[order].to_numpy(), abs=1e-4)
    assert column(fit, "std_error") == pytest.approx(reference.bse[order].to_numpy(), rel=1e-3)
    assert (fit.statistics.deviance, fit.statistics.null_deviance) == pytest.approx(
        (reference.deviance, reference.null_deviance)
    )


def test_theta_and_thresholds_match_statsmodels():
    negbin = smf.negativebinomial("wide ~ x", DATA).fit(method="newton", disp=0)
    assert fitted(DATA, "wide ~ x", family="negbin").statistics.theta == pytest.approx(
        1 / negbin.params["alpha"], rel=1e-5
    )
    ordered = OrderedModel(DATA.rating, DATA[["x"]], distr="logit").fit(method="newton", disp=0)
    found = regreport.fit(DATA, "rating ~ x", family="ordinal").coefficients
    assert found.loc[["x", "1|2"], "estimate"].tolist() == pytest.approx(
        ordered.params[:2].tolist(), rel=1e-4
    )
    assert found.loc[["x", "1|2"], "std_error"].tolist() == pytest.approx(ordered.bse[:2].tolist(), rel=1e-3)


@pytest.mark.parametrize("factor", [1, 700])
@pytest.mark.parametrize(
    ("formula", "options"), [("y ~ poly(x, 2)", {"cov": "HC3"}), ("yes ~ x", {"cluster": "site"})]
)
def test_frequencies_are_the_expanded_table(formula, options, factor):
    frame = DATA.assign(f=DATA.f * factor)
    compact = fitted(frame, formula, freq="f", **options)
    long = fitted(frame.loc[frame.index.repeat(frame.f)].reset_index(drop=True), formula, **options)
    assert column(compact, "std_error") == pytest.approx(column(long, "std_error"), rel=1e-4)
    assert compact.statistics.bic == pytest.approx(long.statistics.bic)
    assert compact.accuracy.all_rows.error == pytest.approx(long.accuracy.all_rows.error)


def test_a_survey_of_clusters_has_the_sandwich_of_statsmodels():
    fit = fitted(DATA, "y ~ x", sampling_weights="size", cluster="site")
    settings = {"groups": DATA.site, "use_correction": False}
    reference = smf.wls("y ~ x", DATA, weights=DATA["size"]).fit(cov_type="cluster", cov_kwds=settings)
    assert column(fit, "std_error") == pytest.approx(reference.bse.to_numpy() * np.sqrt(30 / 29))


def test_unequal_odds_fail_and_get_a_multinomial_model():
    random = np.random.default_rng(0)
    x = random.normal(size=1_500)
    rating = 1 + (x + random.logistic(size=1_500) > 0) * (1 + (random.logistic(size=1_500) > x))
    report = regreport.fit(pd.DataFrame({"x": x, "rating": rating}), "rating ~ x", family="ordinal")
    assert report.checks["proportional_odds"].terms == ("x",) and "proportional_odds" in report.failed
    assert report.recommended.to_dict()["model"]["family"] == "multinomial" and report.to_html()


def test_the_units_of_sampling_weights_change_nothing():
    first, second = (
        regreport.fit(DATA.assign(w=DATA["size"] * k), "yes ~ x", sampling_weights="w") for k in (1, 1000)
    )
    pd.testing.assert_frame_equal(first.coefficients, second.coefficients)
    assert first.to_dict()["accuracy"]["all_rows"] == pytest.approx(second.to_dict()["accuracy"]["all_rows"])
    assert (
        "--sampling-weights"
        in regreport.fit(DATA.assign(w=DATA["size"] * 1000), "yes ~ x", weights="w")
        .checks["sample_size"]
        .summary
    )


@pytest.mark.parametrize("dense_levels", [3000, 0])
def test_absorbed_effects_are_the_fit_with_dummies(dense_levels, monkeypatch):
    monkeypatch.setattr("regreport.estimators.groups.dummies.DENSE_LEVELS", dense_levels)
    frame = DATA.sample(frac=0.8, random_state=0)
    reference = smf.ols("y ~ x + C(site) + C(year)", frame).fit(
        cov_type="HC3" if dense_levels else "nonrobust"
    )
    report = regreport.fit(
        frame, "y ~ x + I(site * 2)", absorb=["site", "year"], cov="HC3" if dense_levels else None
    )
    assert report.coefficients["std_error"].tolist() == pytest.approx(
        [reference.bse["x"], np.nan], nan_ok=True
    )
    assert report.predict(frame)["prediction"].tolist() == pytest.approx(
        reference.fittedvalues.tolist(), abs=1e-7
    )


def test_effects_absorbed_in_parts_are_the_fit_with_dummies():
    random = np.random.default_rng(0)
    site, year, x = random.integers(0, 20, 40_000), random.integers(0, 6, 40_000), random.normal(size=40_000)
    frame = pd.DataFrame({"site": site, "year": year, "x": x + site, "w": random.uniform(1, 3, 40_000)})
    frame["y"] = frame.x + np.sin(site) + year + random.normal(size=40_000)
    reference = smf.wls("y ~ x + C(site) + C(year)", frame, weights=frame.w).fit()
    fit = fitted(frame, "y ~ x", absorb=["site", "year"], weights="w")
    assert (column(fit, "estimate")[-1], column(fit, "std_error")[-1]) == pytest.approx(
        (reference.params["x"], reference.bse["x"])
    )
    leverage = np.sum(np.linalg.qr(reference.model.wexog)[0] ** 2, axis=1)
    assert fit.solution.left_out.to_numpy() == pytest.approx(
        (frame.y - reference.resid / (1 - leverage)).to_numpy(), abs=1e-3
    )


def test_a_mixed_model_matches_statsmodels_and_predicts_known_and_new_groups():
    reference = smf.mixedlm("y ~ x", DATA, groups="site", re_formula="~x").fit()
    report = regreport.fit(DATA, "y ~ x + (1 + x | site)")
    assert report.to_dict()["model"]["statistics"]["log_likelihood"] == pytest.approx(reference.llf, abs=1e-3)
    known, new = report.predict(DATA), report.predict(DATA.assign(site=99))
    assert known["prediction"].tolist() == pytest.approx(reference.fittedvalues.tolist(), abs=0.01)
    assert new["prediction"].tolist() == pytest.approx(reference.predict(DATA).tolist(), abs=0.01)
    assert (new.pred_high - new.pred_low > known.pred_high - known.pred_low).all()


def test_nested_groups_match_lme4():
    """lmer(strength ~ 1 + (1 | batch/cask), Pastes), as printed in Bates's lme4 book."""
    found = regreport.fit(r_data("Pastes", "lme4"), "strength ~ 1 + (1 | batch/cask)").to_dict()["model"]
    spreads = {row["group"]: row["std_dev"] ** 2 for row in found["variance_components"]}
    assert spreads == pytest.approx({"cask:batch": 8.434, "batch": 1.657}, rel=1e-3)


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("y ~ x", {"family": "poisson"}, "negative"),
        ("n ~ x", {"trials": "events"}, "events"),
        ("count ~ x", {"family": "poisson", "exposure": "f"}, "zero"),
        ("count ~ x", {"family": "poisson", "link": "logit"}, "--link"),
        ("y ~ x", {"freq": "size"}, "whole"),
        ("yes ~ x + (1 | site)", {"family": "quasibinomial"}, "--cluster"),
        ("yes ~ x", {"absorb": "site"}, "--absorb"),
    ],
)
def test_what_makes_no_sense_is_refused(formula, options, words):
    with pytest.raises(regreport.RegreportError, match=words):
        regreport.fit(DATA, formula, **options)


def test_comparisons_take_the_new_models():
    assert (
        regreport.compare(DATA, ["count ~ 1", "count ~ x"], family="poisson", exposure="size").winner.formula
        == "count ~ x"
    )
    assert "site" in regreport.compare(DATA, ["y ~ x", "y ~ x + (1 | site)"]).winner.formula


def test_a_level_with_no_events_has_no_finite_estimate():
    report = regreport.fit(
        DATA.assign(count=DATA["count"] * (DATA.g != "c")), "count ~ x + g", family="poisson"
    )
    assert (report.failed, report.coefficients["std_error"].isna().tolist()) == (
        ["separation"],
        [False, False, False, True],
    )
    assert "g: c vs a" in report.to_html()


def test_quantiles_of_counts_with_extreme_means():
    from scipy import stats

    from regreport.families.distributions import Distribution

    means = np.array([1e-30, 4.0, 1e17, 1e120])
    found = Distribution("nbinom", (0.3, 0.3 / (0.3 + means))).quantile(0.975)
    assert found == pytest.approx(
        [0, stats.nbinom.ppf(0.975, 0.3, 0.3 / 4.3), *stats.gamma.ppf(0.975, 0.3, scale=means[2:] / 0.3)]
    )


def test_the_baseline_of_a_rate_is_the_mean_rate_times_the_exposure():
    """A model with an intercept alone is that baseline, by the Poisson score equation."""
    random = np.random.default_rng(0)
    years = np.exp(random.normal(2, 1, 200))
    frame = pd.DataFrame({"events": random.poisson(0.5 * years), "years": years})
    report = regreport.fit(frame, "events ~ 1", family="poisson", exposure="years", test_data=frame.iloc[:50])
    result = report.to_dict()
    assert result["accuracy"]["baseline"]["rmse"] == pytest.approx(
        result["accuracy"]["cross_validated"]["rmse"], rel=1e-4
    )
    assert result["test"]["baseline"]["rmse"] == pytest.approx(result["test"]["scores"]["rmse"])


@pytest.mark.parametrize(
    ("response", "options"),
    [
        ("count * (g != 'c')", {"family": "poisson", "link": "identity"}),
        ("count * (g != 'c')", {"family": "poisson", "link": "inverse"}),
        ("yes * (g != 'c')", {"link": "identity"}),
        ("1 - yes * (g != 'c')", {"link": "log"}),
    ],
)
def test_a_mean_at_the_limit_of_the_response_is_refused(response, options):
    with pytest.raises(regreport.DataError, match="--link"):
        fitted(DATA.assign(y=DATA.eval(response)), "y ~ g", **options)
