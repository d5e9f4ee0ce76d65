"""Run the checks, then point each symptom at its cause."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from regreport.core.threads import one_thread
from regreport.diagnostics.checks.calibration import judge_calibration
from regreport.diagnostics.checks.collinearity import judge_collinearity
from regreport.diagnostics.checks.group_effects import judge_group_effects
from regreport.diagnostics.checks.independence import judge_independence
from regreport.diagnostics.checks.judgement import Judgement, Judgements, fact, failures, plainly
from regreport.diagnostics.checks.linearity import judge_linearity
from regreport.diagnostics.checks.missing_values import judge_missing_values
from regreport.diagnostics.checks.normality import judge_normality
from regreport.diagnostics.checks.outliers import judge_outliers
from regreport.diagnostics.checks.response import judge_dispersion, judge_proportional_odds, judge_response
from regreport.diagnostics.checks.sample_size import judge_sample_size
from regreport.diagnostics.checks.separation import judge_separation
from regreport.diagnostics.checks.spread import judge_spread
from regreport.diagnostics.checks.unused_columns import judge_unused_columns
from regreport.diagnostics.designs.differences import (
    judge_influential_units,
    judge_parallel_trends,
    judge_staggered_timing,
)
from regreport.diagnostics.designs.instruments import judge_instruments
from regreport.diagnostics.designs.quantile import judge_quantile_shape, judge_share_below, judge_tail_size
from regreport.diagnostics.events.checks import judge_distribution, judge_hazards, judge_horizon
from regreport.diagnostics.evidence import Evidence
from regreport.families.exponential import Exponential
from regreport.inference.fit import Fit

LONE_ROWS = 2


@dataclass(frozen=True)
class Criterion:
    judge: Callable[[Evidence], Judgement]
    suits: Callable[[Fit], object] = lambda _: True
    caused_by: tuple[str, ...] = ()  # checks whose failure would account for its own
    is_searched: bool = False  # whether the search can tell its symptom from a cause
    needs_errors: bool = True  # whether it is skipped where the residuals say nothing
    needs_all_rows: bool = False  # whether its verdict on a sample would be another


def _if_added(_: Fit) -> bool:
    """For a check that only an estimator's `adds` turns on."""
    return False


def _is_least_squares(fit: Fit) -> bool:
    return fit.family.least_squares


def _has_controls(fit: Fit) -> bool:
    return not fit.causes or bool(set(fit.design.formula.predictors) - set(fit.causes))


CRITERIA = {
    "instruments": Criterion(judge_instruments, _if_added, needs_errors=False, needs_all_rows=True),
    "parallel_trends": Criterion(judge_parallel_trends, lambda fit: fit.panel, needs_all_rows=True),
    "staggered_timing": Criterion(
        judge_staggered_timing, lambda fit: fit.panel and fit.panel.is_staggered, needs_all_rows=True
    ),
    "influential_units": Criterion(judge_influential_units, _if_added, needs_all_rows=True),
    "response_type": Criterion(judge_response, _is_least_squares, needs_errors=False),
    "separation": Criterion(
        lambda evidence: judge_separation(evidence.fit),
        lambda fit: fit.outcome.classes or fit.solution.infinite is not None,
        needs_errors=False,
    ),
    "linearity": Criterion(judge_linearity, _has_controls, is_searched=True),
    "constant_variance": Criterion(judge_spread, _is_least_squares, ("response_type",), True),
    "outliers": Criterion(judge_outliers, caused_by=("response_type",), is_searched=True, needs_errors=False),
    "normality": Criterion(judge_normality, _is_least_squares, ("response_type",), True),
    "dispersion": Criterion(judge_dispersion, lambda fit: isinstance(fit.family, Exponential)),
    "proportional_odds": Criterion(judge_proportional_odds, lambda fit: fit.family.threshold_names),
    "proportional_hazards": Criterion(judge_hazards, _if_added),
    "distribution": Criterion(judge_distribution, _if_added),
    "independence": Criterion(judge_independence, is_searched=True),
    "group_effects": Criterion(
        judge_group_effects, lambda fit: fit.design.formula.random, needs_errors=False
    ),
    "calibration": Criterion(
        lambda evidence: (judge_horizon if evidence.fit.family.kind == "events" else judge_calibration)(
            evidence.fit
        ),
        lambda fit: fit.family.gives_chances,
        (
            "separation",
            "proportional_odds",
            "proportional_hazards",
            "distribution",
            "linearity",
            "outliers",
            "sample_size",
        ),
        needs_errors=False,
    ),
    "share_below": Criterion(judge_share_below, _if_added, ("sample_size",)),
    "collinearity": Criterion(judge_collinearity, caused_by=("instruments",), needs_errors=False),
    "sample_size": Criterion(judge_sample_size, needs_errors=False),
    "missing_values": Criterion(judge_missing_values, needs_errors=False),
    "unused_columns": Criterion(judge_unused_columns, needs_errors=False),
}
# Where an estimator's target calls for another way to make the same check.
BY_TARGET = {
    "quantile": {
        "linearity": Criterion(judge_quantile_shape),
        "independence": Criterion(judge_independence),
        "sample_size": Criterion(judge_tail_size, needs_errors=False),
    }
}


def _criteria(fit: Fit) -> dict[str, Criterion]:
    return CRITERIA | BY_TARGET.get(fit.estimator.target, {})


@one_thread()
def judge(evidence: Evidence) -> Judgements:
    found = {
        name: plainly("skipped", "obstacle")
        if criterion.needs_errors and evidence.obstacle
        else criterion.judge(evidence)
        for name, criterion in _criteria(evidence.fit).items()
        if _applies(name, evidence.fit)
    }
    failed = failures(found)
    for name in found:
        own = found[name]
        if cause := _cause_of(name, own, evidence, failed):
            # Intervals that a symptom spoils are still spoiled, by its cause.
            spoiled = (harm for harm in own.harms if harm in ("uncertainty", "ranges"))
            found[cause] = replace(found[cause], harms=tuple(dict.fromkeys((*found[cause].harms, *spoiled))))
            facts = (
                [*own.facts, fact("caused", cause=cause)]
                if own.verdict == "fail"
                else [fact("symptom", name=name, cause=cause)]
            )
            found[name] = Judgement("explained", facts, own.terms, explained_by=cause)
    return found


def judge_all_rows(name: str, evidence: Evidence) -> Judgement | None:
    """Afresh, if this check needs them."""
    criterion = CRITERIA[name]
    is_due = criterion.needs_all_rows and _applies(name, evidence.fit) and not evidence.obstacle
    return criterion.judge(evidence) if is_due else None


def _applies(name: str, fit: Fit) -> bool:
    return name in fit.estimator.adds or (name not in fit.estimator.skips and bool(CRITERIA[name].suits(fit)))


def _cause_of(name: str, own: Judgement, evidence: Evidence, failed: list[str]) -> str | None:
    causes: Sequence[str] = CRITERIA[name].caused_by if own.verdict == "fail" else ()
    if 0 < len(own.rows) <= LONE_ROWS:  # no kind of response accounts for a row or two
        causes = [cause for cause in causes if cause != "response_type"]
    if (
        _criteria(evidence.fit)[name].is_searched
        and own.verdict == "pass"
        and failed
        and not evidence.obstacle
    ):
        cure = evidence.diagnosis.cure_of(name)
        causes = (cure.check, *cure.also_cures) if cure else ()
    return next((cause for cause in causes if cause in failed and cause != name), None)
