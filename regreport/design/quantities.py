"""Predictors that a formula takes as quantities, though their numbers may only name categories."""

from dataclasses import replace

from regreport.core.words import Caution, listing
from regreport.data.dataset import Dataset
from regreport.data.screen.codes import may_number_categories
from regreport.design.expressions import Variable, quote, variables_of
from regreport.design.formula import Formula

_TAKEN = "taken as a quantity"


def possible_categories(dataset: Dataset, formula: Formula) -> list[str]:
    """Those that stand alone in some term, and in no function."""
    factors = dict.fromkeys(factor for term in formula.terms for factor in term)
    wrapped = variables_of(*(factor for factor in factors if not isinstance(factor, Variable)))
    return [
        factor.name
        for factor in factors
        if isinstance(factor, Variable)
        and factor.name not in wrapped
        and dataset.ranges.get(factor.name, (None,))[0] in (0, 1)
        and dataset.columns[factor.name].kind == "number"
        and not dataset.columns[factor.name].unit
        and may_number_categories(dataset.sample[factor.name].to_numpy())
    ]


def may_be_coded(dataset: Dataset, formula: Formula, name: str) -> bool:
    """Codes and ranks are numbered from 1, where doses and counts start at 0."""
    is_possible = name != dataset.roles.time and name in possible_categories(dataset, formula)
    return is_possible and dataset.ranges[name][0] == 1


def with_quantities_stated(dataset: Dataset, formula: Formula) -> Dataset:
    """In place of whatever was said of another formula on these rows."""
    warnings = [warning for warning in dataset.warnings if _TAKEN not in warning]
    if names := possible_categories(dataset, formula):
        ends = (f"{name} ({dataset.ranges[name][0]:.0f} to {dataset.ranges[name][1]:.0f})" for name in names)
        verb, more = ("was", "") if len(names) == 1 else ("were each", " and so on")
        warnings.append(
            Caution(
                f"{listing(ends, 4)} {verb} {_TAKEN}, with the same effect for every step.",
                f"If the numbers stand for categories, write factor({quote(names[0])}){more}.",
            )
        )
    return dataset if tuple(warnings) == dataset.warnings else replace(dataset, warnings=tuple(warnings))
