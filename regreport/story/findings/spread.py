"""Errors that are wider in some places than in others."""

from collections.abc import Mapping

from regreport.core.document import Chart
from regreport.core.words import listing, percent, sentences
from regreport.data.dataset import Column
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import Check
from regreport.diagnostics.measures.consequences import SpreadSize
from regreport.diagnostics.naming import response_name, sample_note, value_text
from regreport.diagnostics.plots.residuals import along_column, along_fitted, spread_panel
from regreport.estimators.solution import Noise
from regreport.inference.effects import by_contribution, effects
from regreport.inference.quantities import in_quantities
from regreport.story.findings.captions import band_sentence, dependence_remark
from regreport.story.findings.quantiles import process_chart
from regreport.story.findings.topics import Topic
from regreport.story.findings.wording import errors_sentence, times

NEARLY_ALL = 0.995


def _is_weighted(evidence: Evidence) -> bool:
    return bool(evidence.fit.options.weights or evidence.fit.options.variance)


def _even(evidence: Evidence) -> str:
    after = ", once the weights are applied" if _is_weighted(evidence) else ""
    return f"Nothing shows the errors to be wider in some places than in others{after}."


def _spread(evidence: Evidence, driver: str | None, how: str) -> str:
    opening = "Even with the weights, the" if _is_weighted(evidence) else "The"
    if driver and driver == evidence.fit.options.weights:
        opening = "The weights are not the inverses of the errors' variances. With them applied, the"
    return f"{opening} spread of the errors {how.removesuffix('.')}."


def _by_level(evidence: Evidence, driver: str, ratio: float, widest: float, narrowest: float) -> str:
    wide, narrow = (_level(evidence.fit.dataset.columns[driver], value) for value in (widest, narrowest))
    return _spread(
        evidence, driver, f"differs by {driver}: it is {times(ratio)} as wide at {wide} as at {narrow}"
    )


def _along(evidence: Evidence, driver: str | None, ratio: float, sign: int) -> str:
    subject = driver or "the prediction"
    way = f"{'grows' if sign > 0 else 'shrinks'} as {subject} rises" if sign else f"changes with {subject}"
    return _spread(
        evidence,
        driver,
        f"{way}: it is {times(ratio)} as wide in the widest fifth of the rows as in the narrowest",
    )


def _coverage(_: Evidence, size: SpreadSize) -> str:
    narrow = "nearly all" if size.coverage_narrow > NEARLY_ALL else percent(size.coverage_narrow)
    return (
        f"A 95% prediction range would hold about {percent(size.coverage_wide)} of the rows where the "
        f"spread is widest, and {narrow} where it is narrowest."
    )


def _level(column: Column, value: float) -> str:
    return f"{column.name} = {column.levels[int(value)] if column.levels else value_text(value, column, 6)}"


def _chart(evidence: Evidence, check: Check, checks: Mapping[str, Check]) -> Chart | None:
    if not (residuals := evidence.residuals):
        return None
    fit = evidence.fit
    columns = [along_column(fit, name) for name in check.terms[:3] if name in fit.dataset.sample]
    drawn = [spread_panel(residuals, along) for along in (along_fitted(residuals), *columns)]
    shows = band_sentence(drawn, "The typical size")
    look_for = (
        "The size of each residual, whatever its sign. With an even spread the smoothed line is level and "
        "stays inside the band. A slope means that some predictions are much less sure than others."
    )
    panels = [item.panel for item in drawn]
    return Chart(
        "scale-location",
        "Size of the residuals (scale-location)",
        panels,
        look_for + dependence_remark(fit, checks),
        sentences(shows, sample_note(fit)),
        any(item.escapes for item in drawn),
    )


def _across_quantiles(evidence: Evidence, check: Check) -> Chart | None:
    """For plain least squares: what the unequal spread does to the effect of the focus, or of its driver."""
    fit = evidence.fit
    if check.verdict != "fail" or not fit.estimator.takes_error_model or fit.solution.noise != Noise():
        return None
    view = in_quantities(fit)
    names = (fit.options.focus, *check.terms, *by_contribution(view))
    name = next((name for name in names if name in view.design.formula.predictors), None)
    return process_chart(view, view.once(effects), name, "across-quantiles")


CONSTANT_VARIANCE = Topic(
    name="constant_variance",
    title="Even spread",
    cause="unequal spread",
    plain=(
        "The model misses by much more for some kinds of case than for others, so one margin of error "
        "does not suit all."
    ),
    symptom="The errors seem unequally spread",
    no_refit="Use a scale on which the spread is even, or robust standard errors if the usual ones are off.",
    short="spread",
    brief=lambda evidence, check: (
        f"the spread of {response_name(evidence.fit)} changes with "
        f"{listing(check.terms) or 'its predicted value'}"
    ),
    figures=lambda *found: [_chart(*found), _across_quantiles(*found[:2])],
    says={
        "natural": (
            "The errors are judged by a spread that grows with the prediction, as counts and amounts have."
        ),
        "even": _even,
        "by_level": _by_level,
        "along": _along,
        "slight": "That is too little, or too unsure, to call for a repair.",
        # Tied errors may put them off by far more, on the same page.
        "errors": lambda _, low, high: errors_sentence(low, high, "On that account, standard errors"),
        "errors_aside": lambda _, low, high: errors_sentence(
            low, high, "On that account, and outliers aside, standard errors"
        ),
        "allowed": "The standard errors that were chosen allow for this.",
        "coverage": _coverage,
    },
)
