"""Tukey's hanging rootogram: how many rows have each count, against how many a model expects."""

from collections.abc import Sequence

import numpy as np

from regreport.core.arrays import Floats
from regreport.core.document import Axis, Chart, Intervals, Line, Mark, Panel, Rule
from regreport.core.words import count, number, sentences
from regreport.diagnostics.checks.response import law_of
from regreport.diagnostics.naming import sample_note
from regreport.families.exponential import Exponential
from regreport.inference.fit import Fit

MOST_COUNTS = 30
PARTS = ("Without a zero part", "With it")


def rootogram(fit: Fit, before: Fit | None = None, titles: Sequence[str] = PARTS) -> Chart | None:
    """Beside that of a model `before`, where that is of counts too."""
    if not _has_counts(fit):
        return None
    y, fits = fit.problem.sample.y, [before, fit] if before and _has_counts(before) else [fit]
    counts = np.arange(min(float(np.quantile(y, 0.99)) + 1, 2 * MOST_COUNTS) + 1)
    observed, expected = np.array([np.sum(y == k) for k in counts]), [_expected(f, counts) for f in fits]
    gaps = np.sqrt(expected) - np.sqrt(observed)
    limits = 1.05 * min(gaps.min(), 0), 1.05 * np.sqrt(np.max(expected))
    panels = []
    for title, top, bottom in zip(titles if fits[1:] else [""], np.sqrt(expected), gaps, strict=True):
        marks: list[Mark] = [
            Rule("y", 0.0),
            Intervals(counts, bottom, bottom, top, "data", "Observed", horizontal=False),
            Line(counts, top, legend="Expected"),
        ]
        rows = Axis("√rows", limits=limits if fits[1:] else None)
        panels.append(Panel(Axis(fit.outcome.name, style="integer"), rows, marks, title))
    worst, zeros = int(np.abs(gaps[-1]).argmax()), [f"{own[0]:,.0f}" for own in expected]
    shows = sentences(
        fits[1:]
        and f"{fit.outcome.name} is zero in {count(int(observed[0]), 'row')}. The first model expects "
        f"{zeros[0]} zeros, and the second {zeros[1]}.",
        f"The largest gap{' left' if fits[1:] else ''} is at {worst}, with "
        f"{count(int(observed[worst]), 'row')} where {number(expected[-1][worst], 2)} are expected.",
    )
    return Chart(
        "rootogram",
        "Counts observed and expected (rootogram)",
        panels,
        "Each bar hangs from the curve of expected rows. If the model is right, it ends near zero; below "
        "zero, there are more such rows than expected.",
        sentences(shows, sample_note(fit)),
    )


def _has_counts(fit: Fit) -> bool:
    rows = fit.problem.sample
    if not (isinstance(fit.family, Exponential) and law_of(fit).is_discrete):
        return False
    return not (np.any(rows.y % 1) or np.ptp(rows.precision) or np.median(rows.y) > MOST_COUNTS)


def _expected(fit: Fit, counts: Floats) -> Floats:
    law, rows = law_of(fit), len(fit.problem.sample)
    return np.array([np.exp(law.log_density(np.full(rows, k))).sum() for k in counts])
