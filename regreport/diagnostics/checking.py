"""Run the checks, then point each symptom at its cause."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from regreport.core.threads import one_thread
from regreport.diagnostics.checks.calibration import check_calibration
from regreport.diagnostics.checks.collinearity import check_collinearity
from regreport.diagnostics.checks.constant_variance import check_constant_variance
from regreport.diagnostics.checks.independence import check_independence
from regreport.diagnostics.checks.linearity import check_linearity
from regreport.diagnostics.checks.normality import check_normality
from regreport.diagnostics.checks.outliers import check_outliers
from regreport.diagnostics.checks.sample_size import check_sample_size
from regreport.diagnostics.checks.separation import check_separation
from regreport.diagnostics.checks.unused_columns import check_unused_columns
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import Check
from regreport.diagnostics.search.repairs import Transform
from regreport.diagnostics.trust import CAUSES

ANY, GAUSSIAN, CLASSIFIER = (
    ("gaussian", "binomial", "multinomial"),
    ("gaussian",),
    ("binomial", "multinomial"),
)
CHECKS: tuple[tuple[Callable[[Evidence], Check], tuple[str, ...]], ...] = (
    (lambda evidence: check_separation(evidence.fit), CLASSIFIER),
    (check_linearity, ANY),
    (check_constant_variance, GAUSSIAN),
    (check_outliers, ANY),
    (check_normality, GAUSSIAN),
    (check_independence, ANY),
    (lambda evidence: check_calibration(evidence.fit), CLASSIFIER),
    (check_collinearity, ANY),
    (check_sample_size, ANY),
    (check_unused_columns, ANY),
)
SYMPTOMS = {
    "linearity": "The errors seem to follow a curve",
    "constant_variance": "The errors seem unequally spread",
    "outliers": "Some rows look like outliers",
    "normality": "The errors do not look bell-shaped",
    "independence": "Neighbouring errors look alike",
}


@one_thread()
def run_checks(evidence: Evidence, explain: bool = True) -> Mapping[str, Check]:
    """Without `explain`, a symptom is left as a pass."""
    found = (check(evidence) for check, families in CHECKS if evidence.fit.family.name in families)
    checks = {check.name: check for check in found}
    failed = [name for name, check in checks.items() if check.verdict == "fail"]
    for name, check in checks.items():
        if cause := _cause_of(check, evidence, failed) if explain or name == "calibration" else None:
            summary = (
                f"{SYMPTOMS[name]}, but that comes from {CAUSES[cause]}, and goes away with the repair."
                if name in SYMPTOMS
                else f"{check.summary} This comes from {CAUSES[cause]}."
            )
            checks[name] = replace(
                check, verdict="explained", summary=summary, explained_by=cause, harms=(), rows=()
            )
    return checks


def _cause_of(check: Check, evidence: Evidence, failed: list[str]) -> str | None:
    if check.name == "calibration" and check.verdict == "fail":
        return next(
            (name for name in ("separation", "linearity", "outliers", "sample_size") if name in failed), None
        )
    if check.name not in SYMPTOMS or check.verdict != "pass" or not failed or evidence.obstacle:
        return None
    cure = evidence.diagnosis.cure_of(check.name)
    if cure is None:
        return None
    causes = ("constant_variance", "linearity", "normality") if isinstance(cure, Transform) else (cure.check,)
    return next((name for name in causes if name in failed), None)
