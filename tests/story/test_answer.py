"""One model and one answer. Expected numbers are statsmodels', or follow from how the data was made."""

import io

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from statsmodels.stats.anova import anova_lm

import regreport
from regreport.core.document import Chart, Intervals, Paragraph, Section, Table, walk, walk_parts
from regreport.core.words import number_beside
from regreport.diagnostics.advice.robustness import Variant
from regreport.inference.figures import Figure
from regreport.inference.lead import picked_lead
from regreport.story.answer.whole import answer_of
from regreport.story.findings.trust import rate_answer
from regreport.story.length import MOST_WORDS, open_words, shortened
from regreport.story.report import tell
from tests.fitting import analysed, r_data
from tests.story.tales import prose, table

DATA, PLANTS = table(), r_data("PlantGrowth")
RANDOM = np.random.default_rng(5)
NOISE = RANDOM.normal(size=len(DATA))
PANEL = pd.DataFrame(
    {"treated": np.arange(160) // 2 % 2, "post": np.arange(160) % 2, "who": np.arange(160) // 2}
)
PANEL["y"] = 3 * PANEL.post + 2 * PANEL.treated * PANEL.post + RANDOM.normal(size=160)


@pytest.fixture(scope="module")
def repaired():
    return regreport.fit(
        DATA[["arch", "x", "z"]], "arch ~ x + z", focus="x", test_data=DATA, hypotheses="z = 0"
    )


def test_the_page_is_of_the_recommended_model_and_the_keys_of_the_typed(repaired):
    better, result = repaired.recommended, repaired.to_dict()
    wanted = smf.ols("arch ~ x + I(x**2) + z", DATA).fit().params
    assert repaired.answer.estimate == pytest.approx(wanted.iloc[1] + 2 * wanted.iloc[2] * DATA.x.mean())
    assert (result["answer"]["model"], result["answer"]["rating"]) == ("recommended", "yes")
    assert result["trust"]["effects"]["rating"] == "no" != result["recommended"]["trust"]["effects"]["rating"]
    page = list(walk(tell(repaired._analysis)))
    shown = next(part for part in page if isinstance(part, Table) and part.key == "coefficients")
    assert [row[1] for row in shown.values] == better.coefficients.estimate.tolist()
    for report in (repaired, better):
        exported = pd.read_csv(io.StringIO(report.table("coefficients", "csv")))
        assert exported.Estimate.tolist() == pytest.approx(report.coefficients.estimate.tolist())
    assert all("model" in part.title for part in page if isinstance(part, Chart))


def test_the_recommended_model_knows_its_origin(repaired):
    better = repaired.recommended
    assert better.recommended is None and better.answer == repaired.answer and "same data" in better.methods
    assert better.accuracy.rmse["test"] < repaired.accuracy.rmse["test"] / 2
    assert better.hypotheses.p_value.iloc[0] == pytest.approx(better.coefficients.p_value["z"])
    assert "As typed" not in better.robustness.index


def test_three_levels_lead_with_their_test_unless_a_contrast_is_named():
    model = smf.ols("weight ~ group", PLANTS).fit()
    lead = analysed(PLANTS, "weight ~ group", focus="group").lead
    assert (lead.kind, lead.figure.p_value) == ("test", pytest.approx(model.f_pvalue))
    named = analysed(PLANTS, "weight ~ group", focus="group", contrast="ctrl-trt1").lead.figure
    assert (named.term, named.estimate) == ("ctrl - trt1", pytest.approx(-model.params.iloc[1]))


@pytest.mark.parametrize(
    "options",
    [
        {"focus": "g", "contrast": "a - c"},
        {"focus": "x", "contrast": "2 - 1"},
        {"contrast": "b - a"},
        {"focus": "log(x)"},
    ],
)
def test_a_question_that_the_model_cannot_be_asked_is_refused(options):
    with pytest.raises(regreport.OptionError):
        regreport.fit(DATA, "y ~ x + g", **options)


def test_an_interaction_leads_and_its_p_value_allows_for_picking():
    adler = r_data("Adler", "carData")
    wanted = anova_lm(smf.ols("rating ~ instruction * expectation", adler).fit(), typ=2)["PR(>F)"].iloc[2]
    lead = analysed(adler, "rating ~ instruction * expectation").lead
    assert {lead.variable, *lead.by} == {"instruction", "expectation"}
    assert lead.figure.p_value == pytest.approx(3 * wanted)


def test_one_lucky_predictor_in_five_is_not_claimed():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 6)), columns=list("yabcde"))
    frame["y"] += (
        (2.2 - (fit := smf.ols("y ~ a + b + c + d + e", frame).fit()).tvalues.a) * fit.bse.a * frame.a
    )
    least = smf.ols("y ~ a + b + c + d + e", frame).fit().pvalues[1:].min()
    lead = analysed(frame, "y ~ .").lead
    assert least < 0.05 and lead.variable is None and lead.figure.p_value == pytest.approx(5 * least)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"focus": "treated"},
        {"focus": "treated:post"},
        {"absorb": "who"},
        {"focus": "post", "by": "treated"},
    ],
)
def test_two_by_two_leads_with_the_difference_of_differences(options):
    model = smf.ols("y ~ treated * post" + (" + C(who)" if "absorb" in options else ""), PANEL).fit()
    figure = analysed(PANEL, "y ~ treated * post", **options).lead.figure
    assert figure.estimate == pytest.approx(model.params["treated:post"])
    if "absorb" not in options:
        assert [figure.conf_low, figure.conf_high] == pytest.approx(
            model.conf_int().loc["treated:post"].tolist()
        )


def test_a_numeric_by_is_set_to_its_quartiles():
    params = smf.ols("crossed ~ x * z", DATA).fit().params
    analysis = analysed(DATA, "crossed ~ x * z", focus="z", by="x")
    wanted = params["z"] + params["x:z"] * DATA.x.quantile([0.25, 0.5, 0.75])
    assert [slope.estimate for slope in analysis.focus.slopes] == pytest.approx(wanted.tolist())
    assert analysis.lead.figure.p_value == pytest.approx(
        smf.ols("crossed ~ x * z", DATA).fit().pvalues["x:z"]
    )


def test_by_without_an_interaction_gives_one_effect_and_says_so():
    answer = answer_of(analysed(DATA[["y", "x", "g"]], "y ~ x + g", focus="x", by="g"))
    assert answer.by is None and any("x:g" in text for text in answer.caveats)
    assert answer.estimate == pytest.approx(smf.ols("y ~ x + g", DATA).fit().params["x"])


def test_the_main_figure_shows_each_part():
    analysis = analysed(PANEL[["y", "treated", "post"]], "y ~ treated * post", focus="treated", by="post")
    chart = next(part for part in walk(tell(analysis, "client")) if isinstance(part, Chart))
    drawn = [mark.estimate for mark in chart.panels[0].marks if isinstance(mark, Intervals)]
    assert np.ravel(drawn) == pytest.approx(PANEL.groupby(["treated", "post"]).y.mean().to_numpy())


@pytest.mark.parametrize("size", [{}, {"sample_size": 50, "block_rows": 32}])
def test_a_ratio_is_one_quantity(size):
    frame = DATA.assign(n=DATA.k + 5, r=DATA.x / (DATA.k + 5))
    written = analysed(frame, "grown ~ I(x / n) * z", focus="I(x/n)", family="gamma", **size)
    held = analysed(frame, "grown ~ r * z", focus="r", family="gamma", **size)
    assert [(s.estimate, s.std_error) for s in written.focus.slopes] == [
        pytest.approx((s.estimate, s.std_error), rel=1e-4) for s in held.focus.slopes
    ]  # streamed fits that start from different samples agree to their tolerance
    assert [effect.variable for effect in analysed(frame, "y ~ log(x / n) + z").effects] == ["I(x / n)", "z"]
    assert [effect.variable for effect in analysed(frame, "y ~ x + z + I(x * z)").effects] == ["x", "z"]


def test_a_p_value_that_crosses_by_a_hair_overturns_nothing():
    def variant(error, p_value, base=None):
        return Variant("", Figure("x", None, None, 1.38, error, 0, 0, p_value), p_value, 0.05, base)

    base = variant(0.69, 0.046)
    assert variant(0.72, 0.055, base).crosses and not variant(0.72, 0.055, base).overturns
    assert variant(1.1, 0.21, base).overturns


def test_unfinished_times_reach_every_reader():
    lung = r_data("cancer", "survival")[["time", "status", "age", "sex"]]
    report = regreport.fit(lung, "time ~ age + sex", focus="sex")
    texts = [
        " ".join(report.answer.caveats),
        report.results,
        prose(tell(report._analysis, "client").sections[:1]),
    ]
    assert report.answer.rating != "yes" and all("status" in text for text in texts)


def test_a_model_of_the_wrong_kind_gives_no_number():
    capped = DATA[["x"]].assign(y=np.minimum(0.2 * DATA.x + 3 * NOISE - 20.5, -13.7))
    report = regreport.fit(capped, "y ~ x", focus="x", robust="t")  # which rules out a Tobit model
    assert (report.answer.estimate, report.answer.rating) == (None, "no")
    assert "higher" not in report.results


def test_the_answer_without_a_code_is_shown_and_lost_rows_are_told():
    frame = DATA[["x", "z"]].assign(y=(20 + 0.5 * DATA.x + NOISE).mask(DATA.index < 4, 999))
    frame.loc[100:, "z"] = np.nan
    report = regreport.fit(frame, "y ~ x + z", focus="x")
    slope = smf.ols("y ~ x + z", frame[4:]).fit().params["x"]
    assert report.answer.rating == "no" and f"{10 * slope:.2f} higher" in " ".join(report.answer.caveats)
    assert "Of 120 rows, 20 " in report.results


def test_the_sample_counts_people_for_what_is_constant_within_them():
    report = regreport.fit(PANEL, "y ~ treated + post", cluster="who", prespecified=True)
    counts = pd.read_csv(io.StringIO(report.table("sample", "csv")), index_col=0)["All"]
    assert counts[["Distinct who", "treated (per who): 1, n (%)", "post: 1, n (%)"]].tolist() == [80, 40, 80]


def test_an_audit_that_passes_names_the_group_that_is_furthest_off():
    random = np.random.default_rng(2)
    frame = pd.DataFrame({"p": random.uniform(0.2, 0.6, 400), "g": random.choice(["a", "b"], 400)})
    frame["y"] = 1 * (random.random(400) < frame.p)
    frame.loc[:5, ["g", "y"]] = [["rare", 1]] * 5 + [["rare", 0]]
    check = regreport.audit(observed="y", predicted="p", data=frame).checks["regions"]
    assert check.verdict == "pass" and "g is rare (6 rows)" in check.summary


@pytest.mark.parametrize(("other", "rating"), [(-2, "no"), (-0.5, "caution"), (3, "yes")])
def test_an_answer_that_another_analysis_clearly_reverses_is_unreliable(other, rating):
    def variant(estimate, base=None):
        return Variant(
            "", Figure("x", None, None, estimate, 0.5, estimate - 1, estimate + 1, 0), 0, 0.05, base
        )

    analysis, own = analysed(DATA[["y", "x", "g"]], "y ~ x + g"), variant(3)
    assert rate_answer(analysis.fit, analysis.checks, [own, variant(other, own)])[0].rating == rating


@pytest.mark.parametrize("formula", ["y ~ treated * post", "y ~ treated + post"])
def test_a_comparison_that_one_cluster_carries_is_unreliable_without_a_focus(formula):
    frame = PANEL.assign(treated=1 * (PANEL.who < 4), who=PANEL.who // 4)
    frame["y"] = np.resize(NOISE, 160) + 30 * frame.treated
    answer = answer_of(analysed(frame, formula, cluster="who"))
    assert (answer.variable, answer.rating, answer.support) == ("treated", "no", "")


def test_three_clusters_are_never_sound():
    assert answer_of(analysed(DATA[["y", "x", "z", "g"]], "y ~ x + z", cluster="g")).rating != "yes"


def test_only_an_analyst_is_given_commands():
    frame = DATA[["y", "x"]].assign(code=np.arange(120) % 4 + 1)
    analysis = analysed(frame, "y ~ x + code", focus="x", prespecified=True)
    analyst, *others = (answer_of(analysis, **reader) for reader in ({}, {"plain": True}, {"paper": True}))
    assert "factor(code)" in analyst.warnings[0]
    for answer in others:
        assert len(answer.caveats) == len(analyst.caveats) and "factor(" not in str(answer)


def test_a_long_page_is_folded_but_keeps_the_first_fault_and_the_repair_in_view():
    def section(key, *parts):
        return Section(key, key, [Paragraph("word " * 400), *parts])

    faults = section("repairs", section("typed-check-a"), section("typed-check-b"), section("repair-1"))
    page = shortened([section("summary"), section("data"), faults])
    folded = [part.key for part in walk_parts(page) if isinstance(part, Section) and part.folded]
    assert folded == ["data", "typed-check-b"] and sum(map(open_words, page)) < MOST_WORDS


@pytest.mark.parametrize(
    ("value", "other", "text"), [(0.471, 26.8, "0.5"), (1603, 6615, "1,600"), (0.00656, 56.6, "0.007")]
)
def test_the_ends_of_an_interval_share_their_decimals_and_none_becomes_zero(value, other, text):
    assert number_beside(value, other) == text


@pytest.mark.parametrize("focus", [{}, {"focus": "z"}])
def test_a_missed_pattern_counts_only_if_it_moves_the_answer(focus):
    frame = DATA[["x", "z"]].assign(y=4 * DATA.z + DATA.arch / 5 + NOISE)
    spared = analysed(frame, "y ~ x + z", prespecified=True, **focus)
    assert "linearity" in spared.failed and answer_of(spared).rating == "yes"
    # Now z stands in for the curve.
    frame["z"] += DATA.arch / 10
    biased = analysed(
        frame.assign(y=frame.z + DATA.arch / 5 + NOISE / 3), "y ~ x + z", prespecified=True, **focus
    )
    wider = next(variant.fit for variant in biased.variants if "linearity" in variant.clears and variant.fit)
    assert answer_of(biased).rating == "no"
    assert next(c.estimate for c in wider.coefficients if c.term == "z") == pytest.approx(1, abs=0.1)


def test_a_flat_line_through_an_arch_is_unreliable_though_its_slope_holds():
    analysis = analysed(DATA[["x", "arch"]], "arch ~ x", prespecified=True)
    assert answer_of(analysis).rating == "no"
    assert analysis.variants[-1].fit.design.formula.text in prose(tell(analysis).sections[:1])


def test_a_column_that_a_repair_added_does_not_lead():
    frame = DATA[["y", "z", "k"]].assign(y=DATA.z + 3 * (DATA.k % 3) + NOISE, k=DATA.k % 3)
    wide, typed = analysed(frame, "y ~ z + factor(k)"), analysed(frame, "y ~ z")
    lead = picked_lead(wide.view, wide.term_tests, wide.effects, typed.view)
    assert (wide.lead.variable, lead.variable, lead.tried) == ("k", "z", 1)


def test_a_test_that_too_few_clusters_cannot_make_is_not_sound():
    frame = pd.DataFrame({"site": np.arange(120) // 15, "g": DATA.k, "y": NOISE})
    answer = answer_of(analysed(frame, "y ~ factor(g)", cluster="site", focus="g"))
    assert answer.p_value is None and answer.rating != "yes" and not answer.support
    assert any("--contrast" in text for text in answer.caveats)


def test_a_clear_difference_whose_ratio_is_not_is_unreliable():
    frame = r_data("colon", "survival").query("etype == 2 and extent == 1")
    analysis = analysed(frame, "Surv(time, status) ~ rx + age + node4", focus="rx", contrast="Obs - Lev+5FU")
    answer = answer_of(analysis)
    assert answer.p_value < 0.01 and analysis.lead.ratio.p_value > 0.1 and answer.rating == "no"


def test_a_robust_fit_is_no_rival_where_the_response_needs_another_scale():
    frame = PANEL[["treated"]].assign(y=np.exp(PANEL.treated + RANDOM.normal(size=160)))
    best = analysed(frame, "y ~ treated", focus="treated").best
    assert best.origin and not any(variant.fit and variant.fit.options.robust for variant in best.variants)


@pytest.mark.parametrize(("copies", "caveats"), [(1, 0), (30, 1)])
def test_only_many_repeated_rows_qualify_the_answer(copies, caveats):
    analysis = analysed(pd.concat([DATA, DATA[:copies]], ignore_index=True), "y ~ x + g", prespecified=True)
    assert (len(analysis.fit.dataset.warnings), len(answer_of(analysis).warnings)) == (1, caveats)
