"""Do predictors overlap so much that their effects cannot be told apart?"""

from dataclasses import dataclass

import numpy as np

from regreport.core.document import Axis, Bars, Chart, Mark, Panel, Rule
from regreport.core.words import listing
from regreport.design.matrix import MANY_LEVELS
from regreport.diagnostics.checks.base import Checker
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import Check
from regreport.diagnostics.naming import term_label
from regreport.diagnostics.wording import times
from regreport.inference.term_tests import overall_test

NAME = "collinearity"
MOST_BARS, UNNOTICED_WIDENING = 15, 1.02
NOTED_INFLATION, SEVERE_INFLATION = 5.0, 50.0
# An interval is useless when, for one standard deviation of the predictor, its half-width passes this
# many standard deviations of the response, or twice as much in log-odds, and it includes zero.
USELESS_WIDTH, SURELY_MATTERS = 0.25, 0.001
SHARING = "The penalty steadies the estimates, but how they share the credit is partly its doing."


@dataclass(frozen=True)
class Group:
    """A variable's own terms: its powers and bases overlap by design, so they count as one."""

    name: str
    columns: list[int]


def check_collinearity(evidence: Evidence) -> Check:
    fit = evidence.fit
    groups = _groups(evidence)
    aliased = _aliased(evidence)
    if len(groups) < 2:
        return aliased or Check(
            NAME, "pass", "With fewer than two predictors there is no overlap to worry about."
        )
    if fit.options.penalty and len(fit.design.names) >= len(fit.sample):
        summary = "With more columns than rows the predictors must overlap. " + SHARING
        return Check(NAME, "note", summary, harms=("effects",))
    overlap = evidence.overlap.among([column for group in groups for column in group.columns])
    inflation = {
        g.name: overlap.inflation(g.columns) ** (1 / max(sum(overlap.kept[c] for c in g.columns), 1))
        for g in groups
    }
    noted = sorted(
        (g for g in groups if inflation[g.name] >= NOTED_INFLATION), key=lambda g: -inflation[g.name]
    )
    if not noted:
        return aliased or Check(
            NAME, "pass", "No predictor overlaps enough with the others to blur its effect."
        )
    names, widest = tuple(group.name for group in noted), times(inflation[noted[0].name] ** 0.5)
    what = f"{listing(names)} {'each overlap' if names[1:] else 'overlaps'} strongly with other predictors"
    also = f" {aliased.summary}" if aliased else ""
    if fit.options.penalty:
        return Check(NAME, "note", f"{what}. {SHARING}{also}", names)
    hidden = _hides_every_effect(evidence)
    useless = [
        g.name
        for g in noted
        if (hidden or inflation[g.name] >= SEVERE_INFLATION) and _is_useless(evidence, g)
    ]
    what += f", which makes intervals up to {widest} as wide as they would otherwise be."
    if not useless:
        return Check(NAME, "note", f"{what} The intervals shown already allow for it.{also}", names)
    summary = (
        f"{what} The data cannot say even which way {listing(useless)} {'act' if useless[1:] else 'acts'}. "
        f"Predictions for rows like these are not harmed.{also}"
    )
    return Check(NAME, "fail", summary, names, harms=("effects",))


def _hides_every_effect(evidence: Evidence) -> bool:
    """The classic sign: together the terms surely matter, and yet not one can be told from zero."""
    overall, slopes = (
        overall_test(evidence.fit),
        [c for c in evidence.fit.coefficients if c.term != "Intercept"],
    )
    return bool(
        overall
        and overall.p_value < SURELY_MATTERS
        and not any(c.p_value < 1 - evidence.fit.options.level for c in slopes)
    )


def _groups(evidence: Evidence) -> list[Group]:
    groups: dict[tuple[str, ...], Group] = {}
    for term in evidence.fit.design.terms:
        # Overlap with fixed effects is by design.
        is_fixed = len(term.columns) >= MANY_LEVELS - 1 and evidence.fit.design.evaluator.is_factor(
            term.factors[0]
        )
        if len(term.factors) == 1 and term.columns and not is_fixed:
            name = term.variables[0] if len(term.variables) == 1 else term.name
            groups.setdefault(term.variables, Group(name, [])).columns.extend(term.columns)
    # I(a * b) beside a and b is an interaction by another name.
    return [group for key, group in groups.items() if len(key) == 1 or not all((v,) in groups for v in key)]


def _is_useless(evidence: Evidence, group: Group) -> bool:
    fit = evidence.fit
    unit = fit.family.effect_unit(fit.problem.sample.y)
    width = len(fit.design.names)
    rows = [(fit.coefficients[k * width + c], c) for k in range(fit.outcome.width) for c in group.columns]
    return all(
        row.conf_low < 0 < row.conf_high
        and (row.conf_high - row.estimate) * np.std(fit.problem.sample.x[:, column]) > USELESS_WIDTH * unit
        for row, column in rows
    )


def _aliased(evidence: Evidence) -> Check | None:
    fit = evidence.fit
    lost = np.flatnonzero(~fit.solution.estimable).tolist()
    if not lost:
        return None
    labels = [fit.design.labels[column] for column in lost]
    nothing = (
        "add nothing to the columns before them, so they have"
        if lost[1:]
        else ("adds nothing to the columns before it, so it has")
    )
    summary = f"{listing(labels)} {nothing} no estimate; any effect is credited to those columns."
    if not fit.dataset.sampled and not np.ptp(fit.problem.sample.x[:, lost], axis=0).any():
        same = (
            "are each the same in every row, so they have"
            if lost[1:]
            else "is the same in every row, so it has"
        )
        summary = f"{listing(labels)} {same} no estimate."
    terms = tuple(dict.fromkeys(fit.design.term_of(column).name for column in lost))
    return Check(NAME, "note", summary, terms, harms=("effects",))


def _chart(evidence: Evidence) -> Chart | None:
    fit = evidence.fit
    terms = [t for t in fit.design.terms if np.isfinite(evidence.inflation.get(t.name, np.nan))]
    if len(terms) < 2 or len({term.variables for term in terms}) < 2:
        return None
    sizes = [max(int(fit.solution.estimable[term.columns].sum()), 1) for term in terms]
    widening = np.array(
        [evidence.inflation[t.name] ** (0.5 / size) for t, size in zip(terms, sizes, strict=True)]
    )
    order = np.argsort(-widening, kind="stable")[:MOST_BARS]
    labels = [term_label(terms[place]) for place in order]
    marks: list[Mark] = [
        Bars(np.arange(float(len(order))), widening[order]),
        Rule("x", NOTED_INFLATION**0.5, legend="Worth noting (a VIF of 5)"),
    ]
    shows = f"The most affected is {labels[0]}, at {times(widening[order[0]])}."
    if widening.max() < UNNOTICED_WIDENING:
        shows = "No interval is noticeably widened."
    if len(order) < len(terms):
        shows += f" Only the {len(order)} largest of {len(terms):,} are drawn."
    held = [name for term in terms for name in term.variables]
    if len(set(held)) < len(held):
        shows += " Powers and interactions overlap with their own variables by design, which is not a fault."
    look_for = (
        "How many times wider overlap with the other terms makes each term's interval in an unpenalized "
        "fit: the square root of its variance inflation factor (VIF), per column. At 1 there is no "
        "overlap."
    )
    panel = Panel(Axis("Times as wide"), Axis(categories=labels), marks)
    return Chart("inflation", "Widening of intervals by overlap", [panel], look_for, shows)


COLLINEARITY = Checker(
    name=NAME,
    title="Overlap between predictors",
    cause="overlapping predictors",
    plain="Some inputs move together so closely that their separate effects cannot be told apart.",
    no_refit="Drop or combine overlapping predictors, or collect rows in which they differ.",
    short="overlap",
    brief=lambda _, check: (
        f"{listing(check.terms, 4)} overlap too much to be told apart" if check.terms[1:] else ""
    ),
    judge=check_collinearity,
    figures=lambda evidence, *_: [_chart(evidence)],
)
