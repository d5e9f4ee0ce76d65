"""Expected values follow from how the rows were made, or from statsmodels' predictions."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from regreport.inference.focus import focus_of
from regreport.inference.views.profiles import profile_of
from regreport.story.effects.amounts import effect_sentences
from tests.fitting import analysed, fitted


@pytest.mark.parametrize("rows", [599, 30_001])
def test_an_average_slope_uses_every_row_of_an_alternating_table(rows):
    random, t = np.random.default_rng(0), np.arange(rows)
    x = random.normal(size=rows)
    frame = pd.DataFrame({"t": t, "x": x, "g": np.array(["a", "b"])[t % 2]})
    frame["y"] = np.where(t % 2, -2, 2) * x + random.normal(size=rows)
    effect = analysed(frame, "y ~ x * g", time="t").effects[0]
    slopes = smf.ols("y ~ x * g", frame).fit().params
    average = slopes["x"] + slopes["x:g[T.b]"] * (t % 2).mean()
    assert effect.estimate == pytest.approx(average * (effect.end - effect.start))


def test_a_change_in_probability_uses_every_row_above_the_sample():
    random = np.random.default_rng(1)
    frame = pd.DataFrame({"x": random.normal(size=25_000), "z": random.exponential(size=25_000)})
    frame["y"] = 1 * (frame.x + frame.z + random.logistic(size=25_000) > 1)
    move, reference = analysed(frame, "y ~ x + z").moves[0], smf.logit("y ~ x + z", frame).fit(disp=0)
    ends = [
        reference.predict(frame.assign(x=at)).mean() for at in (move.effects[0].start, move.effects[0].end)
    ]
    assert [move.before[1], move.after[1]] == pytest.approx(ends, rel=1e-6)


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_the_band_of_an_effect_plot_is_that_of_statsmodels_in_any_unit(unit):
    random = np.random.default_rng(2)
    frame = pd.DataFrame(random.normal(size=(50, 2)), columns=["x", "z"])
    frame["y"] = unit * (frame.x + frame.z + random.normal(size=50))
    found = profile_of(analysed(frame, "y ~ x + z").fit, "x")
    at = pd.DataFrame({"x": found.at, "z": frame.z.mean()})
    expected = smf.ols("y ~ x + z", frame).fit().get_prediction(at).conf_int()
    assert np.hstack([found.low, found.high]) == pytest.approx(expected, rel=1e-6, abs=0)


def schooling(rows=200):
    random = np.random.default_rng(3)
    frame = pd.DataFrame({"x": random.integers(0, 19, rows), "z": random.normal(size=rows)})
    return frame.assign(y=frame.x / 2 + 3 * (frame.x > 12) + frame.z + random.normal(size=rows))


@pytest.mark.parametrize("terms", ["x + I(x > 12)", "x + I(x == 12)", "np.sqrt(x)", "x + I(x > 12):z"])
def test_a_slope_with_no_derivative_is_the_change_over_one_step(terms):
    frame = schooling()
    model, start = smf.ols(f"y ~ z + {terms}", frame).fit(), frame.x.clip(upper=17)
    wanted = (model.predict(frame.assign(x=start + 1)) - model.predict(frame.assign(x=start))).mean()
    answer = focus_of(fitted(frame, f"y ~ z + {terms}"), "x")
    assert (answer.slopes[0].estimate, answer.step) == pytest.approx((wanted, 1))


def test_a_hinge_keeps_its_derivative():
    frame, formula = schooling(), "y ~ x + I((x > 12.5) * (x - 12.5))"
    _, slope, bend = smf.ols(formula, frame).fit().params
    wanted = slope + bend * (frame.x > 12).mean()
    assert focus_of(fitted(frame, formula), "x").slopes[0].estimate == pytest.approx(wanted)


def test_steps_make_bands_that_are_named_by_their_values():
    frame = schooling()
    answer = focus_of(fitted(frame, "y ~ I(x == 12) + I(x > 15)"), "x")
    wanted = [
        frame.y[rows].mean() for rows in ((frame.x != 12) & (frame.x < 16), frame.x == 12, frame.x > 15)
    ]
    assert [mean.term for mean in answer.means] == ["0 to 11 or 13 to 15", "12", "16 to 18"]
    assert [mean.estimate for mean in answer.means] == pytest.approx(wanted)


@pytest.mark.parametrize(
    ("formula", "focus", "moved"),
    [
        ("y ~ x + z + near", "x", ()),
        ("y ~ x + z + twice", "x", ()),
        ("y ~ x + z + single", "x", ("single",)),
        ("y ~ a + b + ab", "a", ("ab",)),
        ("y ~ a + b + ab", "ab", ()),
    ],
)
def test_only_a_column_that_is_made_from_the_focus_moves_with_it(formula, focus, moved):
    frame = schooling().eval("near = x ** 2 + z ** 2 / 10\ntwice = 2 * x")
    frame = frame.assign(a=np.sign(frame.z), b=np.sign(frame.x - 8.5), single=np.float32(frame.x**2 / 7))
    assert focus_of(fitted(frame.eval("ab = a * b"), formula), focus).moved == moved


def test_nested_levels_have_their_own_means_and_a_confounded_factor_has_none():
    frame = schooling().assign(drug=lambda f: np.array(list("ABCDE"))[f.x % 5])
    frame["route"] = np.where(frame.drug < "C", "oral", "patch")
    for focus in ("drug", "route"):
        means = focus_of(fitted(frame, "y ~ route / drug"), focus).means
        assert [mean.estimate for mean in means] == pytest.approx(frame.groupby(focus).y.mean().tolist())
    assert focus_of(fitted(frame, "y ~ route + drug"), "route").main is None


def test_a_mixed_models_means_are_its_fixed_part():
    frame = schooling().assign(g=lambda f: f.x.clip(upper=8), d=lambda f: 1 * (f.z > 0))
    fit = fitted(frame, "y ~ d + (1 | g)")
    first, intercept = focus_of(fit, "d").means[0], fit.coefficients[0]
    assert (first.estimate, first.conf_low) == pytest.approx((intercept.estimate, intercept.conf_low))


def test_a_square_held_as_a_column_has_no_effect_of_its_own():
    frame = schooling().eval("square = x ** 2")
    written, held = (analysed(frame, f"y ~ x + {term}", focus="x") for term in ("I(x ** 2)", "square"))
    assert effect_sentences(held, 5, False, ["x", "square"]) == effect_sentences(written, 5, False, ["x"])
