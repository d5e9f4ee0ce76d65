"""A formula's columns: laid out once, then filled for any rows."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from regreport.core.arrays import Floats, Mask
from regreport.core.errors import FormulaError
from regreport.core.limits import MAX_DESIGN_COLUMNS
from regreport.data.dataset import Dataset
from regreport.design.baselines import (
    is_baseline,
    is_period,
    is_stratum,
    period_of,
    period_start,
    with_strata_crossed,
)
from regreport.design.bases import BASES, Powers
from regreport.design.evaluation import Evaluator, inside_factor
from regreport.design.expressions import (
    Call,
    Expression,
    Variable,
    name_of,
    parse_expression,
    quote,
    spell,
    variables_of,
)
from regreport.design.formula import Factors, Formula, RandomTerm
from regreport.design.groups import GroupEffects
from regreport.design.learning import learn

MANY_LEVELS = 15  # from which a factor is taken for fixed effects, and its levels go untold

# A product of factors; beside each, whether it leaves out its reference level.
Product = tuple[tuple[Expression, bool], ...]


@dataclass(frozen=True)
class Term:
    name: str
    factors: Factors  # none for the intercept
    products: tuple[Product, ...]
    columns: range

    @cached_property
    def variables(self) -> tuple[str, ...]:
        return variables_of(*self.factors)

    @property
    def is_baseline(self) -> bool:
        """Whether its columns stand for the baselines of strata, which are nobody's effect."""
        return bool(self.factors) and is_baseline(self.factors)

    @property
    def is_effect(self) -> bool:
        """Neither the intercept nor a baseline."""
        return not is_baseline(self.factors)


@dataclass(frozen=True)
class Design:
    formula: Formula
    evaluator: Evaluator
    terms: tuple[Term, ...]  # the intercept first, if there is one
    names: tuple[str, ...]  # of the columns, as formulaic has them: `g[T.b]`
    labels: tuple[str, ...]  # of the columns, for a reader: `g: b vs a`
    exposure: str | None = None
    groups: tuple[GroupEffects, ...] = ()  # once they are estimated
    members: tuple[tuple[int, ...], ...] = ()  # the columns of each linear predictor, where they differ

    def uses(self, width: int) -> Mask:
        """Columns × linear predictors: which coefficients the model has."""
        found = np.full((len(self.names), width), not self.members)
        for place, own in enumerate(self.members):
            found[list(own), place] = True
        return found

    @cached_property
    def offsets(self) -> Factors:
        logged = [parse_expression(f"log({quote(self.exposure)})", str)] if self.exposure else []
        return (*self.formula.offsets, *logged)

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        """The columns that a prediction needs."""
        absorbed = (name for found in self.groups if found.covariance is None for name in found.term.by)
        return tuple(
            dict.fromkeys(
                (*self.formula.predictors, *variables_of(*self.offsets, *self.formula.varying), *absorbed)
            )
        )

    @cached_property
    def first_stage(self) -> "Design":
        """The controls, and then the instruments."""
        formula = self.formula
        terms = (*formula.controls, *formula.instruments)
        return lay_out(Formula(formula.response, terms, formula.intercept), self.evaluator)

    @cached_property
    def endogenous(self) -> Mask:
        return np.array([t.factors in self.formula.endogenous for t in self.terms for _ in t.columns], bool)

    @property
    def instrument_headings(self) -> list[tuple[str, str]]:
        """The name and the label of each of their columns."""
        first = self.first_stage
        start = first.terms[-len(self.formula.instruments)].columns.start
        return list(zip(first.names[start:], first.labels[start:], strict=True))

    def instruments(self, frame: pd.DataFrame) -> Floats | None:
        if not (size := len(self.formula.instruments)):
            return None
        return np.hstack([self.first_stage.term_matrix(t, frame) for t in self.first_stage.terms[-size:]])

    def within(self, term: RandomTerm) -> "Design":
        """The columns whose coefficients vary between the term's groups."""
        return lay_out(Formula(self.formula.response, term.slopes, term.intercept), self.evaluator)

    def offset(self, frame: pd.DataFrame) -> Floats | None:
        parts = [self.evaluator.numbers(part, frame) for part in self.offsets]
        parts += [found.added(self.within(found.term).matrix(frame), frame) for found in self.groups]
        return np.sum(parts, axis=0) if parts else None

    def swept(self, frame: pd.DataFrame) -> Floats | None:
        """What absorbed effects take from each row's columns, so that the rest is the gradient of its fitted
        value in the coefficients."""
        parts = [found.swept[found.places(frame)] for found in self.groups if found.swept is not None]
        return np.sum(parts, axis=0) if parts else None

    def matrix(self, frame: pd.DataFrame) -> Floats:
        """The design matrix. A row with a missing value has NaN in the columns that need it."""
        matrix = np.empty((len(frame), len(self.names)), order="F")
        for term in self.terms:
            if term.columns:
                matrix[:, term.columns.start : term.columns.stop] = self.term_matrix(term, frame)
        return matrix

    def term_matrix(self, term: Term, frame: pd.DataFrame) -> Floats:
        parts = []
        for product in term.products:
            encoded = [self._encode(factor, reduced, frame) for factor, reduced in product]
            columns = encoded[0] if encoded else np.ones((len(frame), 1))
            for later in encoded[1:]:
                width = later.shape[1] * columns.shape[1]
                columns = (later[:, :, None] * columns[:, None, :]).reshape(len(frame), width)
            parts.append(columns)
        return parts[0] if len(parts) == 1 else np.hstack([np.empty((len(frame), 0)), *parts])

    @cached_property
    def factors(self) -> tuple[Factors, ...]:
        """Of each column."""
        products = (product for term in self.terms for product in term.products)
        return tuple(
            tuple(factor for factor, _ in product)
            for product in products
            for _ in itertools.product(*(_headings(*part, self.evaluator) for part in product))
        )

    @cached_property
    def baselines(self) -> Mask:
        """The columns, other than the intercept, that stand for a baseline hazard."""
        found = np.zeros(len(self.names), bool)
        for term in self.terms:
            found[term.columns] = is_baseline(term.factors)
        found[0] &= not self.formula.intercept
        return found

    @cached_property
    def late(self) -> Mask:
        """The columns that count only in a later period."""
        return np.array([any(map(is_period, factors)) for factors in self.factors])

    @property
    def change(self) -> float | None:
        """The time at which a later period starts."""
        return period_start(period) if (period := period_of(self.formula.terms)) else None

    def only_stratifies(self, variable: str) -> bool:
        terms = [term for term in self.terms if variable in term.variables]
        return bool(terms) and all(term.is_baseline for term in terms)

    def stratifies(self, variable: str) -> bool:
        return any(map(is_stratum, self.factors_of(variable)))

    def is_straight(self, variable: str) -> bool:
        """Whether it enters as itself alone, in any period."""
        terms = (term.factors for term in self.terms if variable in term.variables)
        return {factor for term in terms for factor in term if not is_period(factor)} == {Variable(variable)}

    def new_group_variances(self, frame: pd.DataFrame) -> Floats:
        """What the random effects of groups that were not seen add to each row's linear predictor."""
        parts = (found.variances(self.within(found.term).matrix(frame), frame) for found in self.groups)
        return sum(parts, np.zeros(len(frame)))

    def term_of(self, column: int) -> Term:
        return next(term for term in self.terms if column in term.columns)

    @cached_property
    def _factors(self) -> dict[str, dict[Expression, None]]:
        uses: dict[str, dict[Expression, None]] = {}
        for factor in (factor for term in self.terms for factor in term.factors):
            for variable in variables_of(factor):
                uses.setdefault(variable, {})[factor] = None
        return uses

    def factors_of(self, variable: str) -> list[Expression]:
        """Each way in which a variable enters the terms."""
        return list(self._factors.get(variable, ()))

    def is_categorical(self, variable: str) -> bool:
        """Whether the variable enters only as a factor."""
        is_text = self.evaluator.columns[variable].kind == "text"
        return is_text or all(map(self.evaluator.is_factor, self.factors_of(variable)))

    def _encode(self, factor: Expression, reduced: bool, frame: pd.DataFrame) -> Floats:
        if not self.evaluator.is_factor(factor):
            values = self.evaluator.values(factor, frame)
            return values[:, None] if values.ndim == 1 else values
        codes = self.evaluator.codes(factor, frame)
        levels = np.arange(int(reduced), len(self.evaluator.levels[spell(factor)].names))
        dummies = (levels[:, None] == codes).T.astype(float)
        dummies[codes < 0] = np.nan
        return np.asarray(dummies)


def learn_design(formula: Formula, dataset: Dataset, exposure: str | None = None) -> Design:
    instruments = (factor for term in formula.instruments for factor in term)
    known = [formula.response, *formula.factors, *instruments, *formula.offsets, *formula.varying]
    evaluator = learn(dataset, known)
    # A group's name is only looked up, so its many levels need not be kept.
    others = {
        name: replace(dataset.columns[name], levels=())
        for name in (*dataset.roles.amounts, *dataset.roles.groups)
    }
    return replace(
        lay_out(formula, replace(evaluator, columns={**others, **evaluator.columns})), exposure=exposure
    )


def lay_out(formula: Formula, evaluator: Evaluator) -> Design:
    terms: list[Term] = []
    names: list[str] = []
    labels: list[str] = []
    spanned: set[frozenset[Expression]] = set()
    period = period_of(formula.terms)
    for factors in ((),) * formula.intercept + with_strata_crossed(formula.terms):
        products, start = _full_rank_products(factors, evaluator, spanned), len(names)
        if period and is_baseline(factors):
            products += _full_rank_products((*factors, period), evaluator, spanned)
        for product in products:
            headings = [list(_headings(factor, reduced, evaluator)) for factor, reduced in product]
            if len(names) + math.prod(map(len, headings)) > MAX_DESIGN_COLUMNS:
                raise FormulaError(
                    f"With {':'.join(map(name_of, factors))} the model has more than {MAX_DESIGN_COLUMNS:,} "
                    "columns. Use fewer terms, or factors with fewer levels."
                )
            for column in itertools.product(*reversed(headings)):
                names.append(":".join(name for name, _ in reversed(column)) or "Intercept")
                labels.append(" × ".join(label for _, label in reversed(column)) or "Intercept")
        name = ":".join(map(name_of, factors)) or "Intercept"
        terms.append(Term(name, factors, products, range(start, len(names))))
    design = Design(formula, evaluator, tuple(terms), tuple(names), tuple(labels))
    return _joined(design, lay_out(formula.second, evaluator)) if formula.second else design


def _joined(design: Design, second: Design) -> Design:
    """One matrix serves both linear predictors. Each keeps its own coding, and they share what is alike."""
    first = tuple(range(len(design.names)))
    places: list[int] = []
    for term in second.terms:
        if not (same := next((t for t in design.terms if t.products == term.products), None)):
            same = replace(term, columns=range(len(design.names), len(design.names) + len(term.columns)))
            design = replace(
                design,
                terms=(*design.terms, same),
                names=(*design.names, *(second.names[column] for column in term.columns)),
                labels=(*design.labels, *(second.labels[column] for column in term.columns)),
            )
        places += same.columns
    return replace(design, members=(first, tuple(places)))


def _full_rank_products(
    factors: Factors, evaluator: Evaluator, spanned: set[frozenset[Expression]]
) -> tuple[Product, ...]:
    """The columns that a term adds to those before it; `spanned` is brought up to date.

    A factor with all its levels is a constant plus its contrasts, so a term is the sum of one piece
    for each subset of its factors. Pieces that no earlier term holds are kept, and two that differ
    by one factor's contrasts join into that factor with all its levels.
    """
    categorical = [factor for factor in factors if evaluator.is_factor(factor)]
    pieces: list[dict[Expression, bool]] = []
    for subset in _subsets(categorical):
        piece = {f: f in subset for f in factors if f in subset or f not in categorical}
        if frozenset(piece) in spanned:
            continue
        spanned.add(frozenset(piece))
        while smaller := [p for p in pieces if len(p) == len(piece) - 1 and p.items() <= piece.items()]:
            (extra,) = piece.keys() - smaller[0].keys()
            if not piece[extra]:
                break
            pieces.remove(smaller[0])
            piece[extra] = False
        pieces.append(piece)
    return tuple(tuple(piece.items()) for piece in pieces)


def _subsets(items: Sequence[Expression]) -> Iterator[tuple[Expression, ...]]:
    for size in range(len(items) + 1):
        yield from itertools.combinations(items, size)


def _headings(factor: Expression, reduced: bool, evaluator: Evaluator) -> Iterator[tuple[str, str]]:
    name = name_of(factor)
    if evaluator.is_factor(factor):
        levels, column = evaluator.levels[spell(factor)].names, name_of(inside_factor(factor))
        for level in levels[reduced:]:
            if reduced:
                yield f"{name}[T.{level}]", f"{column}: {level} vs {levels[0]}"
            else:
                yield f"{name}[{level}]", f"{column}: {level}"
    elif isinstance(factor, Call) and factor.function in BASES:
        basis, inner = evaluator.bases[name], name_of(factor.arguments[0])
        part = {"poly": "degree", "bs": "spline", "cr": "spline", "ns": "spline"}.get(
            factor.function, factor.function
        )
        for j in range(1, basis(np.zeros(1)).shape[1] + 1):
            yield f"{name}[{j - isinstance(basis, Powers)}]", f"{inner}: {part} {j}"
    elif isinstance(factor, Call) and factor.function == "I":
        yield name, name[2:-1].replace(" ** ", "^").replace(" ^ ", "^")
    else:
        yield name, name
