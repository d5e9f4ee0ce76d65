"""One effect at several quantiles of the response, beside its effect on the mean."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from regreport.core.errors import RegreportError
from regreport.core.options import Options
from regreport.data.rows import MemoryRows
from regreport.data.subsets import sample_only
from regreport.diagnostics.thresholds import FEW_IN_TAIL, TAIL_PER_TERM
from regreport.families.gaussian import Gaussian
from regreport.families.quantile import Quantile
from regreport.inference.effects import Effect, moving_with
from regreport.inference.fit import Estimate, Fit, solve
from regreport.inference.margins import Setting, half_width, term_margins

DECILES, FIVE = tuple(k / 10 for k in range(1, 10)), (0.1, 0.25, 0.5, 0.75, 0.9)
CHEAP = 2e7  # rows × columns², for a report that is about the mean
AFFORDABLE = 1e9


@dataclass(frozen=True)
class Process:
    """On the scale of the formula's response: for one unit, or else over the effect's own move."""

    effect: Effect
    per_unit: bool
    shares: Sequence[float]
    quantiles: Sequence[Estimate]
    mean: Estimate


def quantile_process(fit: Fit, effect: Effect) -> Process | None:
    """On the sample, but that a quantile fit keeps its own estimate. None where too few quantiles have rows
    beyond them, or it would take long."""
    own, size = fit.options.quantile, fit.solution.parameters
    least = max(FEW_IN_TAIL / 2, size * TAIL_PER_TERM[0]) / len(fit.sample)
    shares = sorted(
        {*(q for q in (DECILES if own else FIVE) if min(q, 1 - q) >= least), *filter(None, [own])}
    )
    if len(shares) < 3 or len(fit.sample) * size**2 > (AFFORDABLE if own else CHEAP):
        return None
    derived, per_unit = moving_with(fit, effect.variable), effect.straight and not effect.levels
    ends = term_margins(
        fit, [Setting(effect.variable, at, derived=derived) for at in (effect.start, effect.end)]
    )
    contrast = (ends[1] - ends[0]).gradient[0, : fit.solution.coefficients.size]
    contrast = contrast / (effect.end - effect.start if per_unit else 1)
    dataset, options = sample_only(fit.dataset), fit.options
    dataset = replace(dataset, folds=replace(dataset.folds, splits=()))
    problem = replace(fit.problem, dataset=dataset, blocks=MemoryRows([fit.problem.sample]))
    kept = {
        name: getattr(options, name) for name in ("cluster", "sampling_weights", "strata", "time", "level")
    }
    cov = "HAC" if options.cov == "HAC" else None

    def estimate(found: Fit) -> Estimate:
        value = float(contrast @ found.solution.coefficients[:, 0])
        margin = float(half_width(found, contrast))
        return Estimate(value, value - margin, value + margin)

    def at(share: float) -> Fit:
        posed = problem.with_family(Quantile(share=share))
        return (
            fit if share == own else solve(replace(posed, options=Options(**kept, cov=cov, quantile=share)))
        )

    try:
        usual = Options(**kept, cov=cov or (None if options.cluster or options.sampling_weights else "HC3"))
        mean = solve(replace(problem.with_family(Gaussian()), options=usual))
        return Process(effect, per_unit, shares, [estimate(at(share)) for share in shares], estimate(mean))
    except (RegreportError, np.linalg.LinAlgError):
        return None
