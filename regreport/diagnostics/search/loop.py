"""The search: add the best cause, drop those it makes needless, and go on until none pays its way."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from regreport.core.arrays import Floats
from regreport.diagnostics.search.causes import (
    Bend,
    Cause,
    Curve,
    MissedTerm,
    Outliers,
    Shape,
    Skew,
    Spread,
    State,
    Transform,
    price,
    transformed,
)
from regreport.diagnostics.search.error_proposals import error_proposals
from regreport.diagnostics.search.fitting import Trials
from regreport.diagnostics.search.outlier_proposals import OutlierFinder
from regreport.diagnostics.search.term_proposals import Proposal, best_of_each_kind
from regreport.diagnostics.search.trial import Trial

MAX_STEPS = 8
RIVALS, HANDFUL, TAIL_SPREAD = 3, 4, 1.5
# Per row. A transform tells the same story as a bend with a fan, and can be acted on.
BEND_HANDICAP = 0.04
SUPPLE_SIZES = (6, 10, 16)
# An opening move is followed to its end if it gains at least this share of what the best one does.
RIVAL_SHARE = 0.25
# A cause that falls short of its cost by more than this is not pursued.
SHORTFALL = 2.0
# A cause has vanished when, without some rows, it gains less than this share of before, or of its cost.
VANISHED_SHARE, VANISHED_COST_SHARE = 0.25, 0.5
ROUNDING_SLACK = 1.25  # of the spread that rounding alone gives
SUPPLE_ALPHA = 0.1


@dataclass(frozen=True)
class Round:
    """Every cause that was worth fitting on top of one model, the best first."""

    moves: Sequence[Trial]
    slight: Sequence[Proposal]  # real, but negligible


@dataclass(frozen=True)
class Search:
    trials: Trials
    given: State = field(default_factory=State)  # what the user's model already does
    banned: tuple[type[Cause], ...] = ()
    rivals: int = RIVALS
    _rounds: dict[frozenset[Cause], Round] = field(default_factory=dict)

    @cached_property
    def start(self) -> Trial:
        return self.trials(self.given)

    @cached_property
    def best(self) -> Trial:
        """One fault can pass for another at first, so the leading openings are each followed up."""
        gains = {type(move.state.causes[-1]): move for move in reversed(self.round(self.start).moves)}
        openings = sorted(gains.values(), key=lambda move: -move.score)
        lead = max(openings[0].score - self.start.score, 0) if openings else 0.0
        # Two faults can each hide the other, so an opening that falls a little short is tried too.
        rivals = [move for move in openings if move.score - self.start.score > RIVAL_SHARE * lead - SHORTFALL]
        ends = [self.start, *(self._climb(move) for move in rivals[: self.rivals])]
        handicap = BEND_HANDICAP * self.trials.space.mass * any(end.state.one(Transform) for end in ends)
        winner = max(ends, key=lambda trial: trial.score - handicap * bool(trial.state.one(Bend)))
        return self._blame_few_rows(winner) or self._blame_stiff_curve(winner)

    @cached_property
    def plain(self) -> Trial:
        """The best that terms in the formula can do, with the response as it is."""
        state = self.best.state
        return self.without(Bend, Transform, Skew) if state.one(Bend) or state.one(Transform) else self.best

    def without(self, *banned: type[Cause]) -> Trial:
        return Search(self.trials, self.given, banned, rivals=1).best

    def round(self, trial: Trial) -> Round:
        key = trial.state.key
        if key not in self._rounds:
            self._rounds[key] = self._explore(trial)
        return self._rounds[key]

    def slight(self, kind: type[Cause]) -> Trial | None:
        """The best model with one more cause of this kind, if that is real but too small to be made."""
        best, rows = self.best, self.trials.space.mass
        for move in self.round(best).moves if not best.state.one(kind) else ():
            cause = move.state.causes[-1]
            if isinstance(cause, kind) and move.score + cause.bulk(rows) > best.score:
                return move
        return None

    def is_rounding(self, trial: Trial) -> bool:
        """Whether the residuals are down to the digits with which the response was recorded."""
        if trial.errors is None:
            return False
        _, log_slopes = transformed(trial.space.block.y, trial.state.one(Transform))
        residuals = ((trial.y - trial.fitted) / np.exp(log_slopes))[trial.kept]
        resolution = trial.space.resolution
        # Rounding moves no row by more than half a step, and the fit's own error adds a little.
        steps = 0.55 + 0.7 * (trial.x.shape[1] / len(residuals)) ** 0.5
        is_bounded = abs(residuals).max() <= steps * 12**0.5 * resolution
        return bool(is_bounded and residuals.std() <= ROUNDING_SLACK * resolution)

    def _explore(self, trial: Trial) -> Round:
        if self.is_rounding(trial):
            return Round([], [])
        means = best_of_each_kind(self.trials, trial)
        slight = [found for found in means if found.is_real and found.merit <= 0]
        causes = [
            *(found.cause for found in means if found.merit > -SHORTFALL),
            *error_proposals(self.trials, trial),
            *OutlierFinder(self.trials).proposals(trial),
        ]
        fixed = {cause.slot for cause in self.given.causes}
        moves = []
        for cause in causes:
            if isinstance(cause, self.banned) or cause.slot in fixed or cause in trial.state.causes:
                continue
            state = trial.state.plus(cause)
            # A new scale changes the spread, so the old variance model must earn its place again.
            with suppress(np.linalg.LinAlgError):  # a candidate that cannot be fitted is no move
                moves.append(
                    self.trials(state.minus(*state.all(Spread)) if isinstance(cause, Transform) else state)
                )
        return Round(sorted(moves, key=lambda move: -move.score), slight)

    def _climb(self, trial: Trial) -> Trial:
        for _ in range(MAX_STEPS):
            moves = self.round(trial).moves
            if not moves or moves[0].score <= trial.score + 1e-6:
                break
            trial = self._prune(moves[0])
        return self._prune(trial, newest_too=True)

    def _prune(self, trial: Trial, newest_too: bool = False) -> Trial:
        while True:
            made = trial.state.causes[len(self.given.causes) : None if newest_too else -1]
            best = max(
                (self.trials(trial.state.minus(r)) for r in made), key=lambda t: t.score, default=trial
            )
            if best.score <= trial.score:
                return trial
            trial = best

    def _blame_stiff_curve(self, trial: Trial) -> Trial:
        """A stiff curve leaves a fan or outliers in a long tail. They must outlast a supple one."""
        suspects = [
            r for r in trial.state.causes if isinstance(r, Spread | Outliers) and r not in self.given.causes
        ]
        for wider in _supple_curves(trial) if suspects and trial.errors else ():
            gained = trial.addition(self.trials.columns_of(wider, trial.state))
            if not gained.df or gained.gain < price(gained.df, SUPPLE_ALPHA):
                continue
            supple = self._prune(self.trials(trial.state.plus(wider)), newest_too=True)
            if (
                wider in supple.state.causes
                and set(suspects) - set(supple.state.causes)
                and supple.score > trial.score
            ):
                return self._blame_stiff_curve(supple)
        return trial

    def _blame_few_rows(self, trial: Trial) -> Trial | None:
        """A cause that mostly vanishes without a few outlying rows is their doing, whatever they score."""
        made = [cause for cause in trial.state.causes if cause not in self.given.causes]
        suspects = [cause for cause in made if isinstance(cause, MissedTerm | Spread | Shape)]
        if not suspects or self.given.one(Outliers):
            return None
        plain = self.trials(trial.state.minus(*suspects, *(r for r in made if isinstance(r, Outliers))))
        for rows in OutlierFinder(self.trials).proposals(plain):
            if rows not in made and any(self._vanishes(cause, plain, rows) for cause in suspects):
                blamed = Search(self.trials, State((*self.given.causes, rows)), self.banned, 1).best
                # The end of a long tail is isolated too. Blaming it must make the story no longer.
                if not rows.isolated or len(blamed.state.causes) <= len(trial.state.causes):
                    return blamed
        return None

    def _vanishes(self, cause: Cause, plain: Trial, rows: Outliers) -> bool:
        if not rows.isolated and (isinstance(cause, MissedTerm) or len(rows.places) > HANDFUL):
            return False
        if isinstance(cause, Curve) and _is_tail(rows, plain.space.features[cause.variable].values):
            return False
        without = self.trials(plain.state.plus(rows))
        if isinstance(cause, MissedTerm):
            columns = self.trials.columns_of(cause, plain.state)
            before, after = (trial.addition(columns).gain for trial in (plain, without))
        elif without.score > plain.score:
            pairs = ((self.trials(trial.state.plus(cause)), trial) for trial in (plain, without))
            before, after = (more.log_likelihood - less.log_likelihood for more, less in pairs)
        else:
            return False
        unsure = after < min(VANISHED_SHARE * before, VANISHED_COST_SHARE * cause.cost)
        return unsure or after < min(VANISHED_SHARE**2 * before, cause.cost)


def _is_tail(rows: Outliers, values: Floats) -> bool:
    """Many rows strung out along a predictor are where its curve shows, not a cluster that fakes one."""
    own, rest = values[list(rows.places)], np.delete(values, rows.places)
    gap = max(own.min() - rest.max(), rest.min() - own.max())
    return bool(len(own) > HANDFUL and own.std() > TAIL_SPREAD * rest.std() and gap < np.ptp(own) / 2)


def _supple_curves(trial: Trial) -> Iterator[Curve | Bend]:
    for size in SUPPLE_SIZES:
        if size <= trial.space.spare_rows / 8:
            yield from (replace(bend, size=size) for bend in trial.state.all(Bend))
            for curve in trial.state.all(Curve):
                if size <= trial.space.features[curve.variable].distinct / 3:
                    yield replace(curve, shape="knots", size=size)
