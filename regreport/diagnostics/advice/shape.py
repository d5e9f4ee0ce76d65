"""The shape stage: a curve or an interaction, two at most."""

from collections.abc import Iterator

import numpy as np

from regreport.diagnostics.advice.contest import Candidate, Contest
from regreport.diagnostics.advice.recipe import Recipe
from regreport.diagnostics.advice.refits import Refit, Workshop
from regreport.diagnostics.advice.spelling import SIMPLE_TERMS, suffices, with_terms
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.search.causes import (
    Bend,
    Curve,
    Interaction,
    MissedTerm,
    Outliers,
    Serial,
    Spread,
    State,
    Tails,
    Transform,
)
from regreport.diagnostics.search.diagnosis import added_size
from regreport.diagnostics.search.fitting import Trials
from regreport.diagnostics.search.loop import HANDFUL
from regreport.diagnostics.search.term_proposals import term_proposals
from regreport.diagnostics.search.trial import Trial
from regreport.diagnostics.thresholds import (
    CURVE_SIZE,
    IMPLIED_CURVE_SIZE,
    LARGE_SIZE,
    LATER_SIZE,
    MOST_STEPS,
    MOST_TERMS,
)
from regreport.estimators.noise.joint import leverages

# The shapes that may be advised, by how hard each is to read.
# A step is proposed only where it clearly beats the smooth ones.
READING = ("step", "log", "sqrt", "inverse", "poly", "factor", "cr", "knots")
LONG_SPLINE, LONG_STEPS = 5, 4  # for every so many columns, a spline counts as these further steps
ROWS_PER_SPLINE = 6  # for each coefficient of a model that has one
NEARLY = 2.0  # in log-likelihood: how far short of its price a rival shape may fall
PINNED = 0.95  # the leverage at which a term bends to reach one row


def noise_of(evidence: Evidence) -> State:
    """The faults that the errors stage can mend, so that no term stands in for them. Those of the spread
    and the tails hold only on the scale where they were found, and many scattered outliers are a tail."""
    state = evidence.search.best.state
    if not state.one(Transform):
        return State(tuple(c for c in state.causes if isinstance(c, Outliers | Serial | Spread | Tails)))
    strays = (rows for rows in state.all(Outliers) if rows.isolated or len(rows.places) <= HANDFUL)
    return State((*strays, *state.all(Serial)))


def terms_left(recipe: Recipe, evidence: Evidence) -> int:
    """Beside a response that is not logged, the logarithms of predictors count as a term. A step is kept
    for declaring the unit."""
    to_declare = bool(evidence.ties and evidence.ties[0].fails)
    return min(
        MOST_TERMS - (bool(recipe.logged) and not recipe.has("log")), MOST_STEPS - recipe.steps - to_declare
    )


def shapes(workshop: Workshop, model: Refit) -> Iterator[Recipe]:
    """With the terms that the check calls for on this scale, then with fewer. After another step, a term
    must end the fault or be large."""
    recipe, evidence = model.recipe, model.evidence
    if model.fails("linearity"):
        trials = evidence.search.trials
        # Errors that run on follow a curve in time, and hide its size. Only a spline needs them allowed for.
        noise, contest, most = noise_of(evidence), Contest(evidence), terms_left(recipe, evidence)
        for state in dict.fromkeys([noise.minus(Serial()), noise]):
            if (trial := shaped(contest, evidence, state, most, is_needed=True)).state.one(MissedTerm):
                break
        while terms := trial.state.all(MissedTerm):
            wider, fewer = with_terms(recipe, trials, trial), trials(trial.state.minus(terms[-1]))
            is_first = not (terms[1:] or recipe.logged or "transform" in recipe.kinds)
            if (
                is_first
                or added_size(fewer, trial, trials.columns_of(terms[-1], trial.state)) >= LARGE_SIZE
                or ((refitted := workshop(wider)) and not refitted.fails("linearity"))
            ):
                yield wider
            trial = fewer
    yield recipe


def shaped(
    contest: Contest,
    evidence: Evidence,
    state: State,
    most: int,
    is_needed: bool = False,
) -> Trial:
    """`is_needed` where linearity has failed, perhaps through several small terms."""
    trials = evidence.search.trials
    current = contest.enter(evidence.fit, trials(state))
    for step in range(most):
        found = [p for p in term_proposals(trials, current.trial) if p.merit > -NEARLY]
        least = LATER_SIZE if step else IMPLIED_CURVE_SIZE if is_needed else CURVE_SIZE
        if is_needed and evidence.fit.family.kind == "events":  # a log hazard varies less than a measurement
            least = IMPLIED_CURVE_SIZE
        for slot in dict.fromkeys(p.cause.slot for p in found if p.merit > 0 or (is_needed and not step)):
            rivals = [
                _entered(contest, evidence, trials, current.trial.state, p.cause)
                for p in found
                if p.cause.slot == slot and _is_advisable(p.cause, evidence, current.trial.state)
            ]
            is_repaired = bool(evidence.parent)
            if worthwhile := [
                r for r in rivals if _is_worthwhile(contest, trials, r, current, least, is_repaired)
            ]:
                current = contest.simplest(worthwhile)
                break
        else:
            break
    return current.trial


def _entered(
    contest: Contest, evidence: Evidence, trials: Trials, state: State, term: MissedTerm
) -> Candidate:
    trial = trials(state.plus(term))
    rank = READING.index(term.shape) if isinstance(term, Curve) else 0
    return contest.enter(evidence.fit, trial, extra_steps(trials, trial, term), rank)


def extra_steps(trials: Trials, trial: Trial, term: MissedTerm) -> int:
    """A logarithm beside its own variable is harder to read than a spline, and a long spline than either."""
    if not isinstance(term, Curve):
        return 0
    return term.size // LONG_SPLINE * LONG_STEPS + (
        term.shape in SIMPLE_TERMS and not suffices(trials, trial, term)
    )


def _is_advisable(term: MissedTerm, evidence: Evidence, state: State) -> bool:
    if any(made.slot == term.slot for made in state.causes) or set(term.slot) & set(evidence.structure.codes):
        return False
    if isinstance(term, Curve):
        return term.shape in READING and _suits(term, evidence, state)
    if isinstance(term, Interaction) and evidence.parent:  # levels that a repair added are nobody's question
        return {term.first, term.second} <= set(evidence.parent.space.features)
    return not isinstance(term, Bend)


def _suits(curve: Curve, evidence: Evidence, state: State) -> bool:
    space, drift = evidence.search.trials.space, evidence.structure.drift
    if curve.shape in SIMPLE_TERMS:  # where a series starts its clock is arbitrary
        return not (space.ordered and space.features[curve.variable].is_clock)
    if curve.size > 2 and drift and drift.by and not state.one(Serial):
        return False
    if curve.size >= LONG_SPLINE and space.family.classes:  # it runs off to infinity between the events
        return False
    return curve.size <= 2 or len(space) >= ROWS_PER_SPLINE * (space.block.x.shape[1] + curve.size - 1)


def _is_worthwhile(
    contest: Contest, trials: Trials, choice: Candidate, current: Candidate, least: float, is_repaired: bool
) -> bool:
    """Large enough, a gain on held-out rows too, and not the work of one row."""
    before, after = current.trial, choice.trial
    term = after.state.causes[-1]
    assert isinstance(term, MissedTerm)
    if isinstance(term, Interaction) and (
        least > IMPLIED_CURVE_SIZE or is_repaired
    ):  # it changes how effects are read
        has_factor = any(trials.space.features[name].is_grouping for name in (term.first, term.second))
        least = LATER_SIZE if has_factor else LARGE_SIZE
    pinned = [np.sum(leverages(trial.x) > PINNED) for trial in (before, after)]
    is_large = added_size(before, after, trials.columns_of(term, after.state)) >= least
    return is_large and contest.lead(choice, current)[0] > 0 and bool(pinned[1] <= pinned[0])
