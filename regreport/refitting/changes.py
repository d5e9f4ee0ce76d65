"""A saved model beside the same model on new rows. Every test takes the two as independent samples."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from regreport.analysis import Analysis
from regreport.auditing.validation.stability import Stability, stability_between
from regreport.core.document import Verdict
from regreport.core.errors import DataError
from regreport.data.dataset import Column
from regreport.diagnostics.naming import value_text
from regreport.diagnostics.thresholds import MUCH_WORSE, SURE
from regreport.families.events.base import TimeToEvent
from regreport.inference.figures import Figure
from regreport.inference.fit import Coefficient, Fit
from regreport.inference.held_out import error_range, held_out
from regreport.inference.several import Reading, alike, holm, reading_of
from regreport.inference.views.distribution import Bins, Distribution, counted
from regreport.refitting.earlier import Earlier
from regreport.refitting.levels import GroupTurnover, Turnover, group_turnover, redefined, turnover

TIED = 0.05  # the share of the rows at one value, from which quartiles no longer cut off quarters
NEW_GROUPS = 0.1  # the share of rows in new groups, from which an error cannot be set beside the saved one


@dataclass(frozen=True)
class Move:
    """NaN where one side has no estimate, or there is no test."""

    term: str
    label: str
    class_: str | None
    before: float
    after: float
    p_value: float = math.nan
    p_adjusted: float = math.nan  # Holm's
    comparable: bool = True  # whether the two measure the same thing


@dataclass(frozen=True)
class Turn:
    term: str  # a check
    before: Verdict | None
    after: Verdict | None


@dataclass(frozen=True)
class Forecast:
    """The saved model's error on the new rows."""

    measure: str
    rows: int
    unscored: int  # with a level or a group that it does not know
    error: float
    conf_low: float
    conf_high: float
    before: float  # out of fold, when it was saved
    refitted: float  # the new fit's, out of fold
    p_value: float  # that `error` and `before` differ by chance

    @property
    def verdict(self) -> Verdict:
        if not self.p_value >= 0:
            return "skipped"
        if self.p_value >= SURE or self.error <= self.before:
            return "pass"
        return "fail" if self.error >= MUCH_WORSE * self.before else "note"


@dataclass(frozen=True)
class Since:
    earlier: Earlier
    analysis: Analysis
    set_aside: tuple[str, ...] = ()  # saved options that these rows cannot take

    @property
    def fit(self) -> Fit:
        return self.analysis.fit

    @property
    def same_rows(self) -> bool:
        return self.fit.dataset.fingerprint == self.earlier.fingerprint

    @property
    def has_other_horizon(self) -> bool:
        """Whether the new rows end before the time that the saved chances of no event were for."""
        families = (self.earlier.predictor.outcome.family, self.fit.family)
        return len({family.horizon for family in families if isinstance(family, TimeToEvent)}) > 1

    @property
    def has_doubtful_errors(self) -> bool:
        every = (*self.earlier.checks.values(), *self.analysis.checks.values())
        return any(check.verdict == "fail" and "uncertainty" in check.harms for check in every)

    @property
    def has_weak_instruments(self) -> bool:
        """In either fit. Its estimates are then far from normal, so no difference has a test."""
        found = (own.get("instruments") for own in (self.earlier.checks, self.analysis.checks))
        return any(check and check.verdict == "fail" for check in found)

    def verdict_of(self, moves: Sequence[Move]) -> Verdict:
        """A job that runs every week should seldom stop by chance, so a failure needs more than a note."""
        least = min((move.p_adjusted for move in moves if move.p_adjusted >= 0), default=None)
        if least is None:
            return "skipped"
        return "fail" if least < SURE else "note" if least < self.fit.options.alpha else "pass"

    @cached_property
    def levels(self) -> list[Turnover]:
        return turnover(self.earlier, self.fit)

    @cached_property
    def groups(self) -> list[GroupTurnover]:
        return list(group_turnover(self.earlier, self.fit))

    @cached_property
    def columns(self) -> Turnover | None:
        before, after = self.earlier.headings, self.fit.dataset.headings
        if before is None or set(before) == set(after):
            return None
        return Turnover(
            "columns", tuple(n for n in after if n not in before), tuple(n for n in before if n not in after)
        )

    @cached_property
    def redefined(self) -> set[str]:
        """The reported terms that cannot be compared. A threshold is an intercept."""
        columns, names = redefined(self.earlier, self.fit, self.levels), self.fit.design.names
        own = {c.term: c.term if c.term in names else c.term.removeprefix("zero_") for c in self.fit.reported}
        return {term for term, name in own.items() if (name if name in names else "Intercept") in columns}

    @cached_property
    def coefficients(self) -> list[Move]:
        before, after = (
            {(c.term, c.class_): c for c in own} for own in (self.earlier.coefficients, self.fit.reported)
        )
        moves = []
        for (term, class_), named in {**after, **before, **after}.items():
            pair = [own.get((term, class_)) for own in (before, after)]
            was, now = (own.estimate if own else math.nan for own in pair)
            move = Move(term, named.label, class_, was, now, comparable=term not in self.redefined)
            moves.append(replace(move, p_value=self._chance(pair)) if move.comparable else move)
        return _adjusted(moves)

    @cached_property
    def figures(self) -> list[tuple[Figure, Figure]]:
        """The answer's numbers, then and now, as far as both have them."""
        if self.has_other_horizon:
            return []
        lead, saved = self.analysis.lead, {(f.key, f.kind): f for f in self.earlier.figures}
        focus = lead.split if lead.by else lead.pooled
        if not self.analysis.focus:
            kind = "ratio" if lead.kind == "ratio" else ""
            now = [replace(lead.figure, term=f"{lead.variable}: {lead.figure.term}", kind=kind)]
        elif (lead.figure.key, lead.figure.kind) in saved:
            now = [lead.figure]
        else:
            now = [figure for own in (focus, self.analysis.focus) if own for figure in own.asked]
        pairs = {f.key: (saved[f.key, f.kind], f) for f in now if (f.key, f.kind) in saved}
        return [pair for pair in pairs.values() if not np.isnan([f.estimate for f in pair]).any()]

    @cached_property
    def answer(self) -> list[Move]:
        """An answer that was picked from the predictors is one test among as many as the coefficients."""
        moves = [
            Move(
                now.term,
                now.term,
                now.class_,
                was.estimate,
                now.estimate,
                self._chance([was, now], bool(now.kind)),
            )
            for was, now in self.figures
        ]
        if self.analysis.focus:
            return _adjusted(moves)
        return [replace(move, p_adjusted=min(move.p_value * len(self.coefficients), 1)) for move in moves]

    def _chance(self, pair: Sequence[Coefficient | Figure | None], is_ratio: bool = False) -> float:
        if self.has_weak_instruments:
            return math.nan
        level = self.fit.options.level
        readings = [
            reading_of(f.estimate, f.std_error, f.conf_low, f.conf_high, level, is_ratio) for f in pair if f
        ]
        return alike("", readings).p_value

    @cached_property
    def verdicts(self) -> list[Turn]:
        """The checks that have begun, or ceased, to fail."""
        before, after = (
            {n: c.verdict for n, c in own.items()} for own in (self.earlier.checks, self.analysis.checks)
        )
        turns = (Turn(name, before.get(name), after.get(name)) for name in {**after, **before})
        return [turn for turn in turns if (turn.before == "fail") != (turn.after == "fail")]

    @cached_property
    def stability(self) -> list[Stability]:
        dataset, saved = self.fit.dataset.complete, self.earlier.distributions
        every = list(self._coarse_distributions()) if saved is None else saved
        now, found = counted(dataset, {own.term: own.bins for own in every}), []
        for own in every:
            column = dataset.columns[own.term]
            labels = own.bins.labels(partial(_edge_text, column))
            if column.kind != "text" and own.bins.levels:
                labels[:-1] = [value_text(float(level), column) for level in own.bins.levels]
            found.append(
                stability_between(own.term, labels, np.array([own.counts, now[own.term]]), len(every))
            )
        return found

    def _coarse_distributions(self) -> Iterator[Distribution]:
        """A released result kept only each number's range and quartiles. One more row from the same
        population falls beyond either end with a chance of 1 / (n + 1)."""
        size, sample = self.earlier.rows, self.fit.dataset.sample
        for name, (low, high) in self.earlier.predictor.ranges.items():
            inner: Sequence[float] = self.earlier.quartiles.get(name, ())
            if sample[name].value_counts(normalize=True).max() > TIED or not all(
                low < q < high for q in inner
            ):
                inner = ()
            shares = [0.25, 0.5, 0.25] if inner else [1.0]
            counts = (1.0, *((size - 1) * share for share in shares), 1.0, 0.0)
            yield Distribution(name, Bins((math.nextafter(low, -math.inf), *inner, high)), counts)

    @cached_property
    def forecast(self) -> Forecast | None:
        """None where it can predict no row."""
        if self.has_other_horizon:
            return None
        fit, dataset, level = self.fit, self.fit.dataset.complete, self.fit.options.level
        with suppress(DataError):
            losses = held_out(_as_saved(self.earlier, fit), dataset)
            rows = int(losses.rows.sum())
            before = self.earlier.scores.error
            (low, high) = error_range(losses, level)
            now = reading_of(losses.error, math.nan, low, high, level, is_ratio=True)
            # The saved error had as much noise in each row.
            then = Reading(
                math.log(before or math.nan), now.error * math.sqrt(rows / self.earlier.rows), now.degrees
            )
            is_harder = fit.design.formula.random and any(own.new_share > NEW_GROUPS for own in self.groups)
            return Forecast(
                fit.family.scoring.name,
                rows,
                dataset.rows_used - rows,
                losses.error,
                low,
                high,
                before,
                fit.accuracy.in_own_units.cross_validated.error,
                math.nan if is_harder or self.same_rows else alike("", [then, now]).p_value,
            )
        return None


def _edge_text(column: Column, edge: float) -> str:
    return value_text(round(edge) if column.kind == "date" else edge, column)


def _adjusted(moves: Sequence[Move]) -> list[Move]:
    chances = holm([move.p_value for move in moves])
    return [replace(move, p_adjusted=chance) for move, chance in zip(moves, chances, strict=True)]


def _as_saved(earlier: Earlier, fit: Fit) -> Fit:
    """The saved columns and coefficients, posed on the new rows, for scoring alone."""
    saved = earlier.predictor
    design = replace(saved.design, evaluator=replace(saved.design.evaluator, strict=False))
    maker = replace(fit.problem.block_of, design=design, outcome=saved.outcome)
    problem = replace(fit.problem, design=design, outcome=saved.outcome, block_of=maker)
    return Fit(problem, replace(fit.solution, coefficients=saved.coefficients))
