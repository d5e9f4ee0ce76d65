import numpy as np
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from statsmodels.stats import diagnostic
from statsmodels.stats.stattools import jarque_bera

from regreport.diagnostics.measures.cross_check import cross_check
from regreport.diagnostics.measures.influence import gauge_of
from tests.fitting import analysed, column, fitted, in_row_order, mixed_frame, r_data

FRAME, FORMULA = mixed_frame(), "y ~ g + a + b"
REFERENCE = smf.ols(FORMULA, FRAME).fit()


def test_textbook_tests_match_statsmodels():
    tests = analysed(FRAME, FORMULA, block_rows=17).tests
    residuals, x = REFERENCE.resid, REFERENCE.model.exog
    reset = diagnostic.linear_reset(REFERENCE, power=3, use_f=True)
    expected = {
        "reset": (reset.fvalue, reset.pvalue),
        "breusch_pagan": diagnostic.het_breuschpagan(residuals, x)[:2],
        "white": diagnostic.het_white(residuals, x)[:2],
        "jarque_bera": jarque_bera(residuals)[:2],
        "shapiro_wilk": tuple(stats.shapiro(residuals)),
    }
    for name, pair in expected.items():
        assert (tests[name].statistic, tests[name].p_value) == pytest.approx(pair), name


def test_textbook_tests_share_one_pass_over_every_row(monkeypatch):
    frame = mixed_frame(rows=3_000)
    analysis = analysed(frame, FORMULA, sample_size=200, block_rows=128)
    assert analysis.influence and analysis.fit.statistics
    passes, reduce = [], analysis.fit.blocks.reduce
    monkeypatch.setattr(analysis.fit.blocks, "reduce", lambda *steps: passes.append(1) or reduce(*steps))
    tests, reference = analysis.tests, smf.ols(FORMULA, frame).fit()
    assert len(passes) == 1
    reset = diagnostic.linear_reset(reference, power=3, use_f=True)
    white = diagnostic.het_white(reference.resid, reference.model.exog)
    assert [tests[name].statistic for name in ("reset", "white", "jarque_bera")] == pytest.approx(
        [reset.fvalue, white[0], jarque_bera(reference.resid)[0]]
    )


def test_goldfeld_quandt_matches_lmtest():
    # R: gqtest(m, order.by = fitted(m), fraction = 0.2, alternative = "two.sided"), m = lm(mpg ~ wt + qsec)
    found = analysed(r_data("mtcars"), "mpg ~ wt + qsec").tests["goldfeld_quandt"]
    assert (found.statistic, *found.df, found.p_value) == pytest.approx(
        (2.192213000636, 10, 9, 0.252913136882)
    )


@pytest.mark.parametrize("block_rows", [None, 2])
def test_serial_statistics_match_lmtest_and_sandwich(block_rows):
    # R: dwtest(m), bgtest(m), NeweyWest(m, lag = 3, prewhite = FALSE), m = lm(LakeHuron ~ time(LakeHuron))
    shuffled = r_data("LakeHuron").sample(frac=1, random_state=0)
    analysis = analysed(shuffled, "value ~ time", time="time", cov="HAC", block_rows=block_rows)
    assert analysis.tests["durbin_watson"].statistic == pytest.approx(0.439493229265)
    assert analysis.tests["breusch_godfrey"].statistic == pytest.approx(59.1197556762)
    assert column(analysis.fit, "std_error") == pytest.approx([12.94469412425523, 0.00675895358805])


def test_influence_matches_statsmodels():
    analysis, expected = analysed(FRAME, FORMULA), REFERENCE.get_influence()
    for name, values in {
        "leverage": expected.hat_matrix_diag,
        "studentized": expected.resid_studentized_external,
        "cooks_distance": expected.cooks_distance[0],
        "dffits": expected.dffits[0],
    }.items():
        assert in_row_order(analysis.influence.sample, name) == pytest.approx(np.asarray(values)), name
    block = analysis.fit.sample
    assert gauge_of(analysis.fit).dfbetas(block)[np.argsort(block.row)] == pytest.approx(expected.dfbetas)


def test_weighted_diagnostics_match_r():
    # R, with car: m = lm(mpg ~ wt + hp + factor(cyl), mtcars, weights = 1 / disp); hatvalues, rstudent,
    # cooks.distance, vif, outlierTest of m; optimize() over the deviance of its Box-Cox refits
    cars = r_data("mtcars").assign(w=lambda d: 1 / d.disp)
    analysis = analysed(cars, "mpg ~ wt + hp + factor(cyl)", weights="w")
    first = [
        in_row_order(analysis.influence.sample, n)[0] for n in ("leverage", "studentized", "cooks_distance")
    ]
    assert first == pytest.approx([0.1901254558895, -0.5056838590808, 0.012346691424651])
    assert list(analysis.inflation.values()) == pytest.approx([2.89172942448, 3.82425287044, 5.59002331865])
    assert analysis.tests["bonferroni_outlier"].p_value == pytest.approx(0.15974006142)
    assert analysis.box_cox.power == pytest.approx(-0.616476625296)


def test_box_cox_and_its_interval_match_scipy_for_a_constant():
    power, interval = stats.boxcox(r_data("mtcars").hp, alpha=0.05)[1:]
    found = analysed(r_data("mtcars"), "hp ~ 1").box_cox
    assert (found.power, found.low, found.high) == pytest.approx((power, *interval), abs=2e-3)


def test_inflation_is_the_same_with_an_implicit_constant():
    explicit, implicit = (analysed(FRAME, f"y ~ {start}g + a + b").inflation for start in ("", "0 + "))
    assert implicit == pytest.approx(explicit)


def test_extreme_rows_come_from_every_row_and_not_the_sample():
    frame = mixed_frame(rows=3_000)
    found = analysed(frame, FORMULA, sample_size=200, block_rows=128).influence.extremes
    expected = smf.ols(FORMULA, frame).fit().get_influence().cooks_distance[0]
    assert (found.row[:20] - 1).tolist() == np.argsort(-np.asarray(expected))[:20].tolist()


@pytest.mark.parametrize(
    "keywords",
    [
        {},
        {"weights": "w", "cov": "HC3"},
        {"cluster": "firm"},
        {"time": "t", "cov": "HAC"},
        {"sample_size": 60},
    ],
)
def test_cross_check_agrees_whatever_the_units(keywords):
    found = cross_check(fitted(FRAME.assign(a=FRAME.a * 1e9), FORMULA + " + I(2 * b)", **keywords))
    assert max(found.estimates, found.errors) < 1e-8


def test_cross_check_notices_a_wrong_fit():
    fit = fitted(FRAME, FORMULA)
    fit.solution.coefficients[-1] *= 1.01
    assert cross_check(fit).disagrees
