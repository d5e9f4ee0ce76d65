"""Do predictors overlap so much that their effects cannot be told apart?"""

from dataclasses import dataclass

import numpy as np

from regreport.design.matrix import MANY_LEVELS
from regreport.diagnostics.checks.judgement import Judgement, fact, plainly
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.thresholds import CERTAIN, NOTED_INFLATION, SEVERE_INFLATION, USELESS_WIDTH
from regreport.inference.fit import Fit
from regreport.inference.term_tests import overall_test


@dataclass(frozen=True)
class Group:
    """A variable's own terms: its powers and bases overlap by design, so they count as one."""

    name: str
    columns: list[int]


def judge_collinearity(evidence: Evidence) -> Judgement:
    fit, groups, aliased = evidence.fit, _groups(evidence), _aliased(evidence.fit)
    if len(groups) < 2:
        return aliased or plainly("pass", "alone")
    if fit.options.penalty and len(fit.design.names) >= len(fit.sample):
        return Judgement("note", [fact("wide"), fact("shared")], harms=("effects",))
    overlap = evidence.overlap.among([column for group in groups for column in group.columns])
    inflation = {
        g.name: overlap.inflation(g.columns) ** (1 / max(sum(overlap.kept[c] for c in g.columns), 1))
        for g in groups
    }
    noted = sorted(
        (g for g in groups if inflation[g.name] >= NOTED_INFLATION), key=lambda g: -inflation[g.name]
    )
    if not noted:
        return aliased or plainly("pass", "apart")
    names, also = tuple(group.name for group in noted), aliased.facts if aliased else []
    if fit.options.penalty:
        return Judgement("note", [fact("overlap", names=names), fact("shared"), *also], names)
    seen = fact("overlap", names=names, widening=inflation[names[0]] ** 0.5)
    hidden = _hides_every_effect(evidence)
    useless = [
        g.name
        for g in noted
        if (hidden or inflation[g.name] >= SEVERE_INFLATION) and _is_useless(evidence, g)
    ]
    if not useless:
        return Judgement("note", [seen, fact("allowed"), *also], names)
    return Judgement("fail", [seen, fact("useless", names=useless), *also], names, harms=("effects",))


def _hides_every_effect(evidence: Evidence) -> bool:
    """The classic sign: together the terms surely matter, and yet not one can be told from zero."""
    overall = overall_test(evidence.fit)
    slopes = [c for c in evidence.fit.coefficients if c.term != "Intercept"]
    return bool(
        overall
        and overall.p_value < CERTAIN
        and not any(c.p_value < evidence.fit.options.alpha for c in slopes)
    )


def _groups(evidence: Evidence) -> list[Group]:
    groups: dict[tuple[str, ...], Group] = {}
    for term in evidence.fit.design.terms:
        # Overlap with fixed effects is by design.
        is_fixed = len(term.columns) >= MANY_LEVELS - 1 and evidence.fit.design.evaluator.is_factor(
            term.factors[0]
        )
        if len(term.factors) == 1 and term.columns and term.is_effect and not is_fixed:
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


def _aliased(fit: Fit) -> Judgement | None:
    if not (lost := np.flatnonzero(~(fit.solution.estimable | fit.design.baselines)).tolist()):
        return None
    is_constant = not fit.dataset.sampled and not np.ptp(fit.problem.sample.x[:, lost], axis=0).any()
    seen = fact(
        "constant" if is_constant else "aliased", labels=[fit.design.labels[column] for column in lost]
    )
    terms = tuple(dict.fromkeys(fit.design.term_of(column).name for column in lost))
    return Judgement("note", [seen], terms, harms=("effects",))
