"""The bands hold their level, by simulation."""

import numpy as np
import pytest

from regreport.diagnostics.plots.smoother import autocorrelations, group_means, quantile_envelope, smooth

TRIALS = 200


@pytest.mark.parametrize("rows", [25, 400])
@pytest.mark.parametrize("fan", [0, 1])
def test_the_band_rarely_fails_a_flat_mean_whatever_the_spread(rows, fan):
    generator, alarms = np.random.default_rng(1), 0
    for _ in range(TRIALS):
        x = generator.lognormal(0, 0.7, rows)
        alarms += smooth(x, generator.normal(size=rows) * x**fan).escapes
    assert alarms / TRIALS <= 0.08


def test_the_smoother_keeps_a_line_and_sees_a_curve():
    generator = np.random.default_rng(2)
    x = generator.uniform(-1, 1, 300)
    line = smooth(x, 3 * x + 1)
    assert line.y == pytest.approx(3 * line.x + 1)
    assert smooth(x, 2 * (x * x - 1 / 3) + generator.normal(size=300)).escapes


def test_group_means_single_out_a_shifted_group():
    codes = np.arange(300) % 3
    found = group_means(codes, np.random.default_rng(3).normal(size=300) + (codes == 2))
    assert list(np.abs(found.y) > found.margin) == [False, False, True]


@pytest.mark.parametrize("rows", [12, 150, 3000])
def test_the_envelope_holds_a_whole_normal_sample(rows):
    samples = np.sort(np.random.default_rng(4).normal(size=(1000, rows)))
    envelope = quantile_envelope(samples[0])
    drawn = samples[:, envelope.order]
    assert 0.005 < ((drawn < envelope.low) | (drawn > envelope.high)).any(axis=1).mean() < 0.07


def test_autocorrelations_match_statsmodels():
    from statsmodels.tsa.stattools import acf

    values = np.random.default_rng(5).normal(size=80).cumsum()
    assert autocorrelations(values, 6) == pytest.approx(acf(values, nlags=6)[1:])
