"""Phrases that several checks and repairs share."""

from collections.abc import Mapping, Sequence

import numpy as np

from regreport.core.words import listing, number, percent, trimmed
from regreport.design.matrix import Design, Term
from regreport.diagnostics.thresholds import NOTICED_RATIO
from regreport.inference.fit import Fit
from regreport.story.findings.families import words_of


def amounts(fit: Fit, sizes: Sequence[float]) -> list[str]:
    """Differences in the formula's response, all in one unit: percentages or factors for a logarithm."""
    if not ((scale := fit.outcome.scale) and scale.log_slope):
        subject = fit.outcome.say(words_of(fit.family).subject)
        return [f"{number(float(f'{size:.2g}'), 2)} in {subject}" for size in sizes]
    ratios = np.exp(np.divide(sizes, abs(scale.log_slope))).tolist()
    if max(ratios) < 2:
        return [f"{percent(ratio - 1)} of {scale.name}" for ratio in ratios]
    return [f"a factor of {times(ratio).removesuffix(' times')}" for ratio in ratios]


def rows_phrase(rows: Sequence[int]) -> str:
    """`row 3`, `rows 3 and 8`, or `14 rows (3, 8, 9, 20 and 10 more)`."""
    if len(rows) > 6:
        return f"{len(rows):,} rows ({listing(rows, 5)})"
    return f"row{'s' if len(rows) > 1 else ''} {listing(rows)}"


def times(ratio: float) -> str:
    """`3.4 times`, with the digit that tells 1.04 from 1."""
    return f"{number(ratio, 2 if ratio >= NOTICED_RATIO else 3)} times"


def points(gap: float) -> str:
    text = number(100 * gap, 2)
    return f"{text} percentage point{'' if text == '1' else 's'}"


def codes_text(codes: Mapping[str, Sequence[float]]) -> str:
    return listing(
        f"{listing((trimmed(number(code, 6)) for code in own), conjunction='or')} in {name}"
        for name, own in codes.items()
    )


def errors_sentence(low: float, high: float, subject: str = "Standard errors") -> str:
    """From the least and most of (sound standard error) / (reported one)."""
    if high >= NOTICED_RATIO and low <= 1 / NOTICED_RATIO:
        return f"{subject} are up to {times(high)} too small, and some {times(1 / low)} too large."
    if high >= NOTICED_RATIO:
        return f"{subject} are up to {times(high)} too small, so effects look surer than they are."
    if low <= 1 / NOTICED_RATIO:
        return f"{subject} are up to {times(1 / low)} too large, so real effects may be missed."
    return f"{subject} are off by at most {percent(max(high - 1, 1 - low, 0.01))}."


def curve_name(design: Design, term: Term | None) -> str:
    """Empty unless the term is a curve, one column of which means nothing alone."""
    is_curve = term and term.columns[1:] and not any(map(design.is_categorical, term.variables))
    return f"the curve in {listing(term.variables)}" if term and is_curve else ""
