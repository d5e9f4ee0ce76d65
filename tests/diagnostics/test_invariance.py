"""Row order, units and block size change no estimate, test or verdict."""

import numpy as np
import pytest

from benchmarks.simulation import simulate
from tests.fitting import analysed, column, verdicts

KINDS = [
    "clean",
    "curve",
    "fan",
    "typos",
    "masked cluster",
    "heavy tails",
    "multiplicative",
    "two faults",
    "binary curve",
]


def summary(frame, case, **keywords):
    analysis = analysed(frame, case.formula, **case.options, **keywords)
    figures = [*column(analysis.fit, "statistic"), *(test.statistic for test in analysis.tests.values())]
    return np.array([*figures, *analysis.inflation.values()]), verdicts(analysis)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", KINDS)
def test_same_results(kind, seed):
    case = simulate(kind, 200, seed)
    frame = case.frame
    figures, judged = summary(frame, case)
    rescaled = frame.assign(x1=frame.x1 * 1e6, y=frame.y * (1 if "binary" in kind else 3.7e-4))
    for other_figures, other_judged in (
        summary(frame.sample(frac=1, random_state=seed), case),
        summary(rescaled, case),
        summary(frame, case, block_rows=23),
    ):
        assert other_figures == pytest.approx(figures, rel=1e-6, nan_ok=True)
        assert other_judged == judged
