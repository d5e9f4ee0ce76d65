"""Answers, hypotheses and what is published of them. Expected values are statsmodels' or worked out here."""

import io
import math

import docx
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.signal import lfilter
from statsmodels.stats.multicomp import pairwise_tukeyhsd

import regreport
from regreport.core.document import Chart, Table, walk
from tests.fitting import r_data
from tests.render.browser import browser_page

WARP, BIRTH = r_data("warpbreaks"), r_data("birthwt", "MASS")
RANDOM = np.random.default_rng(3)
TRIAL = pd.DataFrame({"arm": RANDOM.choice(["control", "drug"], 300), "age": RANDOM.uniform(20, 80, 300)})
TRIAL["y"] = np.exp(1 + 0.4 * (TRIAL.arm == "drug") + 0.02 * TRIAL.age + RANDOM.normal(0, 0.4, 300))


@pytest.fixture(scope="module")
def trial():
    return regreport.fit(TRIAL, "y ~ arm + age", focus="arm")


def test_pairs_have_tukeys_p_values():
    found, wanted = (
        regreport.fit(WARP, "breaks ~ tension", focus="tension").contrasts,
        pairwise_tukeyhsd(WARP.breaks, WARP.tension),
    )
    assert sorted(found.p_adjusted) == pytest.approx(sorted(wanted.pvalues))
    assert sorted(found.estimate.abs()) == pytest.approx(sorted(abs(wanted.meandiffs)))


def test_the_parts_are_tested_as_the_interaction_is():
    found = regreport.fit(WARP, "breaks ~ wool * tension", focus="wool", by="tension").to_dict()["focus"][
        "heterogeneity"
    ]
    full, additive = (smf.ols(f"breaks ~ wool {sign} tension", WARP).fit() for sign in "*+")
    assert (found["statistic"], found["p_value"]) == pytest.approx(full.compare_f_test(additive)[:2])
    assert (
        regreport.fit(WARP, "breaks ~ wool + tension", focus="wool", by="tension").to_dict()["focus"][
            "heterogeneity"
        ]
        is None
    )


@pytest.mark.parametrize(
    ("model", "options"),
    [(smf.logit, {}), (smf.probit, {"link": "probit"}), (smf.poisson, {"family": "poisson"})],
)
def test_an_average_slope_is_statsmodels_marginal_effect(model, options):
    wanted = model("low ~ lwt + age", BIRTH).fit(disp=0).get_margeff()
    found = regreport.fit(BIRTH, "low ~ lwt + age", focus="lwt", **options).slopes.loc["lwt"]
    assert found.estimate == pytest.approx(wanted.margeff[0], rel=1e-5)
    # Its probit uses the observed information, where R and regreport use the expected.
    assert found.std_error == pytest.approx(wanted.margeff_se[0], rel=0.03 if model is smf.probit else 1e-4)


def test_ratios_and_the_e_value():
    model, report = (
        smf.logit("low ~ smoke + lwt", BIRTH).fit(disp=0),
        regreport.fit(BIRTH, "low ~ smoke + lwt", focus="smoke"),
    )
    ratio = model.predict(BIRTH.assign(smoke=1)).mean() / model.predict(BIRTH.assign(smoke=0)).mean()
    assert report.ratios.estimate.tolist() == pytest.approx([ratio, math.exp(model.params["smoke"])])
    assert report.to_dict()["focus"]["confounding"]["e_value"] == pytest.approx(
        ratio + math.sqrt(ratio * (ratio - 1))
    )


def test_a_confounder_of_the_robustness_value_erases_the_estimate(trial):
    # Cinelli and Hazlett's bias of a confounder with both partial R² equal to r.
    r, model = (
        trial.to_dict()["focus"]["confounding"]["robustness_value"],
        smf.ols("y ~ arm + age", TRIAL).fit(),
    )
    assert model.bse.iloc[1] * math.sqrt(r * r / (1 - r) * model.df_resid) == pytest.approx(
        model.params.iloc[1]
    )


def test_an_empty_cell_is_not_estimable():
    rows = WARP[(WARP.wool == "A") | (WARP.tension != "H")]
    report = regreport.fit(rows, "breaks ~ wool * tension", focus="wool", by="tension")
    assert report.contrasts.set_index("by").estimate.isna().to_dict() == {"H": True, "L": False, "M": False}


def test_an_answer_over_more_rows_than_the_sample():
    rows = pd.concat([TRIAL] * 80, ignore_index=True)
    report = regreport.fit(rows, "y ~ arm * age", focus="arm")
    model = smf.ols("y ~ arm * age", rows).fit()
    wanted = (model.predict(rows.assign(arm="drug")) - model.predict(rows.assign(arm="control"))).mean()
    assert report.contrasts.estimate.iloc[0] == pytest.approx(wanted)


def test_a_fault_that_leaves_the_answer_alone_does_not_count_against_it(trial):
    assert "constant_variance" in trial.failed and len(trial.robustness) > 2
    assert trial.trust.rating["effects"] == "yes" and trial.trust.rating["ranges"] == "no"
    assert trial.robustness.std_error.iloc[1] == pytest.approx(
        smf.ols("y ~ arm + age", TRIAL).fit(cov_type="HC3").bse.iloc[1]
    )


def test_an_answer_that_rests_on_one_row_is_unreliable():
    x = np.append(RANDOM.normal(size=39), 9)
    report = regreport.fit({"x": x, "y": np.append(RANDOM.normal(size=39), 15)}, "y ~ x", focus="x")
    assert report.trust.rating["effects"] == "no"


def test_a_prespecified_model_is_not_replaced():
    report = regreport.fit(TRIAL, "y ~ arm + age", focus="arm", prespecified=True)
    assert report.recommended is None and len(report.remedies)


@pytest.mark.parametrize(
    "text", ["age = lwt", "age = 0, 2*lwt - smoke = 3", "C(race)[T.2] = C(race)[T.3]", "age:smoke = 0"]
)
def test_hypotheses_are_statsmodels_f_tests(text):
    formula = "bwt ~ age * smoke + lwt + C(race)"
    found, wanted = (
        regreport.fit(BIRTH, formula, hypotheses=text).hypotheses.iloc[0],
        smf.ols(formula, BIRTH).fit().f_test(text),
    )
    assert (found.statistic, found.p_value) == pytest.approx((wanted.fvalue, wanted.pvalue))


@pytest.mark.parametrize(
    "text", ["age * lwt = 0", "agee = 0", "age = 0, age = 1", "__import__('os') = 0", "1 = 1", ""]
)
def test_a_hypothesis_that_is_no_linear_restriction_is_refused(text):
    with pytest.raises(regreport.OptionError):
        regreport.fit(BIRTH, "bwt ~ age + lwt", hypotheses=[text])


def test_standardized_coefficients_are_those_of_z_scores():
    scores = BIRTH[["bwt", "age", "lwt"]].transform(lambda c: (c - c.mean()) / c.std())
    wanted = smf.ols("bwt ~ age + lwt", scores).fit().params[1:]
    assert regreport.fit(BIRTH, "bwt ~ age + lwt").standardized.estimate.tolist() == pytest.approx(
        wanted.tolist()
    )


def test_word_holds_every_table_and_figure(trial, tmp_path):
    trial.save(tmp_path / "r.docx")
    file, parts = (
        docx.Document(io.BytesIO((tmp_path / "r.docx").read_bytes())),
        list(walk(trial._document(trial._style))),
    )
    tables = [part for part in parts if isinstance(part, Table)]
    assert [[cell.text for cell in t.rows[-1].cells] for t in file.tables] == [
        list(t.rows[-1]) for t in tables
    ]
    described = [shape._inline.docPr.get("descr") for shape in file.inline_shapes]
    assert [text for text in described if not text.endswith(", continued")] == [
        part.shows for part in parts if isinstance(part, Chart)
    ]


def test_the_sample_is_described_by_arm(trial):
    table = pd.read_csv(io.StringIO(trial.table("sample", "csv")), index_col=0)
    assert table.loc["age, mean (SD)"].tolist() == pytest.approx(
        [TRIAL.age.mean(), *TRIAL.groupby("arm").age.mean()]
    )


def test_the_answer_and_the_next_step_are_on_the_first_screen(trial, tmp_path):
    results = [
        trial,
        regreport.compare(TRIAL, "y ~ arm + poly(age, {1..3})"),
        regreport.audit(smf.ols("y ~ arm + age", TRIAL).fit()),
        regreport.audit(observed=TRIAL.y, predicted=TRIAL.age / 3),
    ]
    with browser_page() as page:
        for result in results:
            page.set_viewport_size({"width": 1280, "height": 720})
            page.set_content(result.to_html())
            assert page.locator("#answer").bounding_box()["y"] > 0
            assert page.evaluate("document.querySelector('#next-step').getBoundingClientRect().bottom") <= 720
            assert len(page.inner_text(".rr-main").split()) < 1800
            page.set_viewport_size({"width": 390, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= 390


@pytest.mark.parametrize("options", [{"time": "t", "ar1": True}, {"cluster": "year", "cov": "CR2"}])
def test_a_before_and_after_comparison_in_a_drifting_series_is_not_sound(options):
    t = np.arange(240)
    drift = lfilter(
        [1], [1, -0.98 if "cluster" in options else -0.6], np.random.default_rng(9).normal(size=240)
    )
    report = regreport.fit(
        {"t": t, "year": 2000 + t // 12, "after": 1 * (t > 100), "y": drift}, "y ~ after", **options
    )
    assert report.trust.rating["uncertainty"] != "yes"
