"""Rubin's rules against statsmodels' fits to the same completed tables, and imputations against the truth."""

import csv
import re
from functools import cache

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

import regreport
from regreport.core.errors import DataError, OptionError
from regreport.diagnostics.measures.imputing import beyond_reach
from regreport.imputation import completion

DRAWS = 4


def table(seed=0, rows=200):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "x": random.normal(size=rows),
            "z": random.uniform(1, 5, rows),
            "g": random.choice(list("abc"), rows),
        }
    )
    frame["y"] = frame.x + 0.5 * frame.z + (frame.g == "b") + random.normal(size=rows)
    frame["proxy"], frame["noise"] = frame.x + random.normal(size=rows), random.normal(size=rows)
    for name, share in {"x": 0.3, "g": 0.1, "y": 0.03}.items():
        frame.loc[random.random(rows) < share, name] = np.nan
    return frame


@cache
def imputed():
    return regreport.fit(table(), "y ~ x + z + g", impute=DRAWS, focus="g", hypotheses=["x = 1"])


def completed_tables(report):
    return [draw.dataset.sample for draw in report._analysis.fit.draws]


def rubin(estimates, variances, complete):
    """Estimate, standard error, Barnard and Rubin's degrees of freedom, and missing information."""
    size = len(estimates)
    between = (1 + 1 / size) * np.var(estimates, axis=0, ddof=1)
    total = np.mean(variances, axis=0) + between
    share = between / total
    degrees = 1 / (share**2 / (size - 1) + (complete + 3) / ((complete + 1) * complete * (1 - share)))
    return np.mean(estimates, axis=0), np.sqrt(total), degrees, share + 2 * (1 - share) / (degrees + 3)


def test_coefficients_and_tests_follow_rubins_rules():
    report = imputed()
    fits = [smf.ols("y ~ x + z + g", frame).fit() for frame in completed_tables(report)]
    names = list(report.coefficients.index)
    values = np.array([fit.params[names] for fit in fits])
    value, error, degrees, lacking = rubin(values, [fit.bse[names] ** 2 for fit in fits], fits[0].df_resid)
    assert np.allclose(report.coefficients[["estimate", "std_error"]].T, [value, error])
    assert np.allclose(report.coefficients.conf_high, value + stats.t.ppf(0.975, degrees) * error)
    assert np.allclose(report.missing_information.share, lacking)
    assert report.hypotheses.p_value.iloc[0] == pytest.approx(
        2 * stats.t.sf(abs(value[1] - 1) / error[1], degrees[1])
    )
    within = np.mean([fit.cov_params().loc[names[3:], names[3:]] for fit in fits], axis=0)
    rise = (1 + 1 / DRAWS) * np.trace(np.cov(values[:, 3:].T) @ np.linalg.inv(within)) / 2
    d1 = value[3:] @ np.linalg.solve(within, value[3:]) / 2 / (1 + rise)
    assert report.term_tests.statistic["g"] == pytest.approx(d1)


def test_an_adjusted_mean_is_pooled_as_itself():
    """Its between variance is that of the means, not that of the coefficients at the mean row."""
    fits = [
        smf.ols("y ~ x + z + g", frame).fit().t_test([1, 1, 0, frame.x.mean(), frame.z.mean()])
        for frame in completed_tables(imputed())
    ]
    value, error, *_ = rubin([f.effect.item() for f in fits], [f.sd.item() ** 2 for f in fits], 100)
    assert imputed().means.loc["b", ["estimate", "std_error"]].tolist() == pytest.approx([value, error], 1e-3)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("log(size) ~ x * z", {}),
        ("grade ~ x + z", {"family": "ordinal"}),
        ("log(size) ~ x + z", {"absorb": "firm", "cluster": "firm"}),
    ],
)
def test_a_slope_is_that_of_each_completed_table_pooled(formula, options):
    frame = table().dropna(subset="y")
    frame = frame.assign(
        size=np.exp(frame.y / 3), grade=np.digitize(frame.y, [1, 2.5]), firm=frame.index % 25
    )
    report = regreport.fit(frame.drop(columns="y"), formula, impute=3, focus="x", **options)
    each = [regreport.fit(t, formula, focus="x", **options).slopes.iloc[0] for t in completed_tables(report)]
    value, error, *_ = rubin([own.estimate for own in each], [own.std_error**2 for own in each], 100)
    assert report.slopes.estimate.iloc[0] == pytest.approx(value, 1e-4)
    assert report.slopes.std_error.iloc[0] == pytest.approx(error, 0.02)


def test_only_predictors_are_filled_and_only_with_observed_values():
    frame, fit = table(), imputed()._analysis.fit
    assert fit.dataset.rows_used == frame.y.count()
    assert [(each.reason, each.count) for each in fit.dataset.dropped] == [
        ("y is missing", frame.y.isna().sum())
    ]
    assert fit.dataset.imputation.auxiliary == ("proxy",)
    for done in completed_tables(imputed()):
        known = frame.x.set_axis(frame.index + 1).dropna().reindex(done.index).dropna()
        assert done.x.isin(frame.x).all() and (done.x[known.index] == known).all()


def test_the_order_of_the_rows_changes_nothing_and_the_seed_little():
    shuffled = regreport.fit(table().sample(frac=1, random_state=1), "y ~ x + z + g", impute=DRAWS)
    pd.testing.assert_frame_equal(shuffled.coefficients, imputed().coefficients)
    other = regreport.fit(table(), "y ~ x + z + g", impute=DRAWS, seed=1).coefficients
    shifts = abs(other.estimate - shuffled.coefficients.estimate) / other.std_error
    assert 0 < shifts.max() < 1


@pytest.mark.parametrize("term", ["I(x^2)", "x:z"])
def test_curves_and_interactions_survive(term):
    """A regression of x on y alone would leave about 0.6 of the coefficient."""
    random = np.random.default_rng(0)
    x, z = random.normal(size=(2, 1500))
    y = {"I(x^2)": x * x, "x:z": x * z}[term] + random.normal(size=1500)
    frame = pd.DataFrame({"x": np.where(random.random(1500) < 0.4, np.nan, x), "z": z, "y": y})
    found = regreport.fit(frame, f"y ~ x + z + {term}", impute=3).coefficients
    assert found.estimate.iloc[-1] == pytest.approx(1, abs=0.08)


def test_a_curve_whose_far_end_is_all_missing_is_doubted():
    random = np.random.default_rng(0)
    x, noise = random.normal(size=(2, 200))
    frame = pd.DataFrame({"x": x, "y": x + x * x + noise})
    frame.loc[(frame.y > 4) | (random.random(200) < 0.2), "x"] = np.nan
    assert beyond_reach(regreport.fit(frame, "y ~ x + I(x^2)", impute=2)._analysis.fit) == {
        "x": pytest.approx(
            ((frame.y > frame.dropna().y.max()) | (frame.y < frame.dropna().y.min())).sum()
            / frame.x.isna().sum()
        )
    }


def test_a_time_to_an_event_is_imputed_from_its_hazard_and_pooled():
    random = np.random.default_rng(0)
    x, (until, lost) = random.normal(size=600), random.exponential(size=(2, 600))
    frame = pd.DataFrame(
        {"t": np.minimum(until * np.exp(-x), 2 * lost), "d": 1 * (until * np.exp(-x) < 2 * lost)}
    )
    report = regreport.fit(
        frame.assign(x=np.where(random.random(600) < 0.4, np.nan, x)), "Surv(t, d) ~ x", impute=3
    )
    fits = [smf.phreg("t ~ x", done, status="d", ties="efron").fit() for done in completed_tables(report)]
    value, error, *_ = rubin([fit.params[0] for fit in fits], [fit.bse[0] ** 2 for fit in fits], 100)
    assert report.coefficients.loc["x", ["estimate", "std_error"]].tolist() == pytest.approx(
        [value, error], 1e-4
    )
    assert value == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("Surv(t, d) ~ x * z", {}),
        ("censored(y, lower=0) ~ x * z", {}),
        ("amount ~ x * z", {"family": "gamma", "zeros": "hurdle"}),
    ],
)
def test_an_interaction_survives_in_censored_and_two_part_models(formula, options):
    random = np.random.default_rng(0)
    x, z, noise = random.normal(size=(3, 800))
    made = {
        "t": random.exponential(np.exp(-0.7 * x * z)),
        "d": 1 * (random.random(800) < 0.8),
        "y": np.maximum(0.7 * x * z + noise, 0),
        "amount": random.gamma(3, np.exp(0.7 * x * z)) * (noise > -0.5),
    }
    frame = pd.DataFrame({name: cells for name, cells in made.items() if name in re.findall(r"\w+", formula)})
    frame = frame.assign(x=np.where(random.random(800) < 0.35, np.nan, x), z=z)
    found = regreport.fit(frame, formula, impute=2, **options).coefficients
    assert found.estimate["x:z"] == pytest.approx(0.7, abs=0.15)


def test_the_sample_is_described_by_its_observed_values():
    seen, lines = table().dropna(subset="y").x, imputed().table("sample", format="csv").splitlines()
    missing, mean = (next(csv.reader([line]))[1] for line in lines if line.startswith(('"x:', '"x,')))
    assert int(float(missing)) == seen.isna().sum()
    assert float(mean.split()[0].replace("−", "-")) == pytest.approx(seen.mean(), abs=1e-3)


def test_groups_are_respected():
    random, firm = np.random.default_rng(0), np.arange(600) // 10
    own, x = random.normal(size=60)[firm], 3 * random.normal(size=60)[firm] + random.normal(size=600)
    frame = pd.DataFrame({"firm": firm, "own": own, "x": x, "y": x + own + 3 * random.normal(size=60)[firm]})
    frame["y"] += random.normal(size=600)
    frame.loc[(random.random(600) < 0.2) | (firm < 5), "own"] = np.nan
    frame.loc[random.random(600) < 0.4, "x"] = np.nan
    report = regreport.fit(frame, "y ~ x + own + (1 | firm)", impute=3)
    assert report.coefficients.estimate["x"] == pytest.approx(1, abs=0.12)
    assert all((done.groupby("firm").own.nunique() == 1).all() for done in completed_tables(report))


def test_a_held_out_response_informs_no_prediction_of_its_fold():
    fit = imputed()._analysis.fit
    block, imputation = fit.problem.sample, fit.dataset.imputation
    assert np.array_equal(np.isnan(fit.held_out[:, 0]), np.isin(block.row, imputation.rows))
    tested = ~np.isnan(fit.held_out[:, 0])
    assert fit.accuracy.cross_validated.rmse == pytest.approx(
        np.sqrt(np.mean((block.y - fit.held_out[:, 0])[tested] ** 2))
    )
    chains, learned = imputation.redraw.__wrapped__.args[0], block.row[block.fold != 0]
    spoiled = type(chains)(chains.problem, chains.missing, chains.auxiliary)
    spoiled.__dict__["response"] = np.where(chains.frame.index.isin(learned)[:, None], chains.response, 9)
    draws = [
        each.draw(np.random.default_rng(0), chains.frame.index.isin(learned)) for each in (chains, spoiled)
    ]
    assert draws[0]["x"].reindex(learned).equals(draws[1]["x"].reindex(learned))


def test_with_hardly_a_complete_row_every_row_is_scored_without_its_response():
    """The noise is 1 and y spreads by 3.2. Gaps that were filled to suit y would give an error near 1."""
    random = np.random.default_rng(0)
    x, noise = random.normal(size=(2, 200))
    frame = pd.DataFrame({"y": 3 * x + noise, "x": x, "z": random.normal(size=200)})
    frame.loc[5:120, "x"] = frame.loc[121:, "z"] = np.nan
    fit = regreport.fit(frame, "y ~ x + z", impute=2)._analysis.fit
    errors, lacking = fit.problem.sample.y - fit.held_out[:, 0], fit.dataset.is_imputed("x")
    assert errors[lacking].std() > 3 > 1.5 > errors[~lacking].std()
    assert fit.accuracy.cross_validated.rmse == pytest.approx(np.sqrt(np.mean(errors**2)))


def test_a_saved_result_predicts_with_the_pooled_model(tmp_path):
    report, new = imputed(), table(1).dropna().head()
    report.save(tmp_path / "fit.json")
    found = regreport.load(tmp_path / "fit.json").predict(new)
    pd.testing.assert_frame_equal(found, report.predict(new))
    each = [smf.ols("y ~ x + z + g", done).fit().predict(new) for done in completed_tables(report)]
    assert np.allclose(found.prediction, np.mean(each, axis=0))


def test_with_no_gap_it_changes_nothing():
    frame = table().dropna()
    pd.testing.assert_frame_equal(*(regreport.fit(frame, "y ~ x", impute=m).coefficients for m in (5, None)))


def test_limits_are_stated(monkeypatch):
    frame = table()
    with pytest.raises(DataError, match=r"z is missing in .* 80% missing"):
        regreport.fit(frame.assign(z=frame.z.where(frame.index < 20)), "y ~ x + z", impute=5)
    with pytest.raises(OptionError, match="--impute does not go with --penalty"):
        regreport.fit(frame, "y ~ x", impute=5, penalty="ridge")
    monkeypatch.setattr(completion, "MAX_IMPUTED_ROWS", 100)
    with pytest.raises(DataError, match="stops at 100 rows"):
        regreport.fit(frame, "y ~ x", impute=5)
