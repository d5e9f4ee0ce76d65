"""Expected values are statsmodels' `get_prediction` and `predict`."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import regreport
from benchmarks.means import two_groups
from tests.surface import table

DATA, NEW = table(), table(8, seed=1).set_axis(list("abcdefgh"))
OURS = ["prediction", "conf_low", "conf_high", "pred_low", "pred_high"]
THEIRS = ["mean", "mean_ci_lower", "mean_ci_upper", "obs_ci_lower", "obs_ci_upper"]


def test_intervals_match_statsmodels_and_keep_the_index():
    found = regreport.fit(DATA, "y ~ x * g").predict(NEW, level=0.9)
    wanted = smf.ols("y ~ x * g", DATA).fit().get_prediction(NEW).summary_frame(0.1)
    assert_allclose(found[OURS], wanted[THEIRS])
    assert found.index.equals(NEW.index)


def test_weighted_intervals_use_the_new_rows_weights_or_say_that_they_cannot():
    report = regreport.fit(DATA, "y ~ x", weights="w")
    wanted = smf.wls("y ~ x", DATA, weights=DATA.w).fit().get_prediction(NEW, weights=NEW.w).summary_frame()
    assert_allclose(report.predict(NEW)[OURS], wanted[THEIRS])
    bare = report.predict(NEW[["x"]])
    assert bare.pred_low.isna().all()
    assert_allclose(bare.conf_low, wanted.mean_ci_lower)
    assert "depends on w" in bare.attrs["notes"][0]


def test_a_transformed_response_comes_back_as_a_mean_and_a_median():
    even = DATA.assign(y=np.exp(DATA.x / 5 + DATA.z))
    found, model = regreport.fit(even, "log(y) ~ x").predict(NEW), smf.ols("np.log(y) ~ x", even).fit()
    wanted = np.exp(model.get_prediction(NEW).summary_frame())
    assert_allclose(found[["median", "pred_low", "pred_high"]], wanted[["mean", *THEIRS[3:]]])
    assert_allclose(found.prediction, wanted["mean"] * np.exp(model.resid).mean())
    assert_allclose(found.conf_low * found.conf_high, found.prediction**2)
    assert (found.conf_high / found.prediction > wanted.mean_ci_upper / wanted["mean"]).all()


@pytest.mark.parametrize("keywords", [{}, {"variance": "x"}, {"cluster": "site"}])
@pytest.mark.parametrize("response", ["log(y)", "log1p(y)", "sqrt(y)"])
def test_predictions_add_up_in_groups_whose_spreads_differ(response, keywords):
    rows = two_groups(np.random.default_rng(0), 2000, (0.3, 1.3))[0].assign(site=np.arange(2000) % 50)
    found = regreport.fit(rows, f"{response} ~ x + z", **keywords).predict(rows)
    assert_allclose(found.prediction.groupby(rows.x).sum(), rows.y.groupby(rows.x).sum(), rtol=0.03)


def test_a_new_group_has_the_mean_of_all_groups():
    rows = DATA.assign(y=np.exp(DATA.z / 3 + np.random.default_rng(1).normal(size=20)[DATA.site]))
    report = regreport.fit(rows, "log(y) ~ x + (1 | site)")
    found = report.predict(NEW.iloc[[0, 0]].assign(site=[3, 99]))
    known, new = found.prediction / found["median"]
    between = report.to_dict()["model"]["variance_components"][0]["std_dev"]
    assert new / known == pytest.approx(np.exp(between**2 / 2), rel=0.01)


def test_a_falling_transform_keeps_low_below_high():
    found = regreport.fit(DATA, "I(1 / y) ~ x").predict(NEW)
    wanted = smf.ols("I(1 / y) ~ x", DATA).fit().get_prediction(NEW).summary_frame()
    assert_allclose(found[["pred_low", "pred_high"]], 1 / wanted[["obs_ci_upper", "obs_ci_lower"]])


def test_class_probabilities_match_statsmodels():
    x, new_x = sm.add_constant(DATA.x), sm.add_constant(NEW.x)
    found = regreport.fit(DATA, "passed ~ x").predict(NEW)
    wanted = sm.GLM(DATA.passed == "yes", x, sm.families.Binomial()).fit(tol=1e-12).get_prediction(new_x)
    assert_allclose(found[["probability", "conf_low", "conf_high"]], wanted.summary_frame()[THEIRS[:3]], 1e-5)
    assert list(found.prediction) == ["yes" if p > 0.5 else "no" for p in found.probability]
    chances = regreport.fit(DATA, "grade ~ x").predict(NEW).filter(like="probability_")
    assert list(chances) == ["probability_low", "probability_mid", "probability_top"]
    assert_allclose(chances, sm.MNLogit(DATA.grade, x).fit(disp=0).predict(new_x), 1e-5)


@pytest.mark.parametrize("response", ["y", "passed", "grade"])
def test_missing_and_extreme_rows_stay_and_are_marked(response):
    report = regreport.fit(DATA, f"{response} ~ bs(x, 4) + g")
    rows = NEW.iloc[:4].assign(x=[5, np.nan, 11, 5], g=["a", "a", "b", None])
    found = report.predict(rows)
    assert list(found.prediction.isna()) == [False, True, False, True]
    assert list(found.outside_range) == [False, False, True, False]
    assert list(found.note) == ["", "missing: x", "outside the training range: x", "missing: g"]
    assert report.predict(rows.iloc[[1]]).prediction.isna().all()


@pytest.mark.parametrize("response", ["log(y)", "passed", "grade"])
def test_an_unseen_level_or_impossible_value_empties_its_row_alone(response):
    training = DATA.assign(site=DATA.site % 2)
    report = regreport.fit(training, f"{response} ~ bs(log(x), 4) + g + C(site) + cut(w, c(0, 1, 2))")
    rows = NEW.iloc[:5].assign(x=[5, 0, 5, 5, 5], g=list("aadaa"), site=[0, 0, 0, 7, 0], w=[1, 1, 1, 1, 3])
    found = report.predict(rows)
    assert list(found.note) == [
        "",
        "impossible value: bs(log(x), 4)",
        'unseen level: "d" for g',
        'unseen level: "7" for site',
        "impossible value: cut(w, c(0, 1, 2))",
    ]
    assert found.drop(columns=["row", "outside_range", "note"]).iloc[1:].isna().all(axis=None)
    assert found.iloc[:1].equals(report.predict(rows.iloc[:1]))


def test_a_block_of_unseen_levels_is_no_fault_of_the_table(tmp_path):
    rows = pd.DataFrame({"x": 5.0, "g": ["d"] * 300_000 + ["a"]})
    rows.to_parquet(tmp_path / "new.parquet", row_group_size=100_000)
    found = regreport.fit(DATA, "y ~ x + g").predict(tmp_path / "new.parquet")
    assert len(found) == len(rows) and list(np.flatnonzero(found.prediction.notna())) == [300_000]


def test_bad_rows_are_named():
    report = regreport.fit(DATA, "y ~ x + g")
    with pytest.raises(regreport.DataError, match='"d" for g'):
        report.predict(NEW.assign(g="d"))
    with pytest.raises(regreport.DataError, match='no column "x"'):
        report.predict(NEW.drop(columns="x"))
    with pytest.raises(regreport.OptionError, match="between 0 and 1"):
        report.predict(NEW, level=95)


def test_a_model_with_no_predictors_predicts_the_mean():
    assert_allclose(regreport.fit(DATA, "y ~ 1").predict(NEW).prediction, np.full(8, DATA.y.mean()))
