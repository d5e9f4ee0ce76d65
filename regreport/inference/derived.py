"""Columns that are exact functions of a variable, and so cannot stay as they are when it moves."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from regreport.core.arrays import Floats
from regreport.core.rank import regress
from regreport.core.triangle import triangle
from regreport.data.parse.cells import categorical
from regreport.inference.fit import Fit

LOGARITHM = None
# Of the variable, and of one other column, in each part of a sum.
Powers = tuple[tuple[float | None, int], ...]
CURVES: tuple[Powers, ...] = (
    *(((power, 0),) for power in (2, 3, 4, 0.5, -1, LOGARITHM)),
    *(tuple((power, 0) for power in range(degree + 1)) for degree in (2, 3)),
)
STRAIGHT: Powers = ((0, 0), (1, 0), (0, 1))
PRODUCT: Powers = ((1, 1),)
PRODUCTS: tuple[Powers, ...] = (PRODUCT, ((2, 1),), (*STRAIGHT, *PRODUCT))
EXACT = 2e-6  # of a column's spread: what single precision, or seven digits, leave of it
SCREENED_ROWS = 60


@dataclass(frozen=True)
class Polynomial:
    """A power, logarithm or product that is held as a column."""

    name: str
    other: str  # the second factor of a product; else the variable itself
    powers: Powers
    weights: tuple[float, ...]

    def values(self, own: Any, frame: pd.DataFrame) -> Any:
        return _parts(self.powers, own, frame[self.other].to_numpy(float)) @ np.array(self.weights)


@dataclass(frozen=True)
class Parent:
    """A factor within which the formula nests the variable."""

    name: str
    levels: tuple[tuple[Any, Any], ...]  # the variable's, each with the parent's

    def values(self, own: Any, frame: pd.DataFrame) -> Any:
        return repeated(dict(self.levels)[own[0]], len(frame))


Derived = Polynomial | Parent


def repeated(value: Any, rows: int) -> Any:
    return categorical(np.zeros(rows, int), [value]) if isinstance(value, str) else np.full(rows, value)


def derived_from(fit: Fit, variable: str) -> tuple[Derived, ...]:
    if fit.design.is_categorical(variable):
        others = fit.design.formula.predictors
        return tuple(filter(None, (parent_of(fit, variable, name) for name in others if name != variable)))
    return tuple(_polynomials(fit, variable))


def parent_of(fit: Fit, child: str, name: str) -> Parent | None:
    """Where the formula has `name / child`, and each level of the child lies within one of that factor."""
    design = fit.design
    terms = [term for term in design.terms if child in term.variables]
    if not (terms and all(name in term.variables for term in terms)):
        return None
    if not (design.is_categorical(child) and design.is_categorical(name)):
        return None
    cells = fit.dataset.sample[[child, name]].drop_duplicates()
    is_nested = cells[child].is_unique and not cells[name].is_unique
    return Parent(name, tuple(zip(cells[child], cells[name], strict=True))) if is_nested else None


def _polynomials(fit: Fit, variable: str) -> Iterator[Polynomial]:
    """Where either of two columns could be made from the other, the later in the formula is."""
    design, sample = fit.design, fit.dataset.sample
    names = [name for name in design.inputs if fit.dataset.columns[name].kind in ("number", "boolean")]
    if variable not in names:
        return
    columns = {name: sample[name].to_numpy(float) for name in names}
    own, taken, factors = columns[variable], {variable}, {variable}
    distinct = len(np.unique(own))
    for name in reversed(names):
        if name in taken | factors or _weights(STRAIGHT, own, own, columns[name]):
            continue
        shapes = [(variable, powers) for powers in CURVES if distinct > len(powers) + 1]
        for other in _cofactors(own, name, columns):
            is_factor = names.index(name) < names.index(variable) and _weights(
                PRODUCT, columns[name], columns[other], own
            )
            if not (other in taken or is_factor or _weights(STRAIGHT, own, columns[other], columns[name])):
                shapes += [(other, powers) for powers in PRODUCTS]
        for other, powers in shapes:
            if weights := _weights(powers, own, columns[other], columns[name]):
                taken.add(name)
                factors.add(other)
                yield Polynomial(name, other, powers, weights)
                break


def _cofactors(own: Floats, name: str, columns: dict[str, Floats]) -> list[str]:
    """The columns that may give this one as a product with the variable, by a look at a few rows."""
    others = [other for other in columns if other != name]
    rows = np.union1d(np.arange(len(own))[:SCREENED_ROWS], np.flatnonzero(columns[name])[:SCREENED_ROWS])
    x, y, z = own[rows], columns[name][rows], np.array([columns[other][rows] for other in others])
    x = (x - x.mean()) / (x.std() or 1)
    parts = np.stack(np.broadcast_arrays(1.0, x, z, x * z, x * x * z), axis=-1)
    basis = np.linalg.qr(parts)[0]
    left = y - np.einsum("onk,ok->on", basis, y @ basis)
    return [other for other, misses in zip(others, left, strict=True) if misses.std() <= 1e-3 * y.std()]


def _parts(powers: Powers, own: Floats, other: Floats) -> Floats:
    with np.errstate(all="ignore"):
        return np.column_stack(
            [(np.log(own) if p is None else own ** float(p)) * other**q for p, q in powers]
        )


def _weights(powers: Powers, own: Floats, other: Floats, column: Floats) -> tuple[float, ...]:
    """Of these parts, if they add up to the column in every row; else none."""
    parts = _parts(powers, own, other)
    if not np.isfinite(parts).all() or len(column) <= len(powers) + 1:
        return ()
    weights = regress(triangle(parts, column)).coefficients
    is_exact = np.abs(column - parts @ weights).max() <= EXACT * np.ptp(column)
    return tuple(weights.tolist()) if is_exact else ()
