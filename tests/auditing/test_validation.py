"""Validation tables against scikit-learn, SciPy, statsmodels and DeLong's definition."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy.special import expit, logit
from scipy.stats import ks_2samp
from sklearn.linear_model import PoissonRegressor
from sklearn.metrics import roc_auc_score
from statsmodels.stats.proportion import proportion_confint

import regreport
from benchmarks.audit import correct_amounts, held_out
from regreport.cli.app import run
from regreport.core.document import Code
from tests.fitting import r_data


def loans(rows, seed=0, shift=0.0):
    random = np.random.default_rng(seed)
    x, region = random.normal(shift, 1, rows), random.choice(["east", "north", "west"], rows)
    chance = expit(x - 1.5).round(3).clip(0.001, 0.999)
    happened = random.random(rows) < expit(x - 1.5 + (region == "west"))
    return pd.DataFrame(
        {
            "x": x,
            "region": region,
            "pd": chance,
            "y": 1 * happened,
            "rival": expit(x + random.normal(size=rows) - 1.5),
        }
    )


LOANS = loans(2000)


def audited(table=LOANS, **options):
    return regreport.audit(observed="y", data=table, **{"predicted": "pd"} | options)


def placements(score):
    pairs = (
        np.sign(np.subtract.outer(score[LOANS.y == 1].to_numpy(), score[LOANS.y == 0].to_numpy())) / 2 + 0.5
    )
    return pairs.mean(axis=1), pairs.mean(axis=0)


@pytest.fixture(scope="module")
def report():
    return audited(
        by="region",
        challenger="rival",
        reference=loans(2000, 1, -0.6).drop(columns="y"),
        require=["auc >= 0.6", "psi < 0.1"],
    )


def test_discrimination_and_the_challenger_follow_delong(report):
    found, ours, theirs = report.discrimination.value, placements(LOANS.pd), placements(LOANS.rival)
    assert found.auc == pytest.approx(roc_auc_score(LOANS.y, LOANS.pd))
    assert found.ks == pytest.approx(ks_2samp(LOANS.pd[LOANS.y == 1], LOANS.pd[LOANS.y == 0]).statistic)
    assert found.conf_high - found.auc == pytest.approx(
        1.959964 * np.sqrt(sum(v.var(ddof=1) / len(v) for v in ours))
    )
    gap = report.challenger.loc["auc"]
    error = np.sqrt(sum((a - b).var(ddof=1) / len(a) for a, b in zip(ours, theirs, strict=True)))
    assert gap.conf_high - gap.difference == pytest.approx(1.959964 * error)


def test_segments_deciles_and_stability(report):
    groups, earlier = LOANS.groupby("region"), loans(2000, 1, -0.6).x
    np.testing.assert_allclose(report.segments[["observed", "predicted"]], groups[["y", "pd"]].mean())
    np.testing.assert_allclose(
        report.segments.conf_low, proportion_confint(groups.y.sum(), groups.size(), method="wilson")[0]
    )
    assert report.deciles.rows.sum() == 2000 and report.deciles.captured.iloc[-1] == pytest.approx(1)
    shares = np.histogram(LOANS.x, [-np.inf, *earlier.quantile(np.arange(1, 10) / 10), np.inf])[0] / 2000
    assert report.stability.psi["x"] == pytest.approx((shares - 0.1) @ np.log(shares / 0.1))


def test_the_opinion_follows_the_policy(report, tmp_path):
    assert (
        report.requirements.met.tolist() == [True, False]
        and report.to_dict()["audit"]["opinion"] == "not fit"
    )
    assert {"deciles", "segments", "stability", "challenger", "requirements"} <= set(report.tables)
    report.save(tmp_path / "a.docx")
    LOANS.to_csv(tmp_path / "d.csv", index=False)
    line = [
        "audit",
        str(tmp_path / "d.csv"),
        "--observed",
        "y",
        "--predicted",
        "pd",
        "--json",
        str(tmp_path / "a.json"),
        "--require",
    ]
    rules = ("auc >= 0.6", "auc >= 0.9", "acu > 0", "auc > __import__('os')", "rmse < 1", "psi < 0.1")
    assert [run([*line, rule]) for rule in rules] == [0, 1, 2, 2, 2, 2]


def test_a_scorecard_is_read_in_its_better_direction():
    found = audited(LOANS.assign(points=600 - 50 * LOANS.x), predicted=None, score="points", by="region")
    assert found.discrimination.value.auc == pytest.approx(roc_auc_score(LOANS.y, LOANS.x))
    assert found.checks["calibration"].verdict == "skipped" and "gains" in found.figures


def test_noise_fails_on_discrimination():
    assert "discrimination" in audited(LOANS.assign(pd=LOANS.pd.to_numpy()[::-1])).failed


@pytest.mark.parametrize("most", [10**6, 100])
def test_the_tables_use_every_row_up_to_their_cap(most, monkeypatch):
    monkeypatch.setattr("regreport.auditing.validation.review.MOST_ROWS", most)
    found = audited(loans(25_000), by="region")
    assert found.segments.rows.sum() == (25_000 if most > 100 else 20_000)


def test_a_segment_is_found_from_the_model_as_from_its_predictions():
    rows = LOANS[["x", "region", "y"]]
    model = smf.logit("y ~ x", rows).fit(disp=0)
    both = regreport.audit(model), audited(rows.assign(pd=model.predict()))
    assert [(found.checks["regions"].verdict, found.checks["regions"].terms) for found in both] == [
        ("fail", ("region",))
    ] * 2


@pytest.mark.parametrize(
    ("fault", "shift", "failed"),
    [(None, 1.0, []), ("overall", 0, ["calibration"]), ("a fifth", 0, ["regions"])],
)
def test_held_out_rows_are_judged_by_what_the_model_expects(fault, shift, failed):
    found = held_out(1, fault, shift)
    assert set(failed) <= set(found.failed) and bool(failed) == bool(found.failed)
    assert (found.checks["shift"].verdict == "note") == bool(shift) and "stability" in found.tables


def test_rows_in_both_sets_are_counted():
    found = regreport.audit(
        smf.logit("y ~ x", LOANS[:1500]).fit(disp=0), X_test=LOANS[1200:], y_test=LOANS.y[1200:]
    )
    assert found.to_dict()["audit"]["held_out"]["shared"] == 300 and "held_out" in found.failed


def test_the_recalibration_can_be_pasted():
    code = next(
        part for part in audited()._parts() if isinstance(part, Code) and "def recalibrated" in part.text
    )
    exec(code.text, scope := {})
    np.testing.assert_allclose(
        scope["recalibrated"](LOANS.pd),
        sm.Logit(LOANS.y, sm.add_constant(logit(LOANS.pd))).fit(disp=0).predict(),
        atol=1e-5,
    )


@pytest.mark.parametrize("kind", ["counts", "overdispersed", "amounts"])
def test_correct_counts_and_amounts_pass(kind):
    assert correct_amounts(kind, 0).failed == []


RANDOM = np.random.default_rng(2)
COUNTS = pd.DataFrame({"x": RANDOM.normal(size=400), "years": RANDOM.uniform(1, 4, 400)})
COUNTS = COUNTS.assign(
    n=RANDOM.poisson(RANDOM.gamma(3, COUNTS.years * np.exp(0.4 * COUNTS.x) / 3)),
    cost=RANDOM.gamma(3, np.exp(0.4 * COUNTS.x)),
    won=RANDOM.binomial(10, expit(COUNTS.x)),
)
COUNTS["lost"] = 10 - COUNTS.won


@pytest.mark.parametrize(
    ("make", "family", "failed"),
    [
        (lambda: smf.poisson("n ~ x", COUNTS, exposure=COUNTS.years).fit(disp=0), "poisson", ["dispersion"]),
        (
            lambda: smf.glm("n ~ x", COUNTS, family=sm.families.Poisson(), offset=np.log(COUNTS.years)).fit(),
            "poisson",
            ["dispersion"],
        ),
        (lambda: smf.negativebinomial("n ~ x", COUNTS, exposure=COUNTS.years).fit(disp=0), "negbin", []),
        (
            lambda: smf.glm("cost ~ x", COUNTS, family=sm.families.Gamma(sm.families.links.Log())).fit(),
            "gamma",
            [],
        ),
        (lambda: smf.glm("won + lost ~ x", COUNTS, family=sm.families.Binomial()).fit(), "binomial", []),
        (lambda: smf.probit("y ~ x + region", LOANS[["y", "x", "region"]]).fit(disp=0), "binomial", []),
        (
            lambda: smf.mixedlm(
                "Reaction ~ Days", r_data("sleepstudy", "lme4"), groups="Subject", re_formula="~Days"
            ).fit(),
            "gaussian",
            None,
        ),
    ],
)
def test_other_families_are_audited_as_fits(make, family, failed):
    model = make()
    found = regreport.audit(model)
    result = found.to_dict()
    assert (
        result["audit"]["route"],
        result["model"]["family"],
        result["audit"]["fitting"]["convergence"]["verdict"],
    ) == ("fit", family, "pass")
    np.testing.assert_allclose(found.coefficients.estimate, model.params[: len(found.coefficients)])
    assert failed in (None, found.failed) and "stated" in found.tables


def test_held_out_counts_keep_their_exposure():
    model, test = smf.poisson("n ~ x", COUNTS[:200], exposure=COUNTS.years[:200]).fit(disp=0), COUNTS[200:]
    found = regreport.audit(model, X_test=test, y_test=test.n).to_dict()["audit"]["held_out"]["scores"]
    assert found["mae"] == pytest.approx(np.abs(test.n - model.predict(test, exposure=test.years)).mean())
    with pytest.raises(regreport.DataError, match="exposure"):
        regreport.audit(model, X_test=test[["x"]], y_test=test.n)


@pytest.mark.parametrize("alpha", [0, 0.1])
def test_scikit_learns_poisson_gives_its_coefficients(alpha):
    model = PoissonRegressor(alpha=alpha).fit(COUNTS[["x"]], COUNTS.n)
    found = regreport.audit(model, COUNTS[["x"]], COUNTS.n)
    assert (
        found.coefficients.estimate["x"] == pytest.approx(model.coef_[0])
        and "constant_variance" not in found.failed
    )
