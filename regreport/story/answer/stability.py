"""What other analyses say of the answer, for it or against it."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from regreport.analysis import Analysis
from regreport.core.errors import RegreportError
from regreport.core.words import capitalized, number, p_text
from regreport.diagnostics.advice.robustness import Variant
from regreport.diagnostics.naming import rows_text
from regreport.inference.fit import Fit, refit_on_sample
from regreport.inference.focus import Focus
from regreport.inference.lead import Lead, has_short_step, restated
from regreport.inference.pooling import pooled
from regreport.story.answer.sizes import gap_phrase, move_phrase, shift, span, with_interval
from regreport.story.effects.phrases import mean_name
from regreport.story.kinds.catalogue import narrator_of
from regreport.story.voice import Voice


def _others(variants: Sequence[Variant]) -> list[Variant]:
    return [variant for variant in variants if variant.base]


def _focus(lead: Lead) -> Focus:
    focus = lead.split if lead.by else lead.pooled
    assert focus is not None
    return focus


def _subject(voice: Voice, lead: Lead) -> str:
    """An answer about times leads with a ratio, while its analyses are compared by a chance. One that tells
    two steps must say which is meant."""
    if has_short_step(voice.fit, lead):
        return f"{mean_name(voice)}, {move_phrase(voice, _focus(lead), lead.figure.term)},"
    if voice.fit.family.kind != "events":
        return "it"
    return f"the chance of no event, {move_phrase(voice, _focus(lead), lead.figure.term)},"


def fragility(voice: Voice, lead: Lead, variants: Sequence[Variant]) -> str:
    """Empty unless some analysis really differs."""
    odd = [
        variant for variant in _others(variants) if variant.moves or variant.overturns or variant.shows_bias
    ]
    if not odd:
        widest = max((v for v in _others(variants) if v.widens), key=lambda v: v.widening, default=None)
        if widest is None:
            return ""
        where = "in another reasonable analysis" if voice.plain else widest.phrase
        which = " of the clearest comparison" if lead.kind == "test" and lead.pooled else ""
        return (
            f"The {'likely range' if voice.plain else 'interval'}{which} is {number(widest.widening, 2)} "
            f"times as wide {where}."
        )
    worst = max(
        odd, key=lambda v: (v.reverses, v.overturns, abs(v.figure.estimate - (v.base or v).figure.estimate))
    )
    base, is_told = worst.base or worst, worst.wastes_rows or not voice.plain
    where = worst.phrase if is_told else "in another reasonable analysis"
    opening = "The answer depends on the analysis:"
    if worst.overturns and (lead.kind == "test" or lead.by or (lead.move and not worst.moves)):
        evidence = "" if voice.plain else f" ({p_text(worst.p_value)})"
        return f"{opening} it is {'clear' if worst.p_value < worst.alpha else 'not clear'} {where}{evidence}."
    if lead.move and worst.fit:
        other = narrator_of(voice.fit).sentences(Analysis(worst.fit), 1, voice.plain, [str(lead.variable)])
        return f"{capitalized(where)}, the answer reads: {other[0]}"
    if lead.kind == "test":
        move = move_phrase(voice, _focus(lead), base.figure.term)
        sizes = (shift(voice, _focus(lead), variant.figure.estimate) for variant in (base, worst))
        return f"The sizes depend on the analysis: {move}, {next(sizes)} becomes {next(sizes)} {where}."
    if not (worst.reverses or worst.crosses):
        opening = "The size depends on the analysis, though the conclusion does not:"
    if lead.by:
        return f"{opening} {gap_phrase(voice, _focus(lead), worst.figure)} {where}."
    return f"{opening} {_subject(voice, lead)} is {with_interval(voice, _focus(lead), worst.figure)} {where}."


def decided_by_rows(analysis: Analysis, voice: Voice) -> str:
    """Where the rows that `outliers` names decide the conclusion, and no variant has weighed them: they
    were only noted, no predictor leads, or a robust fit was recommended."""
    fit, lead, noted = analysis.fit, analysis.lead, analysis.judgements.get("outliers")
    if fit.dataset.sampled or fit.estimator.shrinks or not lead.figure.p_value >= 0:
        return ""
    other: Fit | None = None
    if fit.options.robust and not analysis.typed.fit.options.robust:
        other = analysis.typed.fit
        where = "in the model as typed, which gives every row its full weight"
    elif noted and noted.rows and not fit.options.robust:
        where = f"without {rows_text(noted.rows, 4)}"
        if not any("outliers" in variant.clears for variant in analysis.variants):
            with suppress(RegreportError):
                other = refit_on_sample(fit, np.setdiff1d(fit.problem.sample.row, noted.rows))
    if other is None or any(v.overturns and v.fit is other for v in analysis.variants):
        return ""
    rest = Analysis(pooled(other))
    if lead.variable:
        again = restated(lead, rest.view, analysis.view)
        p_value, subject = again[1] if again else math.nan, "it"
    else:
        p_value = rest.lead.figure.p_value
        subject = (
            f"the link with {voice.name(name) if (name := rest.lead.variable) else 'the ' + voice.inputs}"
        )
    base = Variant("", lead.figure, lead.figure.p_value, fit.options.alpha)
    changed = replace(base, p_value=p_value, base=base)
    # Even by a hair, a reader must learn that the recommendation changed the conclusion.
    if not (changed.crosses if fit.options.robust else changed.overturns):
        return ""
    verdict = "clear" if voice.is_clear(p_value) else "not clear"
    return f"The answer depends on a few rows: {subject} is {verdict} {where}{voice.evidence(p_value)}."


def support(voice: Voice, lead: Lead, variants: Sequence[Variant]) -> str:
    """Empty where no other analysis was made, or one really differs."""
    others = _others(variants)
    if not others or any(v.moves or v.overturns or v.widens or v.shows_bias for v in others):
        return ""
    tried, is_borderline = f"{len(others)} other analyses", any(variant.crosses for variant in others)
    only = "in the one other analysis that was tried" if voice.plain else others[0].phrase
    if is_borderline:
        where, which = (f"in {tried}", "some of them") if others[1:] else (only, "one of the two")
        return f"The size is much the same {where}, but the evidence is borderline: clear in only {which}."
    if not others[1:] and lead.kind == "test":  # only its clearest comparison was followed
        return f"The conclusion is the same {only}."
    if not others[1:]:
        # Along a curve that was missed, no one step need be like the average.
        return f"{'On average, the' if others[0].adds_pattern else 'The'} answer is much the same {only}."
    if lead.kind == "test" or lead.by or lead.move or voice.plain:
        return f"It holds up: {tried} give the same conclusion."
    low, high = (end(variant.figure.estimate for variant in others) for end in (min, max))
    ends = {shift(voice, _focus(lead), end) for end in (low, high)}
    sizes = span(voice, _focus(lead), low, high, with_points=True) if len(ends) > 1 else ends.pop()
    return f"It holds up: in {tried} {_subject(voice, lead)} is {sizes}, with the same conclusion."
