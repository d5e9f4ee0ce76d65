"""Labels and figures that the parts of a penalty's story share."""

import numpy as np

from regreport.core.arrays import Floats
from regreport.core.document import Fact
from regreport.core.words import number
from regreport.estimators.penalties.optimum import Optimum
from regreport.estimators.penalties.record import PenaltyRecord
from regreport.inference.fit import Coefficient, Fit
from regreport.inference.views.description import column_spreads

MOST_ROWS = 40


def coefficient_label(coefficient: Coefficient) -> str:
    return coefficient.label if coefficient.class_ is None else f"{coefficient.label} ({coefficient.class_})"


def penalized_label(record: PenaltyRecord, optimum: Optimum, place: int) -> str:
    """Of one of `optimum.w`."""
    label, outcome = record.problem.design.labels[optimum.columns[place]], record.problem.outcome
    return f"{label} ({outcome.classes[optimum.classes[place]]})" if outcome.width > 1 else label


def sizes_of(fit: Fit, coefficients: Floats) -> Floats:
    """Coefficients (… × columns × linear predictors) per standard deviation of their columns."""
    return np.asarray(coefficients * column_spreads(fit)[:, None])


def leading_rows(sizes: Floats) -> tuple[list[int], str]:
    """Which coefficients a table shows, in design order, and a sentence if that is not all of them."""
    shown = sorted(np.argsort(-np.abs(sizes), kind="stable")[:MOST_ROWS].tolist())
    cut = f"The {MOST_ROWS} largest of {len(sizes):,}, per standard deviation of their columns."
    return shown, cut if len(shown) < len(sizes) else ""


def held_out_fact(fit: Fit, other: Fit | None, manner: str) -> list[Fact]:
    """The cross-validated error, beside the other fit's on the same folds."""
    name, measure = fit.family.scoring.name, fit.family.scoring.key
    own = getattr(fit.accuracy.cross_validated, measure)
    beside = getattr(other.accuracy.cross_validated, measure) if other else np.nan
    details = [f"{number(beside, 4)} {manner}"] if np.isfinite(beside) else []
    if fit.accuracy.original:
        details.append(f"in units of {fit.outcome.name}")
    return [Fact(f"Cross-validated {name}", number(own, 4), ", ".join(details))] if np.isfinite(own) else []
