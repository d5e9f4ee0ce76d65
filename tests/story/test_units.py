"""A change of units must only rescale a report. No reference is needed: each report is the other's."""

from dataclasses import fields, is_dataclass

import numpy as np
import pandas as pd
import pytest

import regreport
from regreport.core.document import Band, Chart, Intervals, Line, Points

UNIT = 2.0**20  # a power of two, so that no rounding differs


def drawn(part, key=""):
    """Each array of each mark, with the key of its chart."""
    if isinstance(part, Band | Intervals | Line | Points):
        values = (getattr(part, field.name) for field in fields(part))
        yield from ((key, v) for v in values if isinstance(v, np.ndarray) and v.dtype == float)
    elif is_dataclass(part):
        for field in fields(part):
            yield from drawn(getattr(part, field.name), part.key if isinstance(part, Chart) else key)
    elif isinstance(part, list | tuple):
        for inner in part:
            yield from drawn(inner, key)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x + z + g", {"focus": "g"}),
        ("y ~ x", {}),
        ("y ~ x + z", {"family": "gamma"}),
        ("y ~ x + (1 | site)", {}),
    ],
)
def test_every_mark_follows_the_unit_of_the_response(formula, options):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(120, 2)), columns=["x", "z"]).assign(
        g=random.choice(list("abc"), 120), site=np.repeat(list("klmnopqrstuv"), 10)
    )
    y = 20 + frame.x + random.normal(size=120) + ("site" in formula) * np.repeat(random.normal(size=12), 10)
    reports = [regreport.fit(frame.assign(y=unit * y), formula, **options) for unit in (1, UNIT)]
    small, large = (list(drawn(report._document(report._style))) for report in reports)
    assert len(small) > 30
    unlike = {
        key
        for (key, a), (_, b) in zip(small, large, strict=True)
        if not any(np.allclose(a, b / unit, 1e-4, 1e-6, equal_nan=True) for unit in (1, UNIT))
    }
    assert unlike == set()
