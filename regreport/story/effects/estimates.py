"""Coefficients before and after a repair that keeps the terms."""

from collections.abc import Sequence

import numpy as np

from regreport.core.arrays import Floats
from regreport.core.document import Axis, Chart, Intervals, Mark, Panel, Rule, Tone
from regreport.core.words import listing, number
from regreport.diagnostics.naming import level_text
from regreport.inference.fit import Coefficient, Fit
from regreport.inference.views.description import column_steps
from regreport.story.tables import interval_ends

MOST_INTERVALS = 12
SIDES: tuple[tuple[Tone, str, float], ...] = (("model", "Before", -0.18), ("repair", "After", 0.18))
Pair = tuple[Coefficient | None, Coefficient]  # the first is None where it had no finite estimate


def _panel(pairs: Sequence[Pair], factors: Floats, axis: str) -> Panel:
    marks: list[Mark] = [Rule("x", 0.0)]
    for side, (tone, legend, shift) in enumerate(SIDES):
        if own := {place: c for place, pair in enumerate(pairs) if (c := pair[side])}:
            estimate, low, high = interval_ends(own.values()) * factors[list(own)]
            marks.append(Intervals(np.array(list(own)) + shift, estimate, low, high, tone, legend))
    return Panel(Axis(axis), Axis(categories=[after.heading for _, after in pairs]), marks)


def intervals_chart(before: Fit, after: Fit, key: str) -> Chart | None:
    """Each coefficient in units of its own standard error before the repair."""
    pairs = [
        (old, new)
        for old, new in zip(before.coefficients, after.coefficients, strict=False)
        if old.term == new.term
        and old.std_error > 0
        and (old.term != "Intercept" or len(before.coefficients) == 1)
    ][:MOST_INTERVALS]
    if not pairs:
        return None
    old, new = np.array([[c.std_error for c in pair] for pair in pairs]).T
    if np.isnan(ratios := new / old).all():
        shows = "After the repair there are estimates but no intervals."
    else:
        extent = dict.fromkeys(number(float(ratio), 2) for ratio in (np.nanmin(ratios), np.nanmax(ratios)))
        shows = f"The intervals drawn become {' to '.join(extent)} times as wide."
    look_for = (
        f"Each coefficient with its {level_text(before)} interval. A conclusion changes where only one of "
        "a pair crosses zero."
    )
    panel = _panel(pairs, 1 / old, "Estimate ÷ its standard error before")
    return Chart(key, "Before and after", [panel], look_for, shows)


def separated_chart(before: Fit, after: Fit, key: str) -> Chart | None:
    """Where a repair gives a finite estimate to a coefficient that had none."""
    if before.solution.infinite is None:
        return None
    lost, found = before.solution.infinite.ravel(order="F"), after.coefficients
    terms = [i for i, c in enumerate(found) if c.term != "Intercept" and np.isfinite(c.estimate)]
    shown = sorted(sorted(terms, key=lambda i: not lost[i])[:MOST_INTERVALS])
    if not lost[shown].any():
        return None
    pairs = [(None if lost[i] else before.coefficients[i], found[i]) for i in shown]
    # A number's coefficient is drawn per standard deviation, so that its units do not hide the others.
    steps = np.tile(column_steps(before, 1), before.outcome.width)[shown]
    now = [f"{new.heading} is {number(new.estimate)}" for old, new in pairs if old is None]
    return Chart(
        key,
        "Estimates before and after",
        [_panel(pairs, steps, "Log-odds, per standard deviation for a number")],
        "A coefficient with no finite estimate has no mark before the repair.",
        f"After the repair the coefficient of {listing(now, 3)}.",
    )
