"""Errors that are tied together, within groups or along time."""

import math
from collections.abc import Sequence

from regreport.core.words import count, listing, number, percent
from regreport.design.formula import RandomTerm
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import Check
from regreport.diagnostics.plots.dependence import dependence_chart
from regreport.diagnostics.structure.ties import Tie
from regreport.estimators.designs.limits import design_name
from regreport.story.findings.topics import Topic
from regreport.story.findings.wording import curve_name, times


def _tied(_: Evidence, tie: Tie) -> str:
    names = listing(tie.by)
    if tie.kind == "order":
        return (
            f"In the order of {names}, each error tends to resemble the one before (correlation "
            f"{number(tie.correlation, 2)})."
        )
    have = "have" if tie.is_sure or tie.fails else "may have"
    alike = f"Rows with the same {names} ({count(tie.groups, 'group')}) {have} errors that are alike"
    if tie.kind == "fixed":
        return f"{alike}, beyond their fixed effect."
    if math.isnan(tie.correlation):
        return (
            f"Each {names} has its own run of rows ({count(tie.groups, 'group')}), and some have the event "
            "more than once."
        )
    if tie.by_design and not tie.is_sure:
        return (
            f"Some predictor is the same throughout each {names}, so its comparison rests on "
            f"{count(tie.groups, 'group')}. Within them the errors correlate at about "
            f"{number(tie.correlation, 1)}."
        )
    return f"{alike} (correlation {number(tie.correlation, 2)})."


def _named(evidence: Evidence, label: str) -> str:
    design = evidence.fit.design
    term = next((term for term in design.terms for j in term.columns if design.labels[j] == label), None)
    return curve_name(design, term) or label or "the overall level"


def _error(evidence: Evidence, label: str, ratio: float) -> str:
    if evidence.fit.covariance.kind in ("none", "posterior"):
        return "The rows hold less information than their number suggests."
    way = f"{times(ratio)} too small" if ratio > 1 else f"{times(1 / ratio)} too large"
    return f"The standard error of {_named(evidence, label)} is then about {way}."


def _declare(evidence: Evidence, tie: Tie, lost: float) -> str:
    if tie.slope:
        return f"Allow for that with {tie.slope.freed.text}."
    if evidence.category and evidence.category.are_groups:
        return f"With so few groups, add factor({tie.column}) to the formula."
    how = f"--{'cluster' if tie.groups else 'time'} {tie.column}"
    if tie.groups and tie.by[1:] and design_name(evidence.fit.design.formula, evidence.fit.options):
        how = "--cluster and a column that joins them"
    elif tie.groups and (evidence.fit.design.formula.random or tie.by[1:]):
        how = RandomTerm(tie.by).text
    elif tie.by[1:]:
        how = f"--time and a column of dates, or make do with {tie.by[0]}"
    cost = f", though that leaves out the {percent(lost)} of the rows that have a gap there" if lost else ""
    return f"Cross-validation that ignores this is optimistic. Declare it with {how}{cost}."


def _runs_on(evidence: Evidence, rho: float) -> str:
    return (
        f"In the order of {evidence.fit.options.time}, each error tends to "
        f"{'resemble' if rho > 0 else 'reverse'} the one before (correlation {number(rho, 2)})."
    )


def _lag(evidence: Evidence, lag: int, rho: float, is_slight: bool) -> str:
    apart = "neighbouring errors" if lag == 1 else f"errors {lag} rows apart"
    what = f"In the order of {evidence.fit.options.time}, {apart} are correlated ({number(rho, 2)})"
    if evidence.fit.covariance.kind == "none":
        return f"{what}."
    if is_slight:
        return f"{what}, which changes the standard errors little."
    return (
        f"{what}, as with a season or a longer memory. Standard errors may be off until the formula "
        "has a term for it."
    )


def _no_lag(evidence: Evidence) -> str:
    after = ", once the AR(1) errors are allowed for" if evidence.fit.options.ar1 else ""
    return (
        f"In the order of {evidence.fit.options.time}, nothing shows one error to foretell the next{after}."
    )


def _switches(evidence: Evidence, time: str, names: Sequence[str]) -> str:
    verb, its = ("change", "their") if names[1:] else ("changes", "its")
    drift = "Any" if evidence.fit.options.time else "If that is the order of time, any"
    return (
        f"The errors run on in {time}, and {listing(names, 3)} {verb} only once in that order. {drift} "
        f"slow drift passes for {its} effect, so {its} interval may still be too narrow."
    )


def _moments(evidence: Evidence, rho: float) -> str:
    time = evidence.fit.options.time
    return (
        f"Rows with the same {time} have errors that are alike (correlation {number(rho, 2)}), so "
        f"they hold less information than it seems. Add factor({time}), or cluster by {time}."
    )


def _brief(evidence: Evidence, check: Check) -> str:
    if evidence.ties and (tie := evidence.ties[0]).slope and check.terms == tie.by:
        return f"the effect of {tie.slope.term.variables[0]} differs by {tie.column}"
    if not check.terms:
        return "each error resembles the one before" if evidence.structure.drift else ""
    if evidence.fit.options.time in check.terms or (evidence.ties and evidence.ties[0].kind == "order"):
        return f"rows that are neighbours in {listing(check.terms)} are not independent"
    return f"rows with the same {listing(check.terms)} are not independent"


INDEPENDENCE = Topic(
    name="independence",
    title="Independent errors",
    cause="errors that are tied together",
    plain="Some rows are related to each other, so they hold less information than the stated ranges assume.",
    doubt="Some rows may be related to each other. If so, the stated ranges are too narrow.",
    symptom="Neighbouring errors look alike",
    no_refit=(
        "Allow for what ties the errors: add a term for a season, model the changes in a long drift, or "
        "name groups with --cluster."
    ),
    brief=_brief,
    figures=lambda *found: [dependence_chart(*found)],
    says={
        "no_column": (
            "No column seems to group or order the rows. If one does, name it with --cluster or --time."
        ),
        "no_other": "No other column seems to group or order the rows.",
        "untied": lambda _, tried: (
            f"Nothing shows the errors to be tied together by {listing(tried, 4, 'or')} to a "
            "degree that matters."
        ),
        "allowed": lambda _, groups: f"The model allows for groups of {listing(dict.fromkeys(groups))}.",
        "tied": _tied,
        "slopes": lambda _, tie: (
            f"The effect of {tie.label} differs from one {tie.column} to the next, but the model gives "
            "them all the same."
        ),
        "drift": lambda _, tie: (
            f"In the order of {tie.column or 'the file'}, each error resembles the one before (correlation "
            f"{number(tie.correlation, 2)}). If the rows follow one another in time or come in groups, "
            f"standard errors are up to {times(tie.ratio)} too small: {'find' if tie.by else 'add'} a column "
            "that says so, and give it as --time or --cluster."
        ),
        "lingers": lambda e, label, ratio, lags: (
            f"In the order of {e.fit.options.time}, the errors stay alike for longer than the model allows "
            f"for. Taken over {count(lags, 'row')}, the standard error of {_named(e, label)} is about "
            f"{times(ratio)} too small."
        ),
        "season": lambda _, column: f"The errors also follow a season, which factor({column}) would take up.",
        "cycle": lambda _, cycle: (
            f"In the order of {listing(cycle.by)}, errors {cycle.lag} rows apart are correlated "
            f"({number(cycle.correlation, 2)}), as with a season. Add the season to the formula, as a factor."
        ),
        "harmless": "The standard errors are still about right for these predictors.",
        "error": _error,
        "declare": _declare,
        "add": lambda _, column: (
            f"That holds only if the values of {column} are a sample of many. If not, consider adding it to "
            "the formula."
        ),
        "suggestive": "The evidence is only suggestive.",
        "runs_on": _runs_on,
        "weak": "That is too weak to change a conclusion.",
        "if_real": "The evidence is only suggestive, but if it is real the standard errors are off.",
        "clustered": "The clustered errors allow for this within each cluster.",
        "hac": "The HAC standard errors allow for most of this.",
        "outlasts": lambda e, label: (
            "The HAC standard errors reach over too few lags for such a drift, so the interval for "
            f"{_named(e, label)} is probably still too narrow."
        ),
        "switches": _switches,
        "random_walk": lambda _, rho: (
            f"The AR(1) errors carry so much over ({number(rho, 2)}) that the series holds few independent "
            "stretches, and the standard errors are rough. A model of the changes would be safer."
        ),
        "moments": _moments,
        "moments_allowed": lambda e: (
            f"Rows with the same {e.fit.options.time} are taken together in the standard errors."
        ),
        "long_memory": lambda _, rho: (
            f"The errors carry so much over from one time to the next ({number(rho, 2)}) that the standard "
            "errors may still be too small."
        ),
        "no_sequence": lambda e: (
            f"Many rows share a value of {e.fit.options.time}, so none is next after another. If they follow "
            "several people or sites over time, name the column that tells those apart with --cluster."
        ),
        "panel_untied": lambda e: (
            f"Within each {e.fit.options.cluster}, nothing shows one error to foretell the next in "
            f"{e.fit.options.time}."
        ),
        "panel": lambda e, rho: (
            f"Within each {e.fit.options.cluster}, each error is correlated with the one before it in "
            f"{e.fit.options.time} ({number(rho, 2)})."
        ),
        "lag": _lag,
        "no_lag": _no_lag,
    },
)
