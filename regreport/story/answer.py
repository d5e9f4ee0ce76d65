"""The answer about `--focus` in words, and whether it holds up."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from regreport.core.words import capitalized, count, listing, number, p_text, percent
from regreport.design.expressions import quote
from regreport.diagnostics.advice.robustness import AS_ASKED, ON_SAMPLE, Variant
from regreport.diagnostics.measures.confounding import Confounding
from regreport.diagnostics.naming import (
    in_units,
    interval_name,
    interval_text,
    response_amount,
    response_name,
)
from regreport.inference.fit import Fit
from regreport.inference.focus import Answer, Figure, unit_step
from regreport.inference.margins import terms_with

MOST_TOLD = 3


def in_points(fit: Fit) -> bool:
    """Whether the mean is a probability."""
    return bool(fit.outcome.classes or fit.outcome.trials)


def _step(fit: Fit) -> float:
    return unit_step(fit, str(fit.options.focus))


def _per_step(fit: Fit, figure: Figure) -> str:
    name = str(fit.options.focus)
    return f" for each {in_units(_step(fit), fit.dataset.columns[name], exact=True)} in {name}" * (
        figure.term == name
    )


def answer_sentence(fit: Fit, answer: Answer) -> str:
    main = answer.main
    if main is None:
        return (
            f"The effect of {answer.variable} is not estimable: these rows cannot separate it from other "
            "terms."
        )
    if len(alike := _alike(answer, main)) > MOST_TOLD:
        opening = f"In the clearest of {len(alike)} comparisons, "
        return f"{opening}{_clause(fit, answer, main)}."
    first, *others = (_clause(fit, answer, figure, brief=place > 0) for place, figure in enumerate(alike))
    held = set(fit.design.formula.predictors) - {answer.variable, *answer.moved}
    adjusted = "Adjusted for the other predictors" if held else "On average"
    return f"{adjusted}, {'; '.join([first, *others])}."


def _alike(answer: Answer, main: Figure) -> list[Figure]:
    return [figure for figure in answer.changes if figure.class_ == main.class_]


def _clause(fit: Fit, answer: Answer, figure: Figure, brief: bool = False) -> str:
    name, outcome = answer.variable, fit.outcome
    where = f"where {fit.options.by} = {figure.by}, " if figure.by else ""
    what = (
        f"the chance that {outcome.name} is {figure.class_ or outcome.event}"
        if outcome.classes
        else response_name(fit)
    )
    what, step = "it" if brief else what, 1.0
    if answer.contrasts:
        earlier, later = answer.pairs[figure.term]
        case = f"for {name} = {later} than for {earlier}"
    else:
        step = _step(fit)
        case = f"for each increase of {in_units(step, fit.dataset.columns[name], exact=True)} in {name}"
    if math.isnan(figure.estimate):
        return f"{where}{figure.term} is not estimable"
    if not figure.estimate:
        return f"{where}{what} is no different {case}"
    factor = step * (100 if in_points(fit) else 1)
    size = abs(figure.estimate) * factor
    amount = f"{number(size)} percentage points" if in_points(fit) else response_amount(size, fit)
    text = f"{amount} {'higher' if figure.estimate > 0 else 'lower'} {case}"
    if math.isnan(figure.conf_low):
        return f"{where}{what} is {text}"
    low, high = sorted(
        math.copysign(factor, figure.estimate) * end for end in (figure.conf_low, figure.conf_high)
    )
    if figure.sign:
        return f"{where}{what} is {text} ({interval_name(fit)} {number(low)} to {number(high)})"
    other = "lower" if figure.estimate > 0 else "higher"
    return (
        f"{where}{what} is {text}, which could be chance ({interval_name(fit)} from {number(-low)} "
        f"{other} to {number(high)} {'higher' if other == 'lower' else 'lower'})"
    )


def figure_text(fit: Fit, figure: Figure, factor: float = 1.0) -> str:
    ends = interval_text(factor * figure.conf_low, factor * figure.conf_high)
    return number(factor * figure.estimate) + f" ({interval_name(fit)} {ends})" * (ends != "–")


def figure_name(answer: Answer, figure: Figure) -> str:
    pair = " against ".join(answer.pairs.get(figure.term, (figure.term,))[::-1])
    return pair + f" at {figure.by}" * bool(figure.by) + f" on {figure.class_}" * bool(figure.class_)


def details(fit: Fit, answer: Answer) -> list[str]:
    """Ratios, the allowance for many pairs, and whether the parts differ."""
    main, sentences = answer.main, []
    if main is None:
        return []

    def power(ratio: float) -> float:
        return float(np.exp(np.minimum(_step(fit) * np.log(ratio or np.nan), 700)))

    own = (
        replace(r, estimate=power(r.estimate), conf_low=power(r.conf_low), conf_high=power(r.conf_high))
        for r in answer.ratios
        if r.key == main.key and r.estimate > 0
    )
    if ratios := [f"the {r.kind} is {figure_text(fit, r)}" for r in own]:
        which = f"For {figure_name(answer, main)}, " if answer.changes[1:] else ""
        sentences.append(capitalized(f"{which}{listing(ratios)}{_per_step(fit, main)}."))
    if len(answer.pairs) > 1 and main.p_adjusted >= 0:
        sentences.append(f"Allowing for all pairs (Tukey), the clearest has {p_text(main.p_adjusted)}.")
    by, test = fit.options.by, answer.heterogeneity
    if test and test.p_value >= 0:
        differs = "differs" if test.p_value < 1 - fit.options.level else "does not clearly differ"
        sentences.append(f"The effect {differs} between the levels of {by} ({p_text(test.p_value)}).")
    elif by and not (answer.moved or any(by in t.variables for t in terms_with(fit.design, answer.variable))):
        term = f"{quote(answer.variable)}:{quote(by)}"
        sentences.append(
            f"The model has no term {term}, so it cannot test whether the effect differs by {by}."
        )
    return sentences


def holds_up_sentence(fit: Fit, answer: Answer | None, variants: Sequence[Variant]) -> str:
    others = [variant for variant in variants if variant.name not in (AS_ASKED, ON_SAMPLE)]
    if not others:
        return ""
    main, factor = variants[0].figure, _step(fit) * (100 if in_points(fit) else 1)
    which = figure_name(answer, main) if answer and 1 < len(_alike(answer, main)) <= MOST_TOLD else ""
    unit = " points" * in_points(fit) + _per_step(fit, variants[0].figure)
    if odd := [variant for variant in others if variant.moves or variant.overturns]:
        worst = max(
            odd, key=lambda variant: (variant.overturns, abs(variant.figure.estimate - variant.base.estimate))
        )
        return (
            f"The answer{f' for {which}' * bool(which)} depends on the analysis. As asked it is "
            f"{figure_text(fit, worst.base, factor)}{unit}; under “{worst.name}” it is "
            f"{figure_text(fit, worst.figure, factor)}."
        )
    low, high = (number(factor * end(v.figure.estimate for v in variants)) for end in (min, max))
    wider = ", though with a wider interval" * any(variant.widens for variant in others)
    stays = f"at {low}" if low == high else f"between {low} and {high}"
    return (
        f"{f'The clearest, {which},' if which else 'It'} holds up: in "
        f"{count(len(others), 'other analysis', 'other analyses')} the estimate stays "
        f"{stays}{unit}, and the conclusion is the same{wider}."
    )


def confounding_sentence(fit: Fit, found: Confounding) -> str:
    name, response = fit.options.focus, fit.outcome.name
    opening = (
        f"Unless {name} was assigned at random, something omitted could account for this. To erase it, "
        "that would"
    )
    if found.robustness_value > 0:
        return (
            f"{opening} have to explain {percent(found.robustness_value)} of the variance that the model "
            f"leaves in both {name} and {response} (the robustness value)."
        )
    if found.e_value > 0:
        return (
            f"{opening} need a risk ratio of {number(found.e_value)} with both {name} and {response} "
            "(the E-value)."
        )
    return ""
