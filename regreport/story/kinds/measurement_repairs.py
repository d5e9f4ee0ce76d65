"""Before and after each repair, in the view that shows the fault that it is aimed at."""

from dataclasses import replace

from regreport.analysis import Analysis
from regreport.core.document import Chart, Panel, Tone
from regreport.core.words import number, sentences
from regreport.diagnostics.findings import Remedy
from regreport.diagnostics.naming import sample_note
from regreport.diagnostics.plots.residuals import (
    Drawn,
    Residuals,
    along_column,
    along_fitted,
    correlogram,
    panels_for,
    quantile_panel,
    residual_panel,
    residuals_of,
    spread_panel,
)  # fmt: skip
from regreport.diagnostics.plots.rootogram import rootogram
from regreport.inference.fit import Fit
from regreport.inference.views.description import median_miss
from regreport.story.effects.curves import curve_panel, curve_variables

LOOK_FOR = {
    "linearity": "In the residuals, a bend in the smoothed line should be gone.",
    "constant_variance": "In the sizes of the residuals, the smoothed line should have become level.",
    "normality": "In the sorted residuals, the points should have come back to the line.",
    "response_type": "In the sorted residuals, the points should have come back to the line.",
    "dispersion": "In the sorted residuals, the points should have come back to the line.",
    "outliers": "The marked rows should no longer pull the fit toward themselves.",
    "independence": "The correlations should have fallen into the band.",
}


def before_after(analysis: Analysis, remedy: Remedy, key: str) -> Chart | None:
    fit, after = analysis.fit, remedy.fit
    if after.family.kind != "measurement":
        return None
    if after.options.zeros and (counts := rootogram(after, analysis.evidence.on_sample, ("Before", "After"))):
        return replace(counts, key=key, title="Counts before and after")
    aims = [
        name for name in LOOK_FOR if name in remedy.aimed_at and (name != "independence" or fit.options.time)
    ]
    aims = ([name for name in aims if name in analysis.failed] or aims)[:2]
    if after.statistics.perfect_fit:
        aims = aims[:1]
    panels, look_for, shows = [], [], []
    both = residuals_of(fit), residuals_of(after)
    for aim in aims:
        pair, text = _pair(analysis, aim, *both, aim in remedy.clears)
        panels += [
            replace(panel, title=title) for panel, title in zip(pair, ("Before", "After"), strict=False)
        ]
        look_for.append(LOOK_FOR[aim])
        shows.append(text)
    if not panels:
        return None
    return Chart(
        key, "Before and after", panels, " ".join(look_for), sentences(" ".join(shows), sample_note(fit))
    )


def _pair(
    analysis: Analysis, aim: str, before: Residuals, after: Residuals, is_cleared: bool
) -> tuple[list[Panel], str]:
    check = analysis.checks[aim]
    sides: tuple[tuple[Residuals, Tone], ...] = ((before, "model"), (after, "repair"))
    if aim == "outliers" or after.fit.statistics.perfect_fit:
        return _fits(before, after, check.rows)
    if aim == "independence":
        first, second = (correlogram(*side) for side in sides)
        text = (
            f"The correlation of neighbouring residuals goes from {number(first.first, 2)} to "
            f"{number(second.first, 2)}."
        )
        return [first.panel, second.panel], text
    if aim in ("normality", "response_type", "dispersion"):
        plots = [quantile_panel(*side) for side in sides]
        return [plot.panel for plot in plots], _outcome(
            "The sorted residuals", "leave", "stay", plots[0].escapes, plots[1].escapes, is_cleared
        )
    drawn: list[Drawn] = []
    for residuals, tone in sides:
        if aim == "linearity":
            drawn += panels_for(residuals, _added(before.fit, after.fit), tone) or [
                residual_panel(residuals, along_fitted(residuals), tone)
            ]
        else:
            named = [name for name in check.terms if name in residuals.fit.dataset.sample]
            drawn.append(
                spread_panel(
                    residuals,
                    along_column(residuals.fit, named[0]) if named else along_fitted(residuals),
                    tone,
                )
            )
    subject = "The mean of the residuals" if aim == "linearity" else "The typical size of the residuals"
    return [item.panel for item in drawn], _outcome(
        subject, "leaves", "stays", drawn[0].escapes, drawn[1].escapes, is_cleared
    )


def _outcome(subject: str, leaves: str, stays: str, before: bool, after: bool, is_cleared: bool) -> str:
    if after:
        both = f"{subject} {leaves} the range of chance both before and after."
        newly = f"{subject} {stays} within the range of chance before, but {leaves} it after the repair."
        slight = "What is left is too slight or too unsure to fail the check."
        return sentences(both if before else newly, is_cleared and slight)
    if before:
        return f"{subject} {leaves} the range of chance before the repair and {stays} within it after."
    return f"{subject} {stays} within the range of chance both times, so go by the points and their scale."


def _added(before: Fit, after: Fit) -> tuple[str, ...]:
    """The column, or the pair, of the first term that a repair adds."""
    known = set(before.design.formula.terms)
    added = [term.variables for term in after.design.terms if term.factors and term.factors not in known]
    return tuple(":".join(variables) for variables in added[:1])


def _fits(before: Residuals, after: Residuals, flagged: tuple[int, ...]) -> tuple[list[Panel], str]:
    """The data with each fit where one predictor allows it, else each fit's residuals."""
    sides: tuple[tuple[Residuals, Tone], ...] = ((before, "model"), (after, "repair"))
    left_out = before.fit.dataset.sample.index.difference(after.fit.dataset.sample.index)
    medians = [median_miss(side.fit, flagged) for side in (before, after)]
    typical = [number(median if median > 1e-9 * max(medians) else 0) for median in medians]
    text = sentences(
        f"The median miss{' among the other rows' if flagged else ''} goes from {typical[0]} to "
        f"{typical[1]}.",
        len(left_out) and "The rows left out are not drawn after the repair.",
    )
    if len(before.fit.design.formula.predictors) == 1 and (names := curve_variables(before.fit)):
        found = [curve_panel(side.fit, names[0], tone, flagged) for side, tone in sides]
        if found[0] and found[1]:
            return [found[0][0], found[1][0]], text
    return [residual_panel(side, along_fitted(side), tone, flagged).panel for side, tone in sides], text
