"""Best-subset, forward and backward selection. A set of terms is a bit mask."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial, reduce
from operator import and_
from typing import Any

import numpy as np

from regreport.core.arrays import Floats, Ints
from regreport.core.errors import OptionError
from regreport.design.matrix import Term
from regreport.estimators.blocks import Block
from regreport.estimators.irls import irls_in_memory
from regreport.estimators.least_squares import fold_triangles
from regreport.estimators.problem import Problem

MOST_SQUARES_TERMS = 22  # for best subset by least squares
MOST_FITS = 40_000  # of any other family, over all folds
SINGULAR = 1e-10  # what is left of a column's square, once it adds nothing


@dataclass(frozen=True)
class Stage:
    """The best model of one size."""

    size: int
    terms: tuple[str, ...]
    parameters: int
    deviance: float  # for least squares, the residual sum of squares
    criterion: float


@dataclass(frozen=True)
class Selection:
    method: str
    criterion: str
    chosen: tuple[str, ...]
    path: tuple[Stage, ...]


class Selector:
    def __init__(self, problem: Problem) -> None:
        self.problem, self.method = problem, str(problem.options.select)
        self.criterion, self.terms = (
            problem.options.criterion or "aic",
            [t for t in problem.design.terms if t.factors],
        )
        # What each term needs beside it: the lower terms that an interaction is made of.
        self.needs = [
            sum(1 << k for k, low in enumerate(self.terms) if set(low.factors) < set(t.factors))
            for t in self.terms
        ]
        self.everything = tuple(range(problem.dataset.folds.count))
        self.squares = problem.family.least_squares
        self._refuse()
        self.grams = self._grams() if self.squares else []
        self.fitted, self.path = cache(self._fitted), cache(self._path)

    def _refuse(self) -> None:
        problem, size = self.problem, len(self.terms)
        if not (size and problem.design.formula.intercept) or problem.design.formula.random:
            raise OptionError(
                "--select needs an intercept and terms to choose from, and takes no random effects."
            )
        fits = (2**size if self.method == "best" else size**2 / 2) * (len(self.everything) + 1) ** (
            1 + (self.criterion == "cv")
        )
        if self.squares and self.method == "best" and size > MOST_SQUARES_TERMS:
            raise OptionError(
                f"--select best takes at most {MOST_SQUARES_TERMS} terms, not {size}. Use --select forward."
            )
        if not self.squares and fits > MOST_FITS:
            raise OptionError(
                f"This selection needs about {fits:,.0f} fits with its cross-validation, and the limit is "
                f"{MOST_FITS:,}. Use --select forward, --criterion aic, or fewer terms or --folds."
            )

    def _grams(self) -> list[Floats]:
        """Each fold's [X y]ᵀ[X y], centred and scaled so that squaring loses few digits."""
        sample = self.problem.sample.less_offset()
        self.centre, self.scale = (
            np.append(0, sample.x.mean(axis=0)[1:]),
            np.where(np.ptp(sample.x, axis=0), sample.x.std(axis=0), 1),
        )
        self.level = float(sample.y.mean())
        blocks = self.problem.blocks.map(partial(_standardized, self.centre, self.scale, self.level))
        return [upper.T @ upper for upper in fold_triangles(blocks, len(self.everything))]

    def columns(self, mask: int) -> list[int]:
        return [0, *(column for k, term in enumerate(self.terms) if mask >> k & 1 for column in term.columns)]

    def _fitted(self, mask: int, folds: tuple[int, ...]) -> tuple[float, int, Floats]:
        """On these folds: the deviance, the rank, and coefficients for the whole design."""
        columns, sample = self.columns(mask), self.problem.sample
        whole = np.zeros((sample.x.shape[1], self.problem.outcome.width))
        if self.squares:
            gram = np.sum([self.grams[k] for k in folds], axis=0)
            found, _, rank, _ = np.linalg.lstsq(gram[np.ix_(columns, columns)], gram[columns, -1], SINGULAR)
            whole[columns, 0] = found / self.scale[columns]
            whole[0] += self.level - self.centre @ whole
            return float(gram[-1, -1] - found @ gram[columns, -1]), int(rank), whole
        rows = replace(sample, x=sample.x[:, columns]).take(np.isin(sample.fold, folds))
        whole[0] = (self.problem.family.start(rows.y) - rows.predictor(whole[columns])).mean(axis=0)
        fit = irls_in_memory(rows, whole[columns], 1e-2)
        whole[columns] = fit.coefficients
        return fit.deviances[-1], int(fit.kept.sum()), whole

    def is_allowed(self, masks: Any) -> Any:
        return reduce(
            and_,
            ((masks >> k & 1 == 0) | (masks & need == need) for k, need in enumerate(self.needs) if need),
            masks >= 0,
        )

    def _scores(self, deviances: Any, ranks: Any, folds: tuple[int, ...]) -> Any:
        """AIC and BIC, up to a constant, or Mallows's Cp. Cross-validation ranks models of one size by
        deviance."""
        sample, criterion = self.problem.sample, self.criterion
        rows = np.isin(sample.fold, folds).mean() * (
            self.problem.dataset.rows_used if self.squares else len(sample)
        )
        if criterion == "cv":
            return deviances
        charge = np.log(rows) if criterion == "bic" else 2
        if self.squares and criterion != "cp":
            return np.where(
                ranks < rows - 1, rows * np.log(np.maximum(deviances, 1e-300) / rows) + charge * ranks, np.inf
            )
        dispersion = 1.0
        if self.problem.family.has_scale:
            full, rank, _ = self.fitted(2 ** len(self.terms) - 1, folds)
            dispersion = full / (rows - rank) if rows > rank else np.nan
        return deviances / dispersion + charge * ranks - rows * (criterion == "cp")

    def _score(self, mask: int, folds: tuple[int, ...]) -> float:
        return float(self._scores(*self.fitted(mask, folds)[:2], folds))

    def _path(self, folds: tuple[int, ...]) -> list[int]:
        """The best set of each size, from none to all."""
        size, score = len(self.terms), partial(self._score, folds=folds)
        if self.method == "best":
            masks = np.arange(2**size)
            allowed = self.is_allowed(masks)
            sizes = reduce(lambda found, _: np.append(found, found + 1), range(size), np.zeros(1, np.int8))
            if self.squares:
                scores = self._scores(
                    *every_subset(np.sum([self.grams[k] for k in folds], axis=0), self.terms), folds
                )
            else:
                scores = np.array([score(int(mask)) if allowed[mask] else np.inf for mask in masks])
            return [
                int((own := masks[allowed & (sizes == k)])[scores[own].argmin()]) for k in range(size + 1)
            ]
        forward = self.method == "forward"
        path = [0 if forward else 2**size - 1]
        for _ in range(size):
            moves = [path[-1] ^ 1 << k for k in range(size) if (path[-1] >> k & 1) != forward]
            path.append(min(filter(self.is_allowed, moves), key=score))
        return path if forward else path[::-1]

    def criteria(self, folds: tuple[int, ...]) -> list[float]:
        if self.criterion != "cv":
            return [self._score(mask, folds) for mask in self.path(folds)]
        sample, totals, cases = self.problem.sample, np.zeros(len(self.terms) + 1), 0.0
        for split in self.problem.dataset.folds.splits:
            if split.test in folds and (train := tuple(k for k in split.train if k in folds)):
                rows = sample.take(sample.fold == split.test)
                totals += [rows.deviance(self.fitted(mask, train)[2]) for mask in self.path(train)]
                cases += rows.weight.sum()
        return list(totals / (cases or 1))

    def choice(self, folds: tuple[int, ...]) -> int:
        return self.path(folds)[int(np.argmin(np.nan_to_num(self.criteria(folds), nan=np.inf)))]

    def names(self, mask: int) -> tuple[str, ...]:
        return tuple(term.name for k, term in enumerate(self.terms) if mask >> k & 1)

    def selection(self) -> Selection:
        folds, stages = self.everything, []
        for size, (mask, value) in enumerate(zip(self.path(folds), self.criteria(folds), strict=True)):
            deviance, rank, _ = self.fitted(mask, folds)
            stages.append(Stage(size, self.names(mask), rank, deviance, float(value)))
        return Selection(self.method, self.criterion, self.names(self.choice(folds)), tuple(stages))

    def fold_coefficients(self) -> Floats:
        """For each split, of the model that the same selection picks on its training rows alone."""
        return np.array(
            [
                self.fitted(self.choice(split.train), split.train)[2]
                for split in self.problem.dataset.folds.splits
            ]
        )


def _standardized(centre: Floats, scale: Floats, level: float, block: Block) -> Block:
    return replace(block, x=(block.x - centre) / scale, y=block.less_offset().y - level)


def every_subset(gram: Floats, terms: Sequence[Term]) -> tuple[Floats, Ints]:
    """The residual sum of squares and the rank for every mask. Each term doubles the list of partial
    models, and each keeps only the products of the columns still to come, so the work is a few numbers
    a subset."""
    order = sorted(range(len(terms)), key=lambda k: -len(terms[k].columns))
    columns = [0, *(column for k in order for column in terms[k].columns), len(gram) - 1]
    least = SINGULAR * gram[0, 0]

    def swept(products: Floats, ranks: Ints, width: int) -> tuple[Floats, Ints]:
        for _ in range(width):
            adds = products[0, 0] > least
            products = products[1:, 1:] - products[1:, :1] * (
                products[:1, 1:] / np.where(adds, products[0, 0], np.inf)
            )
            ranks = ranks + adds
        return products, ranks

    products, ranks = swept(gram[np.ix_(columns, columns)][..., None], np.zeros(1, np.int16), 1)
    masks = np.zeros(1, np.int32)
    for k in order:
        width = len(terms[k].columns)
        inside, wider = swept(products, ranks, width)
        products, ranks = np.concatenate([products[width:, width:], inside], axis=2), np.append(ranks, wider)
        masks = np.append(masks, masks | 1 << k)
    places = np.empty_like(masks)
    places[masks] = np.arange(len(masks))
    return products[0, 0, places], ranks[places]
