"""Are the errors equally spread, once any weights are applied?"""

from collections.abc import Mapping

import pandas as pd

from regreport.core.document import Chart
from regreport.core.words import listing, percent
from regreport.data.dataset import Column
from regreport.diagnostics.checks.base import Checker
from regreport.diagnostics.diagnosis import SpreadFault
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import Aspect, Check
from regreport.diagnostics.measures.consequences import NOTICED_RATIO, SPREAD_RATIO, error_ratios
from regreport.diagnostics.naming import response_name, sample_note
from regreport.diagnostics.plots.captions import band_sentence, dependence_remark
from regreport.diagnostics.plots.residuals import along_column, along_fitted, spread_panel
from regreport.diagnostics.wording import errors_sentence, times

NAME = "constant_variance"
MONOTONE = 0.8
NEARLY_ALL = 0.995


def check_constant_variance(evidence: Evidence) -> Check:
    if evidence.obstacle:
        return Check(NAME, "skipped", evidence.obstacle)
    fit, fault = evidence.fit, evidence.diagnosis.spread
    weighted = bool(fit.options.weights or fit.options.variance)
    if fault is None:
        after = ", once the weights are applied" if weighted else ""
        return Check(
            NAME, "pass", f"Nothing shows the errors to be wider in some places than in others{after}."
        )
    driver, features = fault.driver, evidence.search.start.space.features
    if driver is None and len(features) == 1:
        (driver,) = features
    size, terms = fault.size, (driver,) if driver else ()
    opening = "Even with the weights, the" if weighted else "The"
    if driver and driver == fit.options.weights:
        opening = "The weights are not the inverses of the errors' variances. With them applied, the"
    what = f"{opening} spread of the errors {_how(evidence, fault, driver)}."
    if not fault.matters:
        return Check(NAME, "note", f"{what} That is too little, or too unsure, to call for a repair.", terms)
    harms: list[Aspect] = []
    sentences = [what]
    if fit.covariance.kind == "classical" and fit.estimator.has_sandwich:
        sound = evidence.without_strays
        low, high = error_ratios(sound, sound.covariance_as("HC3").errors)
        sentence = errors_sentence(low, high)
        sentences.append(
            f"Outliers aside, {sentence[0].lower()}{sentence[1:]}" if evidence.strays_matter else sentence
        )
        harms += ["uncertainty"] if max(high, 1 / low) >= NOTICED_RATIO else []
    elif fit.covariance.kind not in ("none", "posterior", "classical"):
        sentences.append("The standard errors that were chosen allow for this.")
    if size.ratio >= SPREAD_RATIO:
        harms.append("ranges")
        narrow = "nearly all" if size.coverage_narrow > NEARLY_ALL else percent(size.coverage_narrow)
        sentences.append(
            f"A 95% prediction range would hold about {percent(size.coverage_wide)} of the rows where the "
            f"spread is widest, and {narrow} where it is narrowest."
        )
    return Check(NAME, "fail" if harms else "note", " ".join(sentences), terms, harms=tuple(harms))


def _how(evidence: Evidence, fault: SpreadFault, driver: str | None) -> str:
    start = evidence.search.start
    feature = start.space.drivers.get(driver or "")
    if feature and feature.is_grouping:
        by_level = pd.Series(fault.scales).groupby(feature.values).mean()
        column = evidence.fit.dataset.columns[feature.name]
        widest, narrowest = (_level(column, value) for value in (by_level.idxmax(), by_level.idxmin()))
        ratio = times(by_level.max() / by_level.min())
        return f"differs by {driver}: it is {ratio} as wide at {widest} as at {narrowest}"
    values = start.fitted if feature is None else feature.values
    trend = pd.Series(values).rank().corr(pd.Series(fault.scales).rank())
    subject = driver or "the prediction"
    way = f"changes with {subject}"
    if abs(trend) > MONOTONE:
        way = f"{'grows' if trend > 0 else 'shrinks'} as {subject} rises"
    ratio = times(fault.size.ratio)
    return f"{way}: it is {ratio} as wide in the widest fifth of the rows as in the narrowest"


def _level(column: Column, value: float) -> str:
    name = column.levels[int(value)] if column.levels else bool(value) if column.kind == "boolean" else None
    return f"{column.name} = {f'{value:.15g}' if name is None else name}"


def _chart(evidence: Evidence, check: Check, checks: Mapping[str, Check]) -> Chart | None:
    if not (residuals := evidence.residuals):
        return None
    fit = evidence.fit
    columns = [along_column(fit, name) for name in check.terms[:3] if name in fit.dataset.sample]
    drawn = [spread_panel(residuals, along) for along in (along_fitted(residuals), *columns)]
    shows = band_sentence(drawn).replace("The mean", "The typical size")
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
        shows + sample_note(fit),
        any(item.escapes for item in drawn),
    )


CONSTANT_VARIANCE = Checker(
    name=NAME,
    title="Even spread",
    cause="unequal spread",
    plain=(
        "The model misses by much more for some kinds of case than for others, so one margin of error "
        "does not suit all."
    ),
    symptom="The errors seem unequally spread",
    short="spread",
    caused_by=("response_type",),
    brief=lambda evidence, check: (
        f"the spread of {response_name(evidence.fit)} changes with {listing(check.terms) or 'its level'}"
    ),
    judge=check_constant_variance,
    figures=lambda *found: [_chart(*found)],
    suits=lambda fit: fit.family.least_squares,
)
