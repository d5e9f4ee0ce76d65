"""Imputation that is tried unasked, on tables whose gaps were made in a known way."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.special import expit

import regreport
from regreport.diagnostics.checks import missing_values
from regreport.diagnostics.checks.missing_values import noted_tipping, tried_imputation
from regreport.diagnostics.measures import imputing
from regreport.diagnostics.measures.tipping import effect_among_lost
from regreport.render.html import render_page
from regreport.story.report import tell


@pytest.fixture(autouse=True)
def few_draws(monkeypatch):
    monkeypatch.setattr(imputing, "USUAL_DRAWS", 6)
    monkeypatch.setattr(imputing, "MOST_DRAWS", 6)


def table(chance, column="x", slope=1.0, rows=500):
    random = np.random.default_rng(0)
    x, z, noise = random.normal(size=(3, rows))
    frame = pd.DataFrame({"x": x, "z": z, "y": slope * x + 0.3 * z + 1.5 * noise})
    frame.loc[random.random(rows) < chance(frame), column] = np.nan
    return frame


def at_high_responses(frame):
    return expit(1.5 * frame.y - 1)


@cache
def biased():
    return regreport.fit(table(at_high_responses), "y ~ x + z", focus="x")


def facts(report):
    return [seen.what for seen in report._analysis.judgements["missing_values"].facts]


def test_it_is_recommended_where_it_moves_the_answer():
    report, frame = biased(), table(at_high_responses)
    assert not report.failed and report.coefficients.conf_high["x"] < 1
    assert report.answer.model == "recommended" and report.answer.conf_low < 1 < report.answer.conf_high
    options = report.to_dict()["recommended"]["options"]
    again = regreport.fit(frame, "y ~ x + z", **options)
    pd.testing.assert_frame_equal(report.recommended.coefficients, again.coefficients)
    complete = smf.ols("y ~ x + z", frame).fit().params["x"]
    assert report.recommended.robustness.estimate["Complete rows only"] == pytest.approx(complete)
    assert report.robustness.estimate["With the gaps imputed"] == pytest.approx(report.answer.estimate)


@pytest.mark.parametrize("audience", ["analyst", "client"])
def test_a_page_is_about_the_imputed_model_although_no_check_fails(audience):
    page = render_page(tell(biased()._analysis, audience))
    assert "Filling the gaps of" in page and "fails 0" not in page and "failed on ." not in page


def test_a_saved_recommendation_predicts_with_the_pooled_model(tmp_path):
    biased().save(tmp_path / "fit.json")
    found = regreport.load(tmp_path / "fit.json").recommended.predict(pd.DataFrame({"x": [1.0], "z": [1.0]}))
    assert found.prediction[0] == pytest.approx(biased().recommended.coefficients.estimate.sum())


def test_it_is_recommended_where_it_narrows_the_interval_and_only_then():
    many, some = (
        regreport.fit(table(lambda _, share=share: share, "z"), "y ~ x + z", focus="x")
        for share in (0.5, 0.13)
    )
    assert many.recommended.slopes.std_error.iloc[0] < 0.8 * many.slopes.std_error.iloc[0]
    assert many.answer.rating == "yes"  # that the complete rows give a wider interval is no doubt
    assert some.recommended is None and "With the gaps imputed" in some.robustness.index


def test_a_model_fixed_in_advance_stands_with_a_caveat():
    report = regreport.fit(table(at_high_responses), "y ~ x + z", focus="x", prespecified=True)
    assert report.recommended is None and report.answer.rating == "caution"


def test_the_tipping_point_is_where_the_shifted_tables_lose_the_effect():
    report = regreport.fit(table(at_high_responses, slope=0.35), "y ~ x + z", focus="x", impute=6)
    fit, departure = report._analysis.fit, noted_tipping(report._analysis.judgements).departure

    def t_after(shift):
        tables = [draw.dataset.sample for draw in fit.draws]
        lacking = tables[0].index.isin(fit.dataset.imputed_rows)
        fits = [smf.ols("y ~ x + z", t.assign(x=t.x + shift * lacking)).fit() for t in tables]
        slopes = [own.params["x"] for own in fits]
        return np.mean(slopes) / np.sqrt(
            np.mean([own.bse["x"] ** 2 for own in fits]) + np.var(slopes) * 7 / 5
        )

    assert departure.size < 0 and t_after(-departure.amount) < 2 < t_after(0)


def test_lost_responses_are_not_imputed_and_get_their_own_tipping_point():
    report = regreport.fit(frame := table(lambda _: 0.3, "y"), "y ~ x + z", focus="x")
    assert tried_imputation(report._analysis.judgements) is None and "left out" in facts(report)
    (low, high), share = smf.ols("y ~ x + z", frame).fit().conf_int().loc["x"], frame.y.isna().mean()
    ratio = effect_among_lost(report._analysis.fit)[1]
    assert (1 - share + share * ratio) * (low + high) == pytest.approx(high - low)


def test_what_is_not_imputed_unasked_says_why(monkeypatch):
    garage = table(lambda frame: frame.z > 0.5).assign(
        kind=lambda frame: np.where(frame.z > 0.5, "no", "yes")
    )
    assert "inapplicable" in facts(regreport.fit(garage, "y ~ x"))
    assert "80% missing" in regreport.fit(table(lambda _: 0.9), "y ~ x").checks["missing_values"].summary
    monkeypatch.setattr(imputing, "BUDGET", 100)
    assert "slow" in facts(regreport.fit(table(at_high_responses), "y ~ x"))


def test_neither_a_whole_table_nor_a_comparison_is_imputed(monkeypatch):
    monkeypatch.setattr(missing_values, "with_gaps_imputed", None)
    assert facts(regreport.fit(table(lambda _: 0), "y ~ x + z")) == ["complete"]
    assert "left out" in facts(regreport.compare(table(at_high_responses), ["y ~ x", "y ~ x + z"]).winner)
