import numpy as np
import pandas as pd
import pytest

from tests.fitting import column, fitted


def survey():
    """The first stratum keeps one of its two units, and a unit of the second has no weight."""
    random = np.random.default_rng(0)
    unit = np.repeat(np.arange(11), 8)
    x = random.normal(size=88)
    y = x + random.normal(size=11)[unit] + random.normal(size=88)
    frame = pd.DataFrame({"unit": unit, "stratum": np.array(list("aabbbbccccc"))[unit], "x": x})
    return frame.assign(y=np.where(unit == 0, np.nan, y), w=random.uniform(1, 5, 88) * (unit != 3))


@pytest.mark.parametrize("size", [{}, {"sample_size": 30, "block_rows": 7}])
@pytest.mark.parametrize(
    ("design", "errors", "degrees"),
    [
        ({"strata": "stratum", "cluster": "unit"}, (0.289470403, 0.161945017), 5),
        ({"cluster": "unit"}, (0.285625383, 0.174938825), 7),
        ({"strata": "stratum"}, (0.138477890, 0.139218830), 68),
        ({}, (0.142850946, 0.142499615), 70),
    ],
)
def test_units_with_no_usable_row_stay_in_the_design(design, errors, degrees, size):
    """As svyglm, of R's survey package."""
    fit = fitted(survey(), "y ~ x", sampling_weights="w", **design, **size)
    assert (*column(fit, "std_error"), fit.covariance.degrees) == pytest.approx((*errors, degrees))
