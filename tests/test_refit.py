import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.stats.multitest import multipletests

import regreport
from regreport.cli.app import run
from regreport.inference.views.distribution import distributions_of
from tests.surface import table

COLUMNS = ["x", "z", "g", "y"]
OLD, NEW = table()[COLUMNS], table(150, seed=1)[COLUMNS]
RELEASED = sorted((Path(__file__).parent / "saved").glob("*.json"))


def saved(folder, data, formula, **keywords):
    regreport.fit(data, formula, **keywords).save(folder / "saved.json")
    return regreport.load(folder / "saved.json")


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return saved(tmp_path_factory.mktemp("plain"), OLD, "y ~ .", focus="x")


def test_rows_like_the_old_change_nothing(plain):
    report = plain.refit(NEW)
    since = report.since
    old, new = (smf.ols("y ~ x + z + g", rows).fit() for rows in (OLD, NEW))
    variances = [fit.bse**2 for fit in (old, new)]
    degrees = sum(variances) ** 2 / (variances[0] ** 2 / old.df_resid + variances[1] ** 2 / new.df_resid)
    welch = 2 * stats.t.sf(abs(new.params - old.params) / sum(variances) ** 0.5, degrees)
    wanted = np.transpose([old.params, new.params, welch, multipletests(welch, method="holm")[1]])
    assert_allclose(
        since.coefficients.loc[old.params.index, ["before", "after", "p_value", "p_adjusted"]], wanted, 1e-6
    )
    assert since.predictions["error"] == pytest.approx(np.sqrt(np.mean((NEW.y - old.predict(NEW)) ** 2)))
    assert since.changed == report.failures("change") == []
    assert since.text in report.to_html()


@pytest.mark.parametrize(
    ("change", "wanted"),
    [
        ({"y": NEW.y + 0.5 * NEW.x}, ["answer", "coefficients", "held_out"]),
        ({"z": NEW.z + 2, "y": NEW.y + 2}, ["shift"]),
        ({"y": NEW.y + 0.15 * ((NEW.x - 5.5) ** 2 - 6.75)}, ["verdicts", "held_out"]),
    ],
)
def test_each_change_is_named(plain, change, wanted):
    report = plain.refit(NEW.assign(**change))
    assert report.since.changed == wanted
    assert [check.name for check in report.failures("change")] == wanted
    assert bool(report.failures()) == (wanted != ["shift"])


def test_levels_and_columns_that_come_and_go(plain):
    new = NEW.assign(g=NEW.g.replace({"b": "B", "c": "A0"}), other=1.0).rename(columns={"x": "X "})
    since = plain.refit(new).since
    assert since.levels.loc["g", ["new", "vanished"]].tolist() == [["A0"], ["c"]]
    assert since.columns["new"] == ["other"]
    wanted = smf.ols("y ~ x + z + g", NEW).fit().params
    assert_allclose(since.coefficients.after[["g[T.b]", "g[T.A0]"]], wanted[["g[T.b]", "g[T.c]"]])
    assert since.predictions["unscored"] == (NEW.g == "c").sum()
    with pytest.raises(regreport.DataError, match=r'lacks "x" and "z".*"width"'):
        plain.refit(NEW.drop(columns="z").rename(columns={"x": "width"}))


@pytest.mark.parametrize(
    ("new", "tested"), [(NEW[NEW.g != "a"], ["x", "z"]), (NEW.assign(z=3.0), ["x", "g[T.b]", "g[T.c]"])]
)
def test_a_coefficient_with_another_meaning_is_not_tested(plain, new, tested):
    assert list(plain.refit(new).since.coefficients.p_value.dropna().index) == tested


def test_saved_bases_and_scales_are_kept(tmp_path):
    """With no noise added, the old model's own predictions must give back its coefficients."""
    old, new = (rows.assign(felt=np.resize(["low", "medium", "high"], len(rows))) for rows in (OLD, NEW))
    formula = "y ~ poly(x, 2) + scale(z) + cut(z, 2) + as.numeric(felt) + C(g, ref='c')"
    model, new = saved(tmp_path, old, formula, prespecified=True), new[(new.felt != "medium") & (new.x > 4)]
    new = new.assign(y=model.predict(new).prediction)
    assert_allclose(model.refit(new.dropna()).coefficients.estimate, model.coefficients.estimate, 1e-7)
    assert model.refit(new.assign(z=5 * new.z)).coefficients.index.equals(model.coefficients.index)
    with pytest.raises(regreport.DataError, match="not on its scale"):
        model.refit(new.assign(felt=new.felt.replace("low", "odd")))


def test_the_family_and_the_event_are_the_saved_ones(tmp_path):
    model = saved(tmp_path, OLD, "y ~ x", prespecified=True)
    new = NEW.assign(y=1.0 * (NEW.y > 30))
    assert_allclose(model.refit(new).coefficients.estimate, smf.ols("y ~ x", new).fit().params)


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: path.stem)
def test_the_results_of_each_release_can_be_refitted(path):
    """They were fitted to `table(60)`."""
    assert {own.stem.split("-")[0] for own in RELEASED} == {"7ab9605", "b86ecbf"}
    model = regreport.load(path)
    since = model.refit(table(60), recommended=True).since
    assert_allclose(since.coefficients.after, (model.recommended or model).coefficients.estimate, 1e-4)
    assert_allclose(since.coefficients.p_value, 1, 1e-3)
    assert since.stability.psi.max() < 0.1


def test_a_released_result_shows_a_shift_by_its_quartiles():
    new = table(400, seed=2)
    assert regreport.load(RELEASED[-1]).refit(new[new.x > 6]).since.stability.p_value["x"] < 1e-6


def test_a_scheduled_job(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, rows in (("old", OLD), ("same", NEW), ("moved", NEW.assign(y=NEW.y + NEW.z))):
        pd.concat([rows, rows[:2].assign(y=-99)]).to_csv(f"{name}.csv", index=False)
    assert (
        run(["fit", "old.csv", "y ~ x + z + g", "--na", "-99", "--drop-rows", "1", "--json", "a.json"]) == 0
    )
    assert run(["refit", "a.json", "same.csv", "--fail-on", "any", "--json", "b.json"]) == 0
    assert json.loads(Path("b.json").read_text("utf-8"))["data"]["rows_used"] == 150
    gate = ["--fail-on", "coefficients", "--table", "since=c.csv", "--audience", "client"]
    assert run(["refit", "b.json", "moved.csv", *gate]) == 1
    moved = pd.read_csv("c.csv", index_col=0)
    assert_allclose(moved["After"] - moved["Before"], [0, 0, 1, 0, 0], atol=1e-9)
    assert run(["refit", "a.json", "same.csv", "--json", "a.json"]) == 2


def test_a_time_to_an_event_keeps_its_horizon_where_it_can(tmp_path):
    old, new = (rows.assign(died=rows.z < 1) for rows in (OLD, NEW))
    model = saved(tmp_path, old, "Surv(y, died) ~ g", focus="g", prespecified=True)
    horizon = model._predictor.outcome.family.horizon
    longer = new.assign(y=new.y * 1.3)
    wanted = regreport.fit(longer, "Surv(y, died) ~ g", focus="g", horizon=horizon).contrasts.estimate
    assert_allclose(model.refit(longer).since.answer.after, wanted)
    assert model.refit(new.assign(y=new.y / 3)).since.answer.empty


def test_a_sample_of_a_few_runs_of_time_does_not_stand_for_the_distribution():
    data = table(21_000)[["t", "x", "y"]]
    fit = regreport.fit(data, "y ~ t + x", time="t")._analysis.fit
    assert fit.dataset.sampled
    for found in distributions_of(fit):
        wanted = pd.cut(data[found.term], [-np.inf, *found.bins.edges, np.inf]).value_counts(sort=False)
        assert list(found.counts) == [*wanted, 0]
