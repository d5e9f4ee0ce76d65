"""Effects in words, against NumPy's own least squares."""

import numpy as np
import statsmodels.formula.api as smf

from regreport.core.words import number, percent
from regreport.story.effects.amounts import effect_sentences
from tests.story.tales import analyse, table

DATA = table().assign(steep=lambda rows: rows.grown**30)


def said(formula, **options):
    analysis = analyse(DATA, formula, **options)
    return " ".join(effect_sentences(analysis, 5, False, analysis.view.design.formula.predictors))


def test_a_straight_effect_is_per_round_step_however_it_is_spelled():
    expected = (
        f"For each increase of 10 in x, the mean of y is {number(10 * np.polyfit(DATA.x, DATA.y, 1)[0])} "
        "higher"
    )
    for formula in ("y ~ x", "y ~ scale(x)", "I(y / 100) ~ x", "I(-y) ~ x"):
        assert said(formula).startswith(expected)


def test_a_very_large_rise_reads_as_a_multiple():
    factor = np.exp(10 * 30 * np.polyfit(DATA.x, np.log(DATA.grown), 1)[0])
    assert factor > 4 and f" {number(round(factor, -4))} times " in said("log(steep) ~ x")


def test_a_logged_response_reads_as_a_percentage_in_any_base():
    share = percent(np.expm1(10 * np.polyfit(DATA.x, np.log(DATA.grown), 1)[0]))
    assert f"grown is {share} higher" in said("log(grown) ~ x")
    assert said("log10(grown) ~ x") == said("log(grown) ~ x")


def test_a_logged_predictor_reads_per_doubling():
    size = number(np.polyfit(np.log2(DATA.x), DATA.y, 1)[0])
    assert said("y ~ log(x)").startswith(f"For each doubling of x, the mean of y is {size} higher")


def test_an_inverse_response_keeps_its_direction():
    assert "higher" in (text := said("I(1 / y) ~ x")) and "lower" not in text and "typical row" in text


def test_curves_interactions_and_doubt_are_admitted():
    assert "arch is highest where x is near" in said("arch ~ poly(x, 2)")
    assert "lets it vary with z" in said("crossed ~ x * z")
    assert "in z, the mean of y shows no clear change" in said("y ~ x + z + g")
    assert "twice cannot be separated" in said("y ~ x + twice")
    assert "sets the effect of z to zero" in said("y ~ x + z", penalty="lasso", lambda_=2)


def test_a_narrow_interval_of_percentages_keeps_a_decimal():
    frame = table(rows=1500)
    low, high = 100 * np.expm1(10 * smf.ols("np.log(grown) ~ x", frame).fit().conf_int().loc["x"])
    text = effect_sentences(analyse(frame, "log(grown) ~ x"), 1, False, ["x"])[0]
    assert f"{low:.1f}% to {high:.1f}%" in text
