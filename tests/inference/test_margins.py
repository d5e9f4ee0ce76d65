"""Expected values follow from how the rows were made, or from statsmodels' predictions."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from regreport.inference.views.profiles import profile_of
from tests.fitting import analysed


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
