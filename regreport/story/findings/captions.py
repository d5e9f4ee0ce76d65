"""Sentences under the figures of the checks. What a caption says is measured from what is drawn."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from regreport.core.document import Chart
from regreport.core.words import listing
from regreport.diagnostics.findings import Check
from regreport.diagnostics.plots.residuals import Drawn
from regreport.diagnostics.thresholds import FEW_ROWS
from regreport.inference.fit import Fit
from regreport.story.findings.topics import check_title


def band_sentence(drawn: Sequence[Drawn], subject: str = "The mean") -> str:
    if not (drawn := [item for item in drawn if item.has_trend]):
        return "The rows that can be drawn all lie at one place, so there is no trend to see."
    out, within = ([item.name for item in drawn if item.escapes is side] for side in (True, False))
    if not out:
        return f"{subject} stays within what chance allows{' in every panel' if len(drawn) > 1 else ''}."
    if not within:
        return f"{subject} strays further than chance allows{' in every panel' if len(drawn) > 1 else ''}."
    return (
        f"{subject} strays further than chance allows along {listing(out)}, but not along "
        f"{listing(within, conjunction='or')}."
    )


def reconciled(fit: Fit, check: Check, chart: Chart) -> Chart:
    """With a further sentence where the picture and the verdict seem to differ."""
    return (
        chart
        if chart.departs is None
        else replace(chart, shows=chart.shows + _remark(fit, check, chart.departs))
    )


def _remark(fit: Fit, check: Check, visible: bool) -> str:
    if check.verdict == "explained" and check.explained_by:
        return (
            f" This is a symptom of the fault under “{check_title(check.explained_by)}”." if visible else ""
        )
    if not visible and len(fit.sample) < FEW_ROWS:
        return f" With only {len(fit.sample)} rows chance allows a great deal, so go by the points."
    if check.verdict == "fail" and not visible:
        return " The band is cautious, and the check, which tests for the fault directly, is more sensitive."
    if check.verdict == "pass" and visible:
        return (
            " The check does not count this as a fault: it may be chance, too slight, or the mark of "
            "another finding."
        )
    return ""


def dependence_remark(fit: Fit, checks: Mapping[str, Check]) -> str:
    serial = checks.get("independence")
    dependent = fit.options.cluster or fit.options.ar1 or (serial and serial.verdict == "fail")
    return " The band takes the rows as independent, so here it is probably too narrow." if dependent else ""
