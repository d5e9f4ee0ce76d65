"""What keeps a model from being recommended."""

import numpy as np

from regreport.diagnostics.advice.refits import Refit
from regreport.diagnostics.checks.catalogue import LONE_ROWS
from regreport.diagnostics.checks.judgement import Fact, fact
from regreport.diagnostics.thresholds import MUCH_WORSE, WILD

BEYOND_REFIT = ("instruments",)  # while these fail, the residuals are those of a wild estimate


def objection(typed: Refit, model: Refit) -> str:
    """Why a model may not be recommended; empty if it may."""
    if not model.recipe.repairs or "firth" in model.recipe.kinds:
        return ""
    if model.fit.solution.infinite is not None and typed.fit.solution.infinite is None:
        return "separates"
    if (
        model.recipe.repairs[-1].kind not in ("errors", "impute")
        and not model.recipe.has("did")
        and _predicts_worse(typed, model)
    ):
        return "worse"
    if [repair.what for repair in model.recipe.repairs] == ["hc3"]:
        if model.fails("linearity"):
            return "pattern"
        # Many far rows are part of a spread that robust errors allow for. A few decide the estimate.
        strays = model.evidence.strays
        is_spread = model.fails("constant_variance") and strays and len(strays.rows) > LONE_ROWS
        if is_pulled(model) and not is_spread:
            return "pulled"
    return ""


def ratios(typed: Refit, model: Refit) -> tuple[float, float]:
    """Of its held-out error, and of its interval score, to the user's model's; 1 where there is none."""
    before, after = typed.performance, model.performance
    pairs = np.array(
        [[after.scores.error, after.interval_score], [before.scores.error, before.interval_score]]
    )
    with np.errstate(all="ignore"):
        error, ranges = np.nan_to_num(pairs[0] / pairs[1], nan=1, posinf=np.inf)
    return float(error), float(ranges)


def _predicts_worse(typed: Refit, model: Refit) -> bool:
    """A few rows rule a root mean square, so it counts alone only where predictions have run wild."""
    error, ranges = ratios(typed, model)
    if typed.fails("response_type") and not model.fails("response_type"):  # impossible values score well
        return max(error, ranges) > WILD
    is_typical = model.performance.scores.typical > typed.performance.scores.typical
    return ranges > MUCH_WORSE or error > (MUCH_WORSE if is_typical and error * ranges > 1 else WILD)


def is_pulled(model: Refit) -> bool:
    return model.fails("outliers") and "effects" in model.judgements["outliers"].harms


def obstacle(typed: Refit, chosen: Refit) -> Fact | None:
    """What only the user can decide comes before any repair."""
    evidence = typed.evidence
    if typed.fit.options.prespecified:
        return fact("prespecified")
    if typed.fails(*BEYOND_REFIT) and chosen.fails(*BEYOND_REFIT):
        return fact("stands")
    if evidence.structure.codes and typed.fails("outliers") and not chosen.recipe.only_declares:
        return fact("codes", codes=evidence.structure.codes)
    column = evidence.pattern_source if typed.fails("linearity") else ""
    if column and column not in chosen.recipe.formula.predictors:
        return fact("category", column=column)
    return None
