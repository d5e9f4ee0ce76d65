"""Chained equations: each column with gaps is drawn in turn, given the others and the response.

A chain's state is, for each such column, the row that each row takes its value from. So an imputed value is
always one that was observed, of whatever kind the column is.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from regreport.core.arrays import Floats, Ints, Mask
from regreport.data.dataset import Draw
from regreport.data.parse.cells import typed_frame
from regreport.data.sampling import codes_of, gaps
from regreport.design.baselines import is_period
from regreport.design.matrix import Design, Term
from regreport.estimators.problem import Problem
from regreport.imputation.compatible import ResponseModel
from regreport.imputation.features import (
    design_features,
    encoded,
    group_effects,
    group_means,
    joined,
    response_features,
    standardized,
)
from regreport.imputation.matching import nearest_donors, residuals

SWEEPS, MANY_GAPS = 5, 0.3  # twice as many sweeps where some column lacks more than this share
CANDIDATES, WEIGHED_SWEEPS = 20, 6
LEAST_MATES = 10  # rows that must agree with their group, for a column to be the group's own


@dataclass(frozen=True)
class Chains:
    """What all the chains share. The problem's rows hold any observed value in place of a predictor's gap."""

    problem: Problem
    missing: Mapping[str, Mask]  # the predictors' gaps
    auxiliary: tuple[str, ...]

    @property
    def frame(self) -> pd.DataFrame:
        return self.problem.dataset.sample

    @cached_property
    def design(self) -> Design:
        """Values that cannot go together, as in log(a − b), give NaN."""
        design = self.problem.design
        return replace(design, evaluator=replace(design.evaluator, strict=False))

    @cached_property
    def lacking(self) -> dict[str, Mask]:
        """With the gaps of the auxiliary columns, and the fewest first."""
        found = {**self.missing, **{name: gaps(self.frame[name]) for name in self.auxiliary}}
        return {n: found[n] for n in sorted(found, key=lambda n: (found[n].sum(), n)) if found[n].any()}

    def terms_with(self, name: str) -> list[Term]:
        return [term for term in self.design.terms if name in term.variables and term.columns]

    @cached_property
    def features(self) -> dict[str, Floats]:
        """Each column as the terms of it alone have it."""
        dataset, x, found = self.problem.dataset, self.problem.sample.x, {}
        for name in (*dataset.roles.predictors, *self.auxiliary):
            alone = (term for term in self.terms_with(name) if not term.variables[1:])
            own = [
                column for term in alone if not any(map(is_period, term.factors)) for column in term.columns
            ]
            found[name] = standardized(x[:, own]) if own else encoded(dataset.columns[name], self.frame[name])
        return found

    @cached_property
    def targets(self) -> dict[str, Floats]:
        """What is matched: a number on the model's scale, a rating's place, or the indicators of levels."""
        columns = self.problem.dataset.columns
        return {
            name: self.features[name]
            if self.features[name].shape[1] == 1
            else encoded(columns[name], self.frame[name], self._is_levels(name), scored=True)
            for name in self.lacking
        }

    def _is_levels(self, name: str) -> bool:
        calls = {getattr(factor, "function", "") for factor in self.design.factors_of(name)}
        return calls == {"C"}

    def is_bent(self, name: str) -> bool:
        """Whether it is a number that enters a curve."""
        is_levels = self._is_levels(name) or self.problem.dataset.columns[name].kind == "text"
        return self.features[name].shape[1] > 1 and not is_levels

    def is_curved(self, name: str) -> bool:
        """Whether it enters a curve or an interaction, which no regression on the response would keep."""
        return self.is_bent(name) or any(term.variables[1:] for term in self.terms_with(name))

    @cached_property
    def response(self) -> Floats:
        return response_features(self.problem)

    @cached_property
    def given(self) -> Floats:
        return design_features(self.problem)

    @cached_property
    def groups(self) -> list[Ints]:
        """Each row's group in each declared grouping, the coarsest first."""
        roles, formula = self.problem.dataset.roles, self.design.formula
        named = [(name,) for name in (roles.cluster, roles.second_cluster, *roles.groups) if name]
        keys = dict.fromkeys([*named, *(term.by for term in formula.random)])
        found = [self.frame.groupby(list(by), observed=True, sort=False).ngroup().to_numpy() for by in keys]
        return sorted((codes for codes in found if 0 < codes.max() < len(codes) - 1), key=np.max)

    @cached_property
    def owners(self) -> dict[str, Ints]:
        """For a column that is constant within the groups of some grouping, that grouping."""
        found: dict[str, Ints] = {}
        for name, lacking in self.lacking.items():
            for codes in self.groups:
                seen = pd.DataFrame({"group": codes, "value": codes_of(self.frame[name])})[~lacking]
                pairs = seen.drop_duplicates()
                if pairs["group"].is_unique and len(seen) - len(pairs) >= LEAST_MATES:
                    found.setdefault(name, codes)
        return found

    def draw(self, random: np.random.Generator, learned: Mask | None = None, blind: bool = False) -> Draw:
        """One value for each of the predictors' gaps. Only the `learned` rows inform the models. If `blind`,
        the other rows' values owe nothing to their own response either."""
        chain = _Chain(self, random, np.ones(len(self.frame), bool) if learned is None else learned)
        is_slow = max(lacking.mean() for lacking in self.lacking.values()) > MANY_GAPS
        for _ in range(SWEEPS * (1 + is_slow) if len(self.lacking) > 1 else 1):
            for name in self.lacking:
                chain.match(name)
        curved = [name for name in self.missing if self.is_curved(name) and name not in self.owners]
        for _ in range(WEIGHED_SWEEPS * bool(curved)):
            for name in self.lacking:
                (chain.weigh if name in curved else chain.match)(name)
        if blind:
            chain.forget_responses()
        return {
            name: self.frame[name].iloc[chain.sources[name][lacking]].set_axis(self.frame.index[lacking])
            for name, lacking in self.missing.items()
        }


class _Chain:
    def __init__(self, shared: Chains, random: np.random.Generator, learned: Mask) -> None:
        self.shared, self.random, self.learned = shared, random, learned
        self.rows = np.arange(len(learned))
        self.features, self.sources = dict(shared.features), dict[str, Ints]()
        self.model = ResponseModel(shared.problem, learned, shared.groups)
        self.response, self.open = shared.response, np.ones(len(learned), bool)  # the rows that may change
        self._start()

    def _start(self) -> None:
        for name, lacking in self.shared.lacking.items():
            self._take(name, self.random.choice(np.flatnonzero(self._donors(name)), lacking.sum()))

    def forget_responses(self) -> None:
        """Draws the gaps of the rows that are not learned again, from the other columns alone."""
        self.response, self.open = self.response[:, :0], ~self.learned
        self._start()
        for name in [*self.shared.lacking] * SWEEPS:
            self.match(name)

    def match(self, name: str) -> None:
        shared, donors = self.shared, self._donors(name)
        x = np.hstack([self._others(name), self.response])
        x = x if x.shape[1] else np.zeros((len(x), 1))
        if name in shared.owners:
            self._take(name, self._by_group(name, x)[shared.lacking[name]])
        else:
            self._take(name, self._candidates(name, shared.targets[name], x, donors)[:, 0])

    def weigh(self, name: str) -> None:
        """Matches are found without the response, and one of them or the present value is kept by how likely
        the user's model makes that response (after Bartlett, Seaman, White and Carpenter).

        The matching learns from all the completed rows, since those with a value may have been selected
        by their response."""
        shared, source = self.shared, self.sources[name]
        rows, terms = np.flatnonzero(shared.lacking[name]), shared.terms_with(name)
        target = shared.targets[name][source]
        found = self._candidates(name, target, self._others(name), self.learned, CANDIDATES)
        candidates = source[np.column_stack([rows, found])]
        x = shared.problem.sample.x.copy()
        for term in shared.design.terms:
            if term.columns and shared.missing.keys() & set(term.variables):
                x[:, term.columns] = self._term(term, self.rows)
        beside = joined([self.features[other] for other in shared.auxiliary], len(x))
        each = np.repeat(rows, candidates.shape[1])
        tried = np.hstack([self._term(term, each, {name: candidates.ravel()}) for term in terms])
        columns = [column for term in terms for column in term.columns]
        fits = self.model.log_likelihoods(np.nan_to_num(x), beside, each, columns, tried, self.random)
        chosen = np.argmax(fits.reshape(candidates.shape) + self.random.gumbel(size=candidates.shape), axis=1)
        self._take(name, candidates[np.arange(len(rows)), chosen])

    def _candidates(self, name: str, target: Floats, x: Floats, donors: Mask, *count: int) -> Ints:
        """Groups enter as the means of the other columns, and as a random intercept of this one."""
        if groups := self.shared.groups:
            x = np.hstack([x, *(group_means(x, codes, self.learned) for codes in groups)])
            for codes in groups:
                errors = np.zeros_like(target)
                errors[donors] = residuals(x[donors], target[donors])
                x = np.hstack([x, group_effects(errors, codes, donors)])
        lacking = np.flatnonzero(self.shared.lacking[name])
        return nearest_donors(target, x, np.flatnonzero(donors), lacking, self.random, *count)

    def _by_group(self, name: str, x: Floats) -> Ints:
        """A row takes its group's value. A group with none is matched to another, by their means."""
        codes, seen = self.shared.owners[name], np.flatnonzero(~self.shared.lacking[name])
        first, source = np.unique(codes, return_index=True)[1], np.full(codes.max() + 1, -1)
        source[codes[seen]] = seen
        if len(unknown := np.flatnonzero(source < 0)):
            means, target = group_means(x, codes, self.learned)[first], self.shared.targets[name][source]
            donors = np.unique(codes[self._donors(name)])
            source[unknown] = source[nearest_donors(target, means, donors, unknown, self.random)[:, 0]]
        return source[codes]

    def _donors(self, name: str) -> Mask:
        seen = ~self.shared.lacking[name]
        return seen & self.learned if np.count_nonzero(seen & self.learned) > 1 else seen

    def _others(self, name: str) -> Floats:
        """The other columns, and the interactions that this one has no part in."""
        crossed = (t for t in self.shared.design.terms if t.variables[1:] and t.columns)
        parts = [standardized(self._term(term, self.rows)) for term in crossed if name not in term.variables]
        return np.hstack(
            [self.shared.given, *(v for other, v in self.features.items() if other != name), *parts]
        )

    def _term(self, term: Term, rows: Ints, tried: Mapping[str, Ints] | None = None) -> Floats:
        sources = {name: self.sources.get(name, self.rows)[rows] for name in term.variables} | dict(
            tried or {}
        )
        columns = {name: self.shared.frame[name].array.take(places) for name, places in sources.items()}
        return self.shared.design.term_matrix(term, typed_frame(columns, pd.RangeIndex(len(rows))))

    def _take(self, name: str, donors: Ints) -> None:
        lacking, source = self.shared.lacking[name], self.sources.get(name, self.rows).copy()
        source[lacking & self.open] = donors[self.open[lacking]]
        self.sources[name] = source
        self.features[name] = self.shared.features[name][self.sources[name]]
