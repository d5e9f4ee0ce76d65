"""The comparison itself: set the test rows aside, fit every candidate, choose, then test the winner."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from regreport.analysis import Analysis
from regreport.comparison.curves import Curves, fitted_curves
from regreport.comparison.likelihood import NestedTest, information_criteria, nested_tests, share_baselines
from regreport.comparison.splitting import TEST, TRAINING, VALIDATION, Partition, Shares, partition
from regreport.core.errors import DataError, FormulaError, RegreportError
from regreport.core.options import Options
from regreport.data.dataset import Dataset
from regreport.data.rows import LazyRows, MemoryRows
from regreport.design.formula import Formula
from regreport.families.scoring import Scores
from regreport.inference.events.curves import times_family
from regreport.inference.fit import Fit, fit_model
from regreport.inference.held_out import (
    FinalTest,
    Gap,
    cross_validated,
    final_test,
    gap,
    held_out,
)

Model = tuple[Formula, Options]


@dataclass(frozen=True)
class Candidate:
    name: str
    fit: Fit  # on the training rows
    training: Scores
    validation: Scores
    gap: Gap  # of its validation error over the winner's
    aic: float
    bic: float

    @property
    def parameters(self) -> float:
        return self.fit.solution.parameters

    @property
    def clearly_worse(self) -> bool:
        return self.gap.low > 0 or self.gap.size == np.inf


@dataclass(frozen=True)
class Contest:
    dataset: Dataset  # every row used, the test rows among them
    shares: Shares
    partition: Partition
    candidates: tuple[Candidate, ...]
    winner: int
    validation_rows: int
    unscored: int  # validation rows with a level that the training rows lack
    analysis: Analysis  # of the winner, fitted on all but the test rows
    test: FinalTest | None
    unfit: Mapping[str, str] = field(default_factory=dict)  # the candidates that could not be fitted, and why

    @property
    def simplest(self) -> int:
        """The candidate with the fewest parameters that is not clearly worse than the winner."""
        close = [place for place, rival in enumerate(self.candidates) if rival.gap.low <= 0]
        return min([self.winner, *close], key=lambda place: self.candidates[place].parameters)

    @cached_property
    def nested_tests(self) -> tuple[NestedTest, ...]:
        return nested_tests([candidate.fit for candidate in self.candidates])

    @cached_property
    def curves(self) -> Curves | None:
        return fitted_curves([candidate.fit for candidate in self.candidates])


def hold_contest(
    dataset: Dataset, models: Sequence[Model], shares: Shares, own_test: Dataset | None = None
) -> Contest:
    level = models[0][1].level
    parts = partition(dataset, shares, models[0][1].seed)
    development = parts.without_test(dataset)
    training = parts.take(development, TRAINING) if shares.validation else development
    fitted, errors = {}, {}
    for name, model in zip(_names(models), models, strict=True):
        try:
            fit = fit_model(_unkept(training), *model)
            _ = fit.coefficients  # the last stage that can find the input bad
            fitted[name] = fit, model
        except RegreportError as error:
            errors[name] = error
    unfit = {name: str(error) for name, error in errors.items()}
    if len(fitted) < 2:
        name = next(iter(errors))
        raise type(errors[name])(
            f"Cannot fit {name} on the {training.rows_used:,} training rows. {unfit[name]}"
        )
    names, (fits, models) = list(fitted), zip(*fitted.values(), strict=True)
    _check_responses(fits)
    if fits[0].family.kind == "events":  # the final fit has more rows, which must not move the horizon
        models = tuple(
            (formula, replace(own, horizon=times_family(fits[0]).horizon)) for formula, own in models
        )
    if shares.validation:
        validation = parts.take(development, VALIDATION)
        losses = [held_out(fit, validation, fits) for fit in fits]
    else:
        losses = [cross_validated(fit) for fit in fits]
    winner = _choose([found.error for found in losses], fits)
    gaps = [gap(found, losses[winner], level, overlapping=not shares.validation) for found in losses]
    final = fit_model(development, *models[winner]) if shares.validation else fits[winner]
    scored = int(losses[winner].rows.sum())
    return Contest(
        dataset=dataset,
        shares=shares,
        partition=parts,
        candidates=tuple(
            Candidate(
                name,
                fit,
                fit.accuracy.in_own_units.all_rows,
                found.scores,
                excess,
                *(information_criteria(fit) if share_baselines(fits) else (np.nan, np.nan)),
            )
            for name, fit, found, excess in zip(names, fits, losses, gaps, strict=True)
        ),
        winner=winner,
        validation_rows=scored,
        unscored=validation.rows_used - scored if shares.validation else 0,
        analysis=Analysis(final),
        unfit=unfit,
        test=final_test(final, own_test or parts.take(dataset, TEST)) if shares.test or own_test else None,
    )


def _names(models: Sequence[Model]) -> list[str]:
    mixed, tuned = (
        len({getattr(options, name) for _, options in models}) > 1 for name in ("penalty", "lambda_")
    )

    def told(options: Options) -> str:
        return (options.penalty or "no penalty") + (
            f", λ = {options.lambda_:g}" if tuned and options.lambda_ is not None else ""
        )

    return [f"{f.text} ({told(options)})" if mixed or tuned else f.text for f, options in models]


def _unkept(dataset: Dataset) -> Dataset:
    """Large rows whose designs are made afresh on each pass, so that no candidate keeps its own."""
    rows = dataset.rows
    return (
        replace(dataset, rows=LazyRows(lambda: rows))
        if dataset.sampled and isinstance(rows, MemoryRows)
        else dataset
    )


def _check_responses(fits: Sequence[Fit]) -> None:
    def target(fit: Fit) -> object:
        scale = fit.outcome.scale
        return scale.name if scale else (fit.outcome.name, fit.outcome.classes)

    if any(fit.problem.sample.entry is not None for fit in fits):
        raise FormulaError(
            "compare scores the outcome at the horizon, which rows of Surv(start, stop, status) do not "
            "have. Fit each model, and test the terms that differ with --hypothesis."
        )
    if other := next((fit for fit in fits if target(fit) != target(fits[0])), None):
        raise FormulaError(
            f"{fits[0].design.formula.text} and {other.design.formula.text} predict different things, so "
            "their errors cannot be compared. Use one response, or transforms of it such as log() or sqrt()."
        )


def _choose(errors: Sequence[float], fits: Sequence[Fit]) -> int:
    """The lowest error; among equals, the fewest parameters and then the first."""
    lowest = min((error for error in errors if np.isfinite(error)), default=None)
    if lowest is None:
        raise DataError("No model has a finite validation error. Use more rows, or simpler models.")
    tied = [place for place, error in enumerate(errors) if error <= lowest * (1 + 1e-9)]
    return min(tied, key=lambda place: fits[place].solution.parameters)
