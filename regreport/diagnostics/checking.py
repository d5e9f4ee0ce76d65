"""Run the checks, then point each symptom at its cause."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from regreport.core.document import Chart, Part, present
from regreport.core.threads import one_thread
from regreport.diagnostics.checks.base import Checker
from regreport.diagnostics.checks.calibration import CALIBRATION
from regreport.diagnostics.checks.collinearity import COLLINEARITY
from regreport.diagnostics.checks.constant_variance import CONSTANT_VARIANCE
from regreport.diagnostics.checks.dispersion import DISPERSION
from regreport.diagnostics.checks.group_effects import GROUP_EFFECTS
from regreport.diagnostics.checks.independence import INDEPENDENCE
from regreport.diagnostics.checks.linearity import LINEARITY
from regreport.diagnostics.checks.missing_values import MISSING_VALUES
from regreport.diagnostics.checks.normality import NORMALITY
from regreport.diagnostics.checks.outliers import OUTLIERS
from regreport.diagnostics.checks.proportional_odds import PROPORTIONAL_ODDS
from regreport.diagnostics.checks.response_type import RESPONSE_TYPE
from regreport.diagnostics.checks.sample_size import SAMPLE_SIZE
from regreport.diagnostics.checks.separation import SEPARATION
from regreport.diagnostics.checks.unused_columns import UNUSED_COLUMNS
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import Check
from regreport.diagnostics.plots.captions import reconciled
from regreport.diagnostics.topics import topic

LONE_ROWS = 2
CHECKERS = (
    RESPONSE_TYPE,
    SEPARATION,
    LINEARITY,
    CONSTANT_VARIANCE,
    OUTLIERS,
    NORMALITY,
    DISPERSION,
    PROPORTIONAL_ODDS,
    INDEPENDENCE,
    GROUP_EFFECTS,
    CALIBRATION,
    COLLINEARITY,
    SAMPLE_SIZE,
    MISSING_VALUES,
    UNUSED_COLUMNS,
)


@one_thread()
def run_checks(evidence: Evidence) -> Mapping[str, Check]:
    checkers = [checker for checker in CHECKERS if checker.suits(evidence.fit)]
    checks = {checker.name: checker.judge(evidence) for checker in checkers}
    failed = [name for name, check in checks.items() if check.verdict == "fail"]
    for checker in checkers:
        check = checks[checker.name]
        if cause := _cause_of(checker, check, evidence, failed):
            summary = (
                f"{check.summary} This comes from {topic(cause).cause}."
                if check.verdict == "fail"
                else (
                    f"{checker.symptom}, but that comes from {topic(cause).cause}, and goes away with "
                    "the repair."
                )
            )
            # Intervals that a symptom spoils are still spoiled, by its cause.
            spoiled = (harm for harm in check.harms if harm in ("uncertainty", "ranges"))
            harms = tuple(dict.fromkeys((*checks[cause].harms, *spoiled)))
            checks[cause] = replace(checks[cause], harms=harms)
            checks[checker.name] = replace(
                check, verdict="explained", summary=summary, explained_by=cause, harms=(), rows=()
            )
    return checks


def figures_of(evidence: Evidence, name: str, checks: Mapping[str, Check]) -> list[Part]:
    checker = topic(name)
    parts = present(*checker.figures(evidence, checks[name], checks)) if isinstance(checker, Checker) else []
    return [
        reconciled(evidence.fit, checks[name], part) if isinstance(part, Chart) else part for part in parts
    ]


def _cause_of(checker: Checker, check: Check, evidence: Evidence, failed: list[str]) -> str | None:
    causes: Sequence[str] = checker.caused_by if check.verdict == "fail" else ()
    if 0 < len(check.rows) <= LONE_ROWS:  # no kind of response accounts for a row or two
        causes = [name for name in causes if name != RESPONSE_TYPE.name]
    if checker.symptom and check.verdict == "pass" and failed and not evidence.obstacle:
        cure = evidence.diagnosis.cure_of(check.name)
        causes = (cure.check, *cure.also_cures) if cure else ()
    return next((name for name in causes if name in failed), None)


def fault_clause(evidence: Evidence, check: Check) -> str:
    checker = topic(check.name)
    return (
        isinstance(checker, Checker) and checker.brief(evidence, check)
    ) or f"the checks find {checker.cause}"
