"""How strongly instruments move what they stand in for, and what can be said when they hardly do."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.special import chdtrc, fdtri

from regreport.core.arrays import Floats, Mask
from regreport.core.rank import Regression, regress
from regreport.core.triangle import merge_triangles
from regreport.diagnostics.measures.textbook import Test
from regreport.estimators.blocks import Block
from regreport.estimators.designs.instruments import Stages
from regreport.estimators.least_squares import weighted_triangle
from regreport.inference.covariance import Covariance
from regreport.inference.fit import Coefficient, Fit, solve
from regreport.inference.sandwiches import covariance

ANGLES = 2_001
EXACT = 1e-9  # of a column's length: what rounding leaves of a first stage with no error


@dataclass(frozen=True)
class Auxiliary:
    """A regression on the fit's rows, with the fit's own kind of covariance."""

    fit: Regression
    covariance: Covariance
    tested: Mask  # its last columns, less any that add nothing

    @property
    def contrasts(self) -> Floats:
        return np.eye(len(self.tested))[self.tested]

    @property
    def estimates(self) -> Floats:
        return self.fit.coefficients[self.tested]

    @property
    def variance(self) -> Floats:
        return self.covariance.matrix[np.ix_(self.tested, self.tested)]

    def coefficient(self, column: int, term: str, label: str, level: float) -> Coefficient:
        row, estimate = np.eye(len(self.tested))[column], float(self.fit.coefficients[column])
        error, reference = float(self.covariance.error_of(row)) or np.nan, self.covariance.reference(row)
        ratio, margin = estimate / error, float(reference.critical(level)) * error
        ends = estimate - margin, estimate + margin
        estimate = estimate if self.tested[column] else np.nan
        return Coefficient(term, label, None, estimate, error, ratio, float(reference.p_value(ratio)), *ends)

    def test(self, spent: int = 0) -> Test:
        """Wald's F, with `spent` of its degrees of freedom gone."""
        df = int(self.tested.sum()) - spent
        wald = float(_quadratic(self.estimates, self.variance)) if df > 0 else np.nan
        if not wald >= 0 or 0 < self.covariance.clusters <= self.tested.sum():
            return Test(reason="these rows or clusters cannot estimate its variance")
        _, _, degrees, chance = self.covariance.joint_test(self.contrasts, wald, df)
        return Test(wald / df, (df, degrees), chance)


@dataclass(frozen=True)
class FirstStage:
    term: str
    label: str
    test: Test  # of the instruments, given the controls
    conditional: Test  # and given the other endogenous columns (Sanderson and Windmeijer)
    partial_r_squared: float
    coefficients: tuple[Coefficient, ...]  # of the instruments


@dataclass(frozen=True)
class AndersonRubin:
    """The coefficients that leave no trace of the instruments in the residuals. It holds at any strength."""

    pieces: tuple[tuple[float, float], ...]  # an end may be infinite
    p_value: float  # of a coefficient of zero

    @property
    def ends(self) -> tuple[float, float]:
        return (self.pieces[0][0], self.pieces[-1][1]) if self.pieces else (np.nan, np.nan)


@dataclass(frozen=True)
class Strength:
    """It reads the reworked rows, whose `instruments` end with the first stage's residuals."""

    fit: Fit

    @cached_property
    def columns(self) -> list[int]:
        return np.flatnonzero(self.fit.design.endogenous & self.fit.solution.estimable).tolist()

    @cached_property
    def first_stages(self) -> tuple[FirstStage, ...]:
        return tuple(map(self._first_stage, self.columns))

    @property
    def weakest(self) -> FirstStage:
        return min(self.first_stages, key=lambda stage: np.nan_to_num(stage.conditional.statistic))

    @cached_property
    def ordinary(self) -> Fit:
        """Least squares on the same rows, with the same kind of errors."""
        problem = self.fit.problem.with_groups(())
        design = replace(problem.design, formula=problem.design.formula.structural)
        return solve(replace(problem, design=design, block_of=replace(problem.block_of, design=design)))

    @cached_property
    def tests(self) -> dict[str, Test]:
        tests = {"first_stage": self.weakest.conditional, "wu_hausman": self._wu_hausman()}
        if self.fit.statistics.perfect_fit:
            return tests
        tests["sargan"] = self._sargan()
        return tests if self.fit.covariance.kind == "classical" else tests | {"hansen": self._hansen()}

    @property
    def agreement(self) -> Test:
        """Of the instruments with each other, by the test that suits the fit's errors."""
        return self.tests.get("hansen") or self.tests.get("sargan") or Test()

    @cached_property
    def anderson_rubin(self) -> AndersonRubin | None:
        """For one endogenous column. At the coefficient b + s·tan θ the residual is a multiple of
        u·cos θ − s·x·sin θ, so three regressions give the test at every θ."""
        from scipy.optimize import brentq

        own = self.fit.coefficients[self.columns[0]]
        if self.columns[1:] or not own.std_error > 0 or self.weakest.test.reason:
            return None
        column, step = self.columns[0], own.std_error

        def regressed(u: float, x: float) -> Auxiliary:
            return self._on_instruments(
                lambda b: u * self._residuals(b) - x * step * self._actual(b)[:, column]
            )

        first, second, both = regressed(1, 0), regressed(0, 1), regressed(1, 1)
        size, reference = int(first.tested.sum()), first.covariance.joint_reference(first.contrasts)
        limit = size * reference.stretch**2 * fdtri(size, reference.degrees, self.fit.options.level)

        def wald(angle: Any) -> Floats:
            cos, sin = np.cos(angle)[..., None], np.sin(angle)[..., None]
            variance = (cos * (cos - sin))[..., None] * first.variance + (cos * sin)[
                ..., None
            ] * both.variance
            variance += (sin * (sin - cos))[..., None] * second.variance
            return _quadratic(cos * first.estimates + sin * second.estimates, variance)

        angles = np.linspace(-np.pi / 2, np.pi / 2, ANGLES)
        excess = wald(angles) - limit
        if not np.isfinite(excess).all():
            return None
        turns = np.flatnonzero(np.diff(excess <= 0))
        roots = (brentq(lambda angle: wald(angle) - limit, *angles[turn : turn + 2]) for turn in turns)
        ends = [-np.inf, *(own.estimate + step * float(np.tan(root)) for root in roots), np.inf]
        at_zero = float(wald(np.arctan(-own.estimate / step)))
        chance = first.covariance.joint_test(first.contrasts, at_zero, size)[3]
        return AndersonRubin(tuple(pairwise(ends))[int(excess[0] > 0) :: 2], chance)

    def to_json(self) -> dict[str, Any]:
        ordinary = [{k: v for k, v in vars(c).items() if k != "class_"} for c in self.ordinary.reported]
        stages = [
            {"endogenous": stage.term} | {k: v for k, v in vars(c).items() if k != "class_"}
            for stage in self.first_stages
            for c in stage.coefficients
        ]
        return {"first_stage": stages, "ordinary": ordinary, "anderson_rubin": self.anderson_rubin}

    def _first_stage(self, column: int) -> FirstStage:
        design, found = self.fit.design, self._on_instruments(lambda rows: self._actual(rows)[:, column])
        explained = float(np.sum(found.fit.effects[-found.tested.sum() :] ** 2))
        test, size = found.test(), len(design.names)
        if found.fit.residual_ss <= EXACT**2 * explained:
            test = Test(np.inf, test.df, 0.0)
        conditional = test
        if self.columns[1:]:
            others = design.endogenous & (np.arange(size) != column)
            rest = self.fit.blocks.reduce(lambda rows: self._without(rows, column), merge_triangles)
            weights = np.eye(size)[column] - Stages.of(rest, others).second.coefficients * others
            conditional = self._on_instruments(lambda b: self._actual(b) @ weights).test(
                len(self.columns) - 1
            )
        coefficients = tuple(
            found.coefficient(place, *heading, self.fit.options.level)
            for place, heading in enumerate(design.instrument_headings, size)
        )
        share = explained / (explained + found.fit.residual_ss)
        return FirstStage(design.names[column], design.labels[column], test, conditional, share, coefficients)

    def _without(self, rows: Block, column: int) -> Floats:
        """For two stages with this endogenous column as the response."""
        x = self._actual(rows)
        others = replace(rows, x=x * (np.arange(x.shape[1]) != column), y=x[:, column])
        return weighted_triangle(others, self._instruments(rows))

    def _wu_hausman(self) -> Test:
        """F for adding the first stage's residuals to least squares."""
        if self.fit.statistics.perfect_fit or np.isinf(self.weakest.test.statistic):
            return Test(reason="one of the stages has no error")
        return self._regressed(self._actual, self._missed, self._residuals).test()

    def _sargan(self) -> Test:
        """n·R² of the residuals on the controls and the instruments."""
        found = self._on_instruments(self._residuals, "classical")
        if not (df := int(found.tested.sum()) - len(self.columns)):
            return Test(reason="there are no more instruments than are needed")
        explained = float(np.sum(found.fit.effects**2))
        rows = self.fit.statistics.df_residual + self.fit.solution.root.shape[1]
        statistic = rows * explained / (explained + found.fit.residual_ss)
        return Test(statistic, df, float(chdtrc(df, statistic)))

    def _hansen(self) -> Test:
        """Wald's χ² for the instruments in a regression of the residuals on them and the second stage's
        columns: a robust form of Sargan's test."""
        found = self._regressed(lambda rows: rows.x, self._instruments, self._residuals)
        if not found.tested.any():
            return Test(reason="there are no more instruments than are needed")
        test, df = found.test(), int(found.tested.sum())
        return test if test.reason else Test(test.statistic * df, df, test.p_value)

    def _missed(self, rows: Block) -> Floats:
        return np.asarray(rows.instruments)[:, -self.fit.design.endogenous.sum() :]

    def _instruments(self, rows: Block) -> Floats:
        return np.asarray(rows.instruments)[:, : -self.fit.design.endogenous.sum()]

    def _actual(self, rows: Block) -> Floats:
        x = rows.x.copy()
        x[:, self.fit.design.endogenous] += self._missed(rows)
        return x

    def _residuals(self, rows: Block) -> Floats:
        return rows.y - rows.x @ self.fit.solution.coefficients[:, 0]

    def _on_instruments(self, response: Callable[[Block], Floats], kind: str = "") -> Auxiliary:
        return self._regressed(lambda b: b.x * ~self.fit.design.endogenous, self._instruments, response, kind)

    def _regressed(
        self,
        given: Callable[[Block], Floats],
        tested: Callable[[Block], Floats],
        response: Callable[[Block], Floats],
        kind: str = "",
    ) -> Auxiliary:
        fit, own = self.fit, self.fit.solution

        def posed(rows: Block) -> Block:
            return replace(rows, x=np.hstack([given(rows), tested(rows)]), y=response(rows), observed=None)

        blocks = fit.blocks.map(posed)
        found = regress(blocks.reduce(weighted_triangle, merge_triangles))
        parameters = own.parameters - own.root.shape[1] + found.rank
        solution = replace(
            own.portable,
            coefficients=found.coefficients[:, None],
            root=found.root,
            parameters=parameters,
            own_leverage=None,
        )
        sigma = float(np.sqrt(found.residual_ss / max(fit.dataset.rows_used - parameters, 1)))
        kind = kind or fit.covariance.kind
        if kind == "bootstrap":
            kind = "cluster" if fit.options.cluster else "HC1"
        errors = covariance(kind, replace(fit.problem, sample=posed(fit.sample)), blocks, solution, sigma)
        return Auxiliary(found, errors, found.kept & (np.arange(len(found.kept)) >= len(fit.design.names)))


def _quadratic(values: Floats, variance: Floats) -> Floats:
    """vᵀV⁻¹v along the last axes; NaN where V is unknown or singular."""
    errors = np.sqrt(np.abs(np.diagonal(variance, axis1=-2, axis2=-1)))
    if not (errors > 0).all():
        return np.full(values.shape[:-1], np.nan)
    sizes, directions = np.linalg.eigh(variance / errors[..., None] / errors[..., None, :])
    parts = np.einsum("...ij,...i->...j", directions, values / errors)
    return np.asarray(np.sum(parts**2 / np.where(sizes > 1e-12, sizes, np.nan), axis=-1))
