"""What a report leads with: the effect that was asked about or else the clearest, highest order first."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import ndtri

from regreport.core.errors import OptionError
from regreport.design.expressions import Variable
from regreport.design.matrix import MANY_LEVELS
from regreport.inference.effects import (
    Effect,
    contribution,
    effects,
    mean_moves,
    moving_with,
    partial_curve,
    steps_of,
)
from regreport.inference.events.ratios import has_one_ratio
from regreport.inference.figures import Figure
from regreport.inference.fit import Fit, once_per_variable
from regreport.inference.focus import Focus, focus_of
from regreport.inference.margins import Setting, half_width, interacts, plotted_rows, term_margins, terms_with
from regreport.inference.questions import along_number, unit_step
from regreport.inference.smearing import is_smeared
from regreport.inference.term_tests import TermTest, overall_test, variable_test
from regreport.inference.views.changes import change_of, shape_of, turning_points, varies_by_row

Kind = Literal["difference", "slope", "ratio", "test"]
# The share of the level at which the test of all terms may speak once no single one has.
JOINT_SHARE = 0.2
STEEPER = 1.25  # the ratio to the change over a real step from which an average slope misleads
BULK = 2 / 3  # of a curve's range: a move that spans so much tells its story, though the curve turns
PERIODS = ({"before", "after"}, {"pre", "post"})


@dataclass(frozen=True)
class Lead:
    variable: str | None  # None where no predictor stands out
    kind: Kind
    figure: Figure  # a test has a p-value alone
    by: tuple[str, ...] = ()  # where it is about how the effect depends on these
    pooled: Focus | None = None  # over all rows
    split: Focus | None = None  # by a variable that the effect may depend on
    split_p: float = math.nan  # that it does not
    partner: tuple[str, ...] = ()  # that variable, where the answer is still the average
    tried: int = 1  # the predictors and interactions that it was picked from
    closest: tuple[str, ...] = ()  # the clearest of those, where none stands out
    is_alone: bool = False  # whether none of the others is clear, even by its own test
    move: Figure | None = None  # of the linear predictor, where no focus tells the effect

    @property
    def shown(self) -> list[str]:
        """The predictor that the main figure runs along, if there is one."""
        return [self.variable] if self.variable else list(self.closest[:1])

    @property
    def followed(self) -> Figure | None:
        """The estimate to work out again in other analyses. A test's is its clearest comparison."""
        if (focus := self.split if self.by else self.pooled) is None:
            return self.move
        return focus.main if self.kind == "test" else focus.gaps[0] if self.by else self.figure

    @property
    def ratio(self) -> Figure | None:
        """The same effect on the scale of a model that multiplies, where one ratio tells it."""
        if self.pooled is None or self.by:
            return None
        terms = {figure.term for figure in self.pooled.asked}
        ratios = [own for own in self.pooled.ratios if {own.term} == terms]
        return ratios[-1] if ratios else None


def contradicting(fit: Fit, lead: Lead) -> Figure | None:
    """The interval of a difference of means is an approximation from that of the model's own ratio. With few
    events it can be clear where the ratio, by over a standard error, is not."""
    if lead.kind == "test" or fit.design.change or not (ratio := lead.ratio):
        return None
    own, other = lead.figure.p_value, ratio.p_value
    return ratio if own < fit.options.alpha <= other and ndtri(other / 2) - ndtri(own / 2) >= 1 else None


def asked_lead(fit: Fit, focus: Focus, typed: Fit, may_turn: bool = True) -> Lead:
    """An interaction that the `typed` model lacks qualifies the answer, and never changes the question.
    Without `may_turn` no test does, so that every table is asked the same."""
    variable = focus.variable
    partners = partners_of(fit, variable)
    if focus.by and (focus.by in partners or focus.moved):
        lead, pooled = _dependence(variable, focus, _tested(fit, focus)), focus_of(fit, variable)
        # Where the parts may be alike, the reader's next question is what they share.
        is_alike = not (focus.gaps or pooled.asked[1:] or lead.split_p < fit.options.alpha)
        return replace(lead, pooled=pooled) if is_alike else lead
    pooled = focus_of(fit, variable) if focus.by else focus
    if len(pooled.asked) > 1:
        lead = Lead(variable, "test", _test(variable, _tested(fit, pooled)), pooled=pooled)
    else:
        lead = Lead(variable, "difference" if pooled.pairs else "slope", pooled.asked[0], pooled=pooled)
    chances = {name: variable_test(fit, (variable, name)) * len(partners) for name in partners}
    if focus.by or not (known := [name for name in partners if chances[name] >= 0]):
        return lead
    partner = min(known, key=chances.__getitem__)
    is_clear = chances[partner] < fit.options.alpha
    is_design = partners_of(typed, variable) == [partner] and _is_two_by_two(fit, (variable, partner))
    if not (is_clear or is_design):
        return lead
    split = _split(fit, variable, partner)
    if split and split.gaps and is_design and ((is_clear and may_turn) or _is_period(fit, partner)):
        return replace(_dependence(variable, split, _tested(fit, split)), pooled=pooled)
    return replace(lead, split=split, split_p=min(chances[partner], 1), partner=(partner,))


def picked_lead(fit: Fit, tests: Sequence[TermTest], found: Sequence[Effect], typed: Fit) -> Lead:
    """Each p-value is multiplied by the number of candidates (Bonferroni). A two-by-two design that was
    typed as such is not picked: its question is the difference of differences. A column that a repair added
    is nobody's question."""
    every = list({frozenset(t.variables): t.variables for t in fit.design.terms if t.is_effect}.values())
    groups = [names for names in every if not any(_is_blocking(fit, name) for name in names)] or every
    groups = [names for names in groups if set(names) <= set(typed.design.formula.predictors)] or groups
    groups = [names for names in groups if set(names) & {*fit.causes, *fit.treatment}] or groups
    chances = {names: p for names in groups if (p := variable_test(fit, names, tests)) >= 0}
    if not chances or fit.solution.infinite is not None:
        known = [names[0] for names in groups if not names[1:]] or fit.design.formula.predictors
        largest = max(known, key=lambda name: contribution(fit, name), default=None)
        return _about(fit, largest, math.nan, found) if largest else Lead(None, "test", _test(""), tried=0)
    crossed = [names for names in chances if names[1:]]
    if len(crossed) == 1 and _is_two_by_two(fit, crossed[0]) and partners_of(typed, crossed[0][0]):
        return _interaction(fit, crossed[0], chances[crossed[0]])
    alpha, tried = fit.options.alpha, len(chances)
    adjusted = {names: min(p * tried, 1) for names, p in chances.items()}
    clear = [names for names, p in adjusted.items() if p < alpha or tried == 1]
    if not clear:
        closest, overall = min(chances, key=chances.__getitem__), overall_test(fit)
        is_joint = overall and overall.p_value < JOINT_SHARE * alpha and groups == every
        figure = _test("all terms", overall.p_value if overall and is_joint else adjusted[closest])
        return Lead(None, "test", figure, tried=tried, closest=closest)
    clear.sort(key=lambda n: (-len(n), chances[n] if n[1:] else -contribution(fit, n[0])))
    for best in clear:
        p = adjusted[best]
        lead = _interaction(fit, best, p) if best[1:] else _about(fit, best[0], p, found)
        # A repair's interaction that the averages do not show is a detail of a curve.
        if not is_unseen(fit, lead) or set(best[1:]) <= set(partners_of(typed, best[0])):
            break
    are_all_tested = set(fit.design.formula.predictors) <= {name for names in chances for name in names}
    return replace(
        lead, tried=tried, is_alone=are_all_tested and sum(p < alpha for p in chances.values()) == 1
    )


def is_unseen(fit: Fit, lead: Lead) -> bool:
    """Whether an interaction is clear, while the average effects in its parts do not clearly differ."""
    parts = lead.split.heterogeneity if lead.split and lead.kind != "ratio" else None
    return bool(parts and lead.split_p < fit.options.alpha <= parts.p_value)


@once_per_variable
def slope_step(fit: Fit, variable: str) -> float:
    """Short enough that the average slope tells what so large an increase does. Along a curve that
    flattens, the steep rows rule the average, yet leave their steep stretch within a long step."""
    step, rows = unit_step(fit, variable), plotted_rows(fit)
    is_plain = fit.family.kind != "events" and not fit.family.parts and fit.outcome.width == 1
    if not is_plain or fit.design.factors_of(variable) == [Variable(variable)]:
        return step
    question, whole = along_number(fit, variable, fit)
    if whole:
        return step
    ends = question.margins(partial(term_margins, fit, rows=rows), [{}])
    slope = (ends[1] - ends[0]) / question.width
    base, high = Setting(variable, derived=moving_with(fit, variable)), fit.dataset.ranges[variable][1]
    gap = np.diff(np.unique(fit.dataset.sample[variable])).min()
    for _ in range(2):
        moved = [replace(base, ceiling=high - step), replace(base, shift=step, ceiling=high)]
        real = np.diff(term_margins(fit, moved, rows).value[:, 0])[0] / step
        is_off = abs(slope.value[0] - real) > np.nan_to_num(half_width(fit, slope.gradient)[0]) / 2
        small, large = sorted(np.abs([slope.value[0], real]))
        if is_off and large > STEEPER * small and step / 10 >= 0.99 * gap:
            step /= 10
    return step


def has_short_step(fit: Fit, lead: Lead) -> bool:
    name = lead.pooled.variable if lead.pooled and lead.kind == "slope" else None
    return name is not None and slope_step(fit, name) < unit_step(fit, name)


def median_test(fit: Fit, lead: Lead) -> float:
    """After a transform, an answer to a question is about means, while the terms are about medians."""
    is_own = lead.variable and fit.options.focus and not (fit.options.contrast or lead.by)
    if not (is_own and is_smeared(fit)) or interacts(fit.design, str(lead.variable)):
        return math.nan
    return variable_test(fit, (str(lead.variable),))


def median_miss(fit: Fit) -> float:
    """The average miss of guessing the median, in the response's own units, on the sample."""
    values, cases = fit.outcome.original(fit.problem.sample.y), fit.problem.sample.cases
    middle = np.quantile(values, 0.5, weights=cases, method="inverted_cdf")
    return float(np.average(np.abs(values - middle), weights=cases))


def restated(
    lead: Lead, fit: Fit, like: Fit, rows: pd.DataFrame | None = None
) -> tuple[Figure, float] | None:
    """The followed estimate and the lead's p-value in another model, if that can answer the question."""
    variable, followed = lead.variable, lead.followed
    if not (variable and followed) or variable not in fit.design.formula.predictors:
        return None
    if fit.outcome.classes != like.outcome.classes:
        return None
    if lead.move:
        figures = [_as_figure(fit, own) for own in effects(fit, like) if own.variable == variable]
    elif fit.design.is_categorical(variable) and not like.design.is_categorical(variable):
        return None
    else:
        focus = focus_of(fit, variable, next(iter(lead.by), None), like, rows=rows)
        figures = [*focus.changes, *focus.gaps]
    found = next((figure for figure in figures if figure.key == followed.key), None)
    if found is None or not math.isfinite(found.estimate):
        return None
    if not like.options.focus:
        return found, float(np.minimum(variable_test(fit, (variable, *lead.by)) * lead.tried, 1))
    return found, _tested(fit, focus) if lead.kind == "test" else found.p_value


def _as_figure(fit: Fit, effect: Effect) -> Figure:
    error = (effect.high - effect.low) / (2 * float(ndtri((1 + fit.options.level) / 2)))
    numbers = effect.estimate, error, effect.low, effect.high, effect.p_value
    return Figure(_move_name(effect, False), None, effect.class_, *numbers)


def _tested(fit: Fit, focus: Focus) -> float:
    """That the parts are alike or, with none, that the focus changes nothing. The test of its terms serves
    where that is the same hypothesis, so that the answer and the table of tests agree."""
    if focus.by:
        return focus.heterogeneity.p_value if focus.heterogeneity else math.nan
    is_mixture = is_smeared(fit) or fit.family.parts  # whose terms can move, and leave the mean as it is
    if is_mixture or focus.moved or focus.contrast or interacts(fit.design, focus.variable):
        return focus.overall.p_value if focus.overall else math.nan
    return variable_test(fit, (focus.variable,))


def _test(term: str, p_value: float = math.nan) -> Figure:
    return Figure(term, None, None, math.nan, math.nan, math.nan, math.nan, p_value)


def partners_of(fit: Fit, variable: str) -> list[str]:
    names = (name for term in terms_with(fit.design, variable) for name in term.variables)
    return [name for name in dict.fromkeys(names) if name != variable]


def _levels(fit: Fit, variable: str) -> int:
    """0 for a number."""
    steps = steps_of(fit, variable)
    return len(steps) + 1 if steps and steps[0][2] else 0


def _is_blocking(fit: Fit, variable: str) -> bool:
    return fit.design.is_categorical(variable) and _levels(fit, variable) >= MANY_LEVELS


def _is_two_by_two(fit: Fit, variables: Sequence[str]) -> bool:
    return [_levels(fit, name) for name in variables] == [2, 2] and len(fit.outcome.classes) <= 2


def _is_period(fit: Fit, variable: str) -> bool:
    column = fit.dataset.columns[variable]
    levels = {level.lower() for level in column.levels}
    return variable == fit.options.time or column.kind == "date" or levels in PERIODS


def _split(fit: Fit, variable: str, by: str | None) -> Focus | None:
    """None where there are too many levels to compare."""
    with suppress(OptionError):
        return focus_of(fit, variable, by)
    return None


def _dependence(variable: str, split: Focus, p_value: float, gap: int = 0) -> Lead:
    by = (str(split.by),)
    if not (split.gaps and math.isfinite((figure := split.gaps[gap]).estimate)):
        return Lead(variable, "test", _test(f"{variable}:{split.by}", p_value), by, None, split, p_value)
    return Lead(variable, "ratio" if figure.kind else "difference", figure, by, None, split, figure.p_value)


def _interaction(fit: Fit, variables: Sequence[str], p_value: float) -> Lead:
    """Told as the effect of a number, or of the factor with fewer levels, at each value of the other."""
    variable, *by = sorted(variables, key=lambda name: _levels(fit, name))
    split = None if by[1:] else _split(fit, variable, by[0])
    test = Lead(variable, "test", _test(":".join(variables), p_value), tuple(by), None, split, p_value)
    if not split or (lead := _dependence(variable, split, p_value, -1)).kind == "test":
        return test
    # Under a curved link the test is of that scale, and a difference of means may disagree with it.
    agrees = (lead.figure.p_value < fit.options.alpha) == (p_value < fit.options.alpha)
    return replace(lead, figure=replace(lead.figure, p_value=p_value), split_p=p_value) if agrees else test


def _about(fit: Fit, variable: str, p_value: float, found: Sequence[Effect]) -> Lead:
    """One estimate, where one tells the same story as the test."""
    own = [effect for effect in found if effect.variable == variable]
    if len(own) != 1 or len(fit.outcome.classes) > 2:
        return Lead(variable, "test", _test(variable, p_value), pooled=_split(fit, variable, None))
    effect, moved = own[0], _as_figure(fit, own[0])
    disagrees = p_value >= 0 and (p_value < fit.options.alpha) == (effect.low <= 0 <= effect.high)
    if disagrees or (p_value >= 0 and _is_mostly_turn(fit, effect)):
        return Lead(variable, "test", _test(variable, p_value), move=moved)
    is_line = not effect.levels and not varies_by_row(fit) and shape_of(fit, effect) == "line"
    is_odds = fit.family.link.multiplies_odds and bool(fit.outcome.classes) and not fit.design.groups
    is_ratio = is_odds or has_one_ratio(fit, variable)
    per_unit = is_line or (is_ratio and effect.straight and not effect.levels)
    share = 1 / (effect.end - effect.start) if per_unit else 1
    kind: Kind = "slope" if is_line else "difference"
    if is_ratio:
        kind = "ratio"
        ends = np.exp(np.minimum(share * np.array([effect.estimate, effect.low, effect.high]), 700))
    elif fit.family.gives_chances:
        (move,) = mean_moves(fit, own)
        kind, ends = "difference", move.change[-1] + np.array([0, -1, 1]) * move.margin[-1]
    else:
        change = change_of(fit, effect, share)
        ends = np.array([change.estimate, change.low, change.high]) + change.relative
        kind = "ratio" if change.relative else kind
    estimate, low, high = ends.tolist()
    term = _move_name(effect, per_unit)
    return Lead(variable, kind, Figure(term, None, None, estimate, math.nan, low, high, p_value), move=moved)


def _is_mostly_turn(fit: Fit, effect: Effect) -> bool:
    """A dip at one end of a long rise is no reason to withhold the size of the rise."""
    if effect.levels or effect.straight or not turning_points(fit, effect.variable):
        return False
    return not abs(effect.estimate) >= BULK * np.ptp(partial_curve(fit, effect.variable)[1])


def _move_name(effect: Effect, per_unit: bool) -> str:
    if effect.levels:
        return f"{effect.levels[1]} - {effect.levels[0]}"
    return effect.variable if per_unit else f"{effect.end:.6g} - {effect.start:.6g}"
