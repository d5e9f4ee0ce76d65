import numpy as np
import pytest

from tests.fitting import fitted, mixed_frame

FRAME = mixed_frame()


@pytest.mark.parametrize(
    "response",
    ["log(y)", "log10(y + 3)", "log1p(y)", "sqrt(y / 2)", "I(-1 / y)", "I(-y^-0.5)", "scale(log(y))"],
)
def test_a_transform_is_undone_and_its_slope_matches_finite_differences(response):
    fit = fitted(FRAME, f"{response} ~ a")
    scale, frame = fit.outcome.scale, fit.dataset.sample
    assert scale.inverse(fit.sample.y) == pytest.approx(frame.y)
    nudged = fit.outcome.encode(fit.design, frame.assign(y=frame.y + 1e-6))
    slopes = np.abs(nudged - fit.sample.y) / 1e-6
    assert np.exp(scale.log_jacobian(frame.y.to_numpy())) == pytest.approx(slopes, rel=1e-4)


@pytest.mark.parametrize("response", ["I(y / b)", "abs(y)", "I((y - 30)^2)"])
def test_some_responses_have_no_way_back(response):
    assert fitted(FRAME, f"{response} ~ a").outcome.scale is None


def test_only_a_plain_logarithm_reads_as_percentages():
    slopes = [fitted(FRAME, f"{r} ~ a").outcome.scale.log_slope for r in ("log10(y / 5)", "log1p(y)", "y")]
    assert slopes == [pytest.approx(1 / np.log(10)), None, None]
