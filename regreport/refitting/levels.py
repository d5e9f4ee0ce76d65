"""Levels that have come or gone, and the coefficients that then measure something else."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from regreport.core.arrays import Floats
from regreport.data.parse.numbers import plain_text
from regreport.design.evaluation import inside_factor
from regreport.design.expressions import name_of, spell
from regreport.inference.fit import Fit
from regreport.refitting.earlier import Earlier


@dataclass(frozen=True)
class Turnover:
    term: str  # a factor, or the response
    new: tuple[str, ...]
    vanished: tuple[str, ...]
    reference: str | None = None  # the level that the others are now compared with, if that is another


@dataclass(frozen=True)
class GroupTurnover:
    """Of absorbed or random effects. A result keeps no group's name, so those that are gone are counted."""

    term: str
    new: tuple[str, ...]  # in the sample
    vanished: int | None  # None if the rows are sampled
    new_share: float  # of the rows


def turnover(earlier: Earlier, fit: Fit) -> list[Turnover]:
    was, now = earlier.predictor, fit.design
    pairs = {fit.outcome.name: (list(was.outcome.classes), list(fit.outcome.classes))}
    for factor in (
        factor for term in now.terms for factor in term.factors if now.evaluator.is_factor(factor)
    ):
        before, after = (list(design.evaluator.levels[spell(factor)].names) for design in (was.design, now))
        pairs[name_of(inside_factor(factor))] = before, after
    return [
        Turnover(
            name,
            tuple(level for level in after if level not in before),
            tuple(level for level in before if level not in after),
            None if after[:1] == before[:1] else after[0],
        )
        for name, (before, after) in pairs.items()
        if before != after
    ]


def group_turnover(earlier: Earlier, fit: Fit) -> Iterator[GroupTurnover]:
    sample = fit.dataset.sample
    for groups in {found.term.by: found for found in earlier.predictor.design.groups}.values():
        places, by = groups.places(sample), list(groups.term.by)
        new = sample.loc[places < 0, by].drop_duplicates().sort_values(by).to_numpy(object).tolist()
        names = tuple(
            ":".join(own if isinstance(own, str) else plain_text(own) for own in row) for row in new
        )
        gone = None if fit.dataset.sampled else len(groups.keys) - len(np.unique(places[places >= 0]))
        if names or gone:
            yield GroupTurnover(":".join(by), names, gone, float(np.mean(places < 0)))


def redefined(earlier: Earlier, fit: Fit, changes: list[Turnover]) -> set[str]:
    """The columns whose coefficients keep their name and not their meaning: those that are measured from a
    reference level that has gone, and those that now stand in for a column that is aliased, or did."""
    design, found = fit.design, set[str]()
    for change in (change for change in changes if change.reference is not None):
        if change.term == fit.outcome.name:
            return set() if fit.family.threshold_names else set(design.names)
        owners = [{name_of(inside_factor(factor)) for factor in term.factors} for term in design.terms]
        for term, own in zip(design.terms, owners, strict=True):
            if own | {change.term} in owners:
                found |= {design.names[column] for column in term.columns}
    before = _aliased(earlier.predictor.design.names, earlier.predictor.aliases)
    if earlier.predictor.aliases is None or not len(earlier.predictor.aliases):  # the first release kept none
        before = {names for names in _aliased(design.names, fit.aliases) if _lacks_one(earlier, names)}
    return found.union(*(before ^ _aliased(design.names, fit.aliases)))


def _aliased(names: tuple[str, ...], aliases: Floats | None) -> set[frozenset[str]]:
    rows = () if aliases is None else aliases
    return {frozenset(name for name, part in zip(names, row, strict=True) if part) for row in rows}


def _lacks_one(earlier: Earlier, names: frozenset[str]) -> bool:
    return any(own.term in names and np.isnan(own.estimate) for own in earlier.coefficients)
