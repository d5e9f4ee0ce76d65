"""Sets of rows worth setting aside: found by a high-breakdown fit, or isolated in the predictors."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri, xlogy

from regreport.core.arrays import Floats, Ints, Mask
from regreport.diagnostics.search.causes import Outliers, Shape, Spread, State, price
from regreport.diagnostics.search.fitting import Trials
from regreport.diagnostics.search.isolation import LARGEST_SHARE, LEAST_HUDDLE
from regreport.diagnostics.search.trial import Trial
from regreport.diagnostics.search.workspace import Workspace, orthonormal
from regreport.estimators.noise.joint import leverages
from regreport.estimators.noise.robust import mm_fit, weighted_fits

SHARE_BESIDE_PILE = 0.1
SCATTERED_COST, ISOLATED_ALPHA = 4.0, 0.002
# Rows only a little past the cut-off are more likely a heavy tail, so each costs more.
GROSS, MILD_COST = 5.0, 0.6
FAR = 3.0  # in error scales from the fit to the other rows
LEAST_MISFIT, SURPRISE = 1.0, 3.0  # as minus the log of the chance given to the true class
STRAY_CLASS_ROWS = 5
CORE_SHARE = 0.75  # of the rows, those of least leverage, from which a robust fit also starts
# A huddle lies this many error scales out, holds this share of the far rows, and is this tight.
HUDDLE_DISTANCE, HUDDLE_SHARE, HUDDLE_SPREAD = 4.5, 0.8, 1.3
LEAST_PULL = 0.5  # a row's leverage times its squared residual


@dataclass(frozen=True)
class OutlierFinder:
    trials: Trials

    @property
    def groups(self) -> list[Mask]:
        return self.trials.space.isolated_groups

    def proposals(self, trial: Trial) -> list[Outliers]:
        if trial.errors is None:
            return (
                []
                if trial.state.all(Outliers) or not trial.space.family.classes
                else [*self._odd_group(trial), *self._stray_classes(trial)]
            )
        # Student's t would hide the very rows that are looked for.
        state = trial.state.minus(*trial.state.all(Shape))
        return self.trials.remembered(("far rows", state.key), lambda: self._far_rows(state))

    def _far_rows(self, state: State) -> list[Outliers]:
        scattered = [cause for cause in state.all(Outliers) if not cause.isolated]
        found = [
            *self.isolated(self.trials(state)),
            *self._scattered(self.trials(state.minus(*scattered)), self.trials(state)),
        ]
        return [cause for cause in found if cause not in state.causes and not self._is_bulk(cause)]

    def _is_bulk(self, rows: Outliers) -> bool:
        """Beside a pile, the other rows are the data: only a few of them can be outliers."""
        pile = self.trials.space.pile
        return pile is not None and (~pile[list(rows.places)]).sum() > max(
            SHARE_BESIDE_PILE * (~pile).sum(), 1
        )

    def isolated(self, trial: Trial) -> list[Outliers]:
        """The isolated group that lies furthest from the fit to all other rows, if any lies far."""
        assert trial.spread is not None
        if not self.groups:
            return []
        x, y = orthonormal(trial.x / trial.spread[:, None]), trial.standardized
        ranked = []
        for group in self.groups:
            rest = trial.kept & ~group
            residuals = y - x @ weighted_fits(x, y, rest[None] * 1.0)[0]
            spare = rest.sum() - x.shape[1]
            scale = np.sqrt(residuals[rest] @ residuals[rest] / max(spare, 1))
            z = residuals[group] / max(scale, 1e-9)
            far = np.abs(z) > FAR if np.median(np.abs(z)) < FAR or len(z) < 5 else np.abs(z) > FAR / 3
            if spare > 3 and far.mean() > 0.5:
                places = np.flatnonzero(group)[far]
                cost = price(min(len(places), 2), ISOLATED_ALPHA, len(self.groups)) + (~far).sum()
                ranked.append((np.sum(z[far] ** 2), Outliers(tuple(places.tolist()), True, cost=float(cost))))
        return [cause for _, cause in sorted(ranked, key=lambda pair: -pair[0])[:2]]

    def _scattered(self, trial: Trial, latest: Trial) -> list[Outliers]:
        """Rows far from the MM fit, by its own scale, at a strict cut-off and a loose one."""
        assert latest.spread is not None and latest.errors is not None
        space, kept = trial.space, trial.kept
        x, y = orthonormal((trial.x / latest.spread[:, None])[kept]), (trial.y / latest.spread)[kept]
        least = space.least_scale / float(np.median(latest.spread)) if trial.y is space.block.y else 1e-6
        cores = [latest.kept[kept], *(~group[kept] for group in self.groups[:1])]
        # The model as given and its curves get the full search; later models start from what that found.
        if latest.state.all(Outliers) or latest.state.one(Spread):
            fit = mm_fit(x, y, least, None, cores)
        else:
            leverage = leverages(x)
            cores += [
                leverage <= np.quantile(leverage, CORE_SHARE),
                *(~group[kept] for group in self.groups[1:]),
            ]
            fit = mm_fit(x, y, least, space.seed, cores)
        z = (y - x @ fit.coefficients) / fit.scale
        if space.pile is not None and (others := ~space.pile[kept]).any():
            z /= max(float(np.median(np.abs(z[others]))), 1)  # a pile sets no scale for the other rows
        sizes = np.abs(z)
        strict = max(float(-ndtri(0.1 / len(y))), FAR)
        sets = dict.fromkeys(
            tuple(np.flatnonzero(kept)[sizes > cut].tolist())
            for cut in (strict, min(strict, FAR), 1.5 * strict)
        )
        most = min(LARGEST_SHARE * len(space), (space.spare_rows - 2) / 2)
        mild = np.zeros(len(space))
        mild[kept] = sizes < GROSS
        found = [
            Outliers(places, cost=SCATTERED_COST + MILD_COST * float(mild[list(places)].sum()))
            for places in sets
            if 0 < len(places) <= most
        ]
        return found + (_huddle(space, np.flatnonzero(kept), z) if kept.all() else [])

    def _odd_group(self, trial: Trial) -> list[Outliers]:
        """The isolated group whose classes most surprise a fit to all other rows, if most of them do."""
        cost, found = price(2, ISOLATED_ALPHA, len(self.groups)), []
        for group in self.groups:
            # A group that holds most of a class is where that class lives.
            classes = trial.y.astype(int)
            if np.any(2 * np.bincount(classes, group) > np.bincount(classes)):
                continue
            # A group that the fit gets right even so has done it no harm.
            if trial.space.family.deviances(trial.y[group], trial.predictor[group]).sum() / 2 < LEAST_MISFIT:
                continue
            rows = Outliers(tuple(np.flatnonzero(group).tolist()), True, cost=cost)
            without = self.trials(trial.state.plus(rows))
            if (
                np.median(trial.space.family.deviances(trial.y[group], without.predictor[group])) / 2
                > SURPRISE
            ):
                found.append((without.score, rows))
        return [max(found, key=lambda pair: pair[0])[1]] if found else []

    def _stray_classes(self, trial: Trial) -> list[Outliers]:
        """The most influential rows, where a fit without them finds their class next to impossible."""
        _, basis, residuals = trial.local
        pull = (np.einsum("ij,ij->i", basis, basis) * residuals**2).reshape(trial.space.width, -1).sum(axis=0)
        if pull.max() < LEAST_PULL:
            return []
        leaders = np.sort(np.argsort(-pull)[:STRAY_CLASS_ROWS])
        leaders = leaders[pull[leaders] > pull.max() / 5]
        without = self.trials(State((*trial.state.causes, Outliers(tuple(leaders.tolist())))))
        surprise = trial.space.family.deviances(trial.y, without.predictor)[leaders] / 2
        places = leaders[surprise > np.log(20 * len(trial.y))]
        return [replace(Outliers(tuple(places.tolist())), cost=SCATTERED_COST)] if len(places) else []


def _huddle(space: Workspace, places: Ints, z: Floats) -> list[Outliers]:
    """Far rows that miss alike and fill a stretch of one predictor: a cluster inside a long tail, with
    no gap around it. It pays for the stretch, and for being told from the sound rows there."""
    far = z[np.abs(z) > FAR]
    if len(far) < LEAST_HUDDLE or abs(centre := float(np.median(far))) < HUDDLE_DISTANCE:
        return []
    members = (np.abs(z - centre) < max(FAR, abs(centre) / 2)) & (np.abs(z) > FAR)
    size, numeric = int(members.sum()), space.measurements
    if not numeric or not max(LEAST_HUDDLE, HUDDLE_SHARE * len(far)) <= size <= LARGEST_SHARE * len(z):
        return []
    among = min(int(np.sum((v >= v[members].min()) & (v <= v[members].max()))) for v in numeric)
    if size < among / 2 or z[members].std() > max(HUDDLE_SPREAD, abs(centre) / 5):
        return []
    telling = -xlogy(size, size / among) - xlogy(among - size, 1 - size / among)
    return [
        Outliers(
            tuple(places[members].tolist()), True, cost=float(price(2, ISOLATED_ALPHA, len(z)) + telling)
        )
    ]
