"""What carries over to other rows, another model or another library."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix

import regreport
from regreport.diagnostics.measures.cross_check import cross_check
from regreport.inference.hypotheses import with_hypotheses_of
from tests.fitting import fitted, mixed_frame


@pytest.mark.parametrize(
    ("formula", "kept"),
    [
        ("y ~ a + b + w", ("a = b", "a = 2", "b = 0")),
        ("log(y) ~ a + b", ("a = b", "b = 0")),
        ("y ~ a + b + I(a^2)", ("b = 0",)),
        ("y ~ a + log(b)", ("a = 2",)),
    ],
)
def test_a_refit_keeps_the_hypotheses_that_mean_the_same(formula, kept):
    before = fitted(mixed_frame(), "y ~ a + b", hypotheses=("a = b", "a = 2", "b = 0"))
    assert with_hypotheses_of(before, fitted(mixed_frame(), formula)).options.hypotheses == kept


def test_the_confusion_matrix_is_of_the_test_rows():
    training, test = (mixed_frame(seed, rows).eval("high = y > 30 + w") for seed, rows in ((0, 120), (1, 70)))
    report = regreport.fit(training, "high ~ a", test_data=test, cutoff=0.3)
    table = pd.read_csv(io.StringIO(report.table("confusion", "csv")))
    expected = confusion_matrix(test.high, report.predict(test).probability > 0.3)
    assert table.iloc[:2, 1:3].to_numpy().tolist() == expected.tolist()


def test_statsmodels_is_doubted_where_its_deviance_is_the_worse():
    found = []
    for seed in range(6):
        random = np.random.default_rng(seed)
        x = random.normal(size=60)
        frame = pd.DataFrame({"x": x, "y": random.gamma(2, np.exp(x))})
        found.append(cross_check(fitted(frame, "y ~ x", family="gamma", link="inverse")))
    assert any(check.reason for check in found) and not any(check.disagrees for check in found)
