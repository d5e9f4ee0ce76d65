"""Adjusted curves beside Kaplan-Meier's, with the numbers at risk."""

import numpy as np

from regreport.analysis import Analysis
from regreport.core.arrays import Floats
from regreport.core.document import Axis, Chart, Intervals, Line, Mark, Panel, Rule, Tally, Tone
from regreport.core.words import listing, percent, sentences
from regreport.diagnostics.findings import Remedy
from regreport.diagnostics.naming import sample_note, value_text, value_texts
from regreport.inference.events.contrasts import Survival, survival_by
from regreport.inference.events.curves import times_family
from regreport.inference.events.figure import Curves, curves_of
from regreport.inference.fit import Fit
from regreport.story.events.sentences import overall_sentence
from regreport.story.findings.times import time_name, when
from regreport.story.voice import Voice


def _steps(times: Floats, heights: Floats) -> tuple[Floats, Floats]:
    return np.repeat(times, 2)[1:], np.repeat(heights, 2)[:-1]


def _names(voice: Voice, found: Survival | None, curves: Curves) -> tuple[list[str], list[str]]:
    """Of the adjusted curves, and of the groups of rows."""
    if found is None:
        return ["All rows"], ["All"]
    name, column = voice.name(found.variable), voice.fit.dataset.columns[found.variable]
    if curves.cut is None:
        return [f"{name} {own}" for own in found.values], list(found.values)
    cut = value_text(curves.cut, column)
    return [f"{name} {own}" for own in value_texts(list(found.values.values()), column)], [
        f"≤ {cut}",
        f"> {cut}",
    ]


def _panel(voice: Voice, found: Survival | None, curves: Curves, title: str = "") -> Panel:
    fit, (names, groups) = voice.fit, _names(voice, found, curves)
    horizon, times = times_family(fit).horizon, curves.times
    marks: list[Mark] = [Rule("x", horizon)]
    tallies = []
    for place, (group, name) in enumerate(zip(curves.groups, names, strict=True)):
        tone: Tone = place
        drawn = _steps(times, group.adjusted) if fit.family.has_baseline else (times, group.adjusted)
        marks += [Line(*_steps(times, group.observed), tone, dashed=True), Line(*drawn, tone, name)]
        tallies.append(Tally(groups[place], tone, curves.ticks, [f"{size:,.0f}" for size in group.at_risk]))
        if found and (own := found.chances[place]).std_error > 0:
            middle = np.array([own.estimate])
            low, high = np.clip([[own.conf_low], [own.conf_high]], 0, 1)
            marks.append(Intervals(np.array([horizon]), middle, low, high, tone, horizontal=False))
    marks.append(
        Line(times[:2], np.full(2, np.nan), "guide", "As observed" if voice.plain else "Kaplan-Meier", True)
    )
    x = Axis(f"{time_name(fit)}, and the number {'still followed' if voice.plain else 'at risk'}")
    return Panel(x, Axis("Chance of no event", style="percent"), marks, title, tallies=tallies)


def survival_chart(analysis: Analysis, plain: bool) -> Chart:
    voice, found = Voice(analysis.view, plain), analysis.survival
    if found is None and len(closest := analysis.lead.closest) == 1:
        found = survival_by(voice.fit, closest[0])
    fit, curves = voice.fit, curves_of(analysis.view, found)
    name = voice.name(found.variable) if found else ""
    look_for = sentences(
        f"Solid lines are the model's, with {name} set to each value in every row."
        if found
        else "The solid line is the model's.",
        "Dashed lines are the rows as observed, with nothing adjusted"
        + (f", split at the median of {name}." if curves.cut is not None else "."),
        found and f"The bars give the {voice.interval} at {when(fit)}.",
    )
    shows = overall_sentence(fit)
    if found and all(own.estimate >= 0 for own in found.chances[:-1]):
        names = _names(voice, found, curves)[0]
        told = (
            f"{percent(own.estimate)} for {label}" for own, label in zip(found.chances, names, strict=False)
        )
        seen = [group.observed[curves.times == times_family(fit).horizon][0] for group in curves.groups]
        has_raw = curves.cut is None and fit.design.formula.predictors[1:] and np.isfinite(seen).all()
        shows = sentences(
            f"At {when(fit)} the model gives {listing(told)}.",
            has_raw and f"With nothing adjusted, the figures are {listing(map(percent, seen))}.",
        )
    title = f"The chance of no event over time{f', by {name}' if name else ''}"
    return Chart(
        "headline", title, [_panel(voice, found, curves)], look_for, sentences(shows, sample_note(fit))
    )


def before_after(analysis: Analysis, remedy: Remedy, key: str) -> Chart | None:
    """The curves along what was repaired, where the repair moves them."""
    before, after = analysis.evidence.on_sample, remedy.fit
    if remedy.kind in ("errors", "outliers"):
        return None
    terms = (term for name in remedy.aimed_at for term in analysis.checks[name].terms)
    names = (name for name in (*terms, analysis.lead.variable) if name in before.design.formula.predictors)
    variable = next(names, None)

    def panel(fit: Fit, title: str) -> Panel:
        found = survival_by(fit, variable) if variable else None
        return _panel(Voice(fit), found, curves_of(fit, found), title)

    return Chart(
        key,
        "Curves before and after",
        [panel(before, "Before"), panel(after, "After")],
        "The solid lines are adjusted and the dashed ones are not, so they need not meet. But a repair "
        "that works gives them the same shape.",
        sentences(f"Drawn {f'by {variable}' if variable else 'for all rows'}.", sample_note(analysis.fit)),
    )
