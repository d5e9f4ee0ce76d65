"""Differences in differences: the event study, and what the comparison rests on."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from regreport.analysis import Analysis
from regreport.core.document import (
    Axis,
    Cell,
    Chart,
    Equation,
    Fact,
    Intervals,
    Mark,
    Panel,
    Paragraph,
    Part,
    Rule,
    Section,
    Table,
    Tone,
    present,
)
from regreport.core.words import cell, cells, count, interval_header, listing, number, p_cell, sentences
from regreport.diagnostics.designs.event_study import EventStudy, Step
from regreport.diagnostics.naming import tex
from regreport.story.answer.sentences import remarks
from regreport.story.answer.sizes import margin_clause, shift
from regreport.story.designs.base import Teller, Wording
from regreport.story.effects.phrases import mean_name
from regreport.story.findings.differences import on_scale
from regreport.story.script.special_fits import differences_lines
from regreport.story.tables import interval_ends
from regreport.story.voice import Voice, level


def _treatment(voice: Voice) -> str:
    assert voice.fit.panel
    term = voice.fit.panel.term
    return voice.name(term.variables[0]) if len(term.variables) == 1 else term.name


def _answer(analysis: Analysis, voice: Voice, usual: list[str]) -> Wording:
    focus, figure = analysis.focus, analysis.lead.figure
    if not (focus and focus.pairs and math.isfinite(figure.estimate)):
        return Wording(usual)
    earlier, later = focus.pairs[figure.term]
    text = (
        f"Where {voice.name(focus.variable)} is {level(later)}, {mean_name(voice)} is "
        f"{shift(voice, focus, figure.estimate)} than it would have been at {level(earlier)}"
        f"{margin_clause(voice, focus, figure)}."
    )
    if voice.fit.options.contrast or not figure.estimate:
        return Wording(usual)
    return Wording([text, *remarks(voice, analysis.lead), _course(analysis.study, voice)])


def _course(study: EventStudy, voice: Voice) -> str:
    """Where the first and the last intervals part."""
    known = [step for step in study.after if step.gap.std_error > 0]
    if not known[1:] or known[0].time:
        return ""
    first, last = known[0].gap, known[-1].gap
    if first.conf_high >= last.conf_low and last.conf_high >= first.conf_low:
        return ""
    return (
        f"That is an average: the gap in {on_scale(voice.fit)} goes from {number(first.estimate)} in the "
        f"first period to {number(last.estimate)} after {_periods(known[-1])}."
    )


def _periods(step: Step) -> str:
    return f"{count(abs(step.time), 'period')}{' or more' if step.is_pooled else ''}"


def _assumptions(analysis: Analysis, voice: Voice) -> list[str]:
    if not _is_about_it(analysis):
        return []
    return [
        f"This is a cause only if, without the treatment, {voice.response} would have changed alike in the "
        "treated units and the others. Earlier periods can cast doubt on that, but cannot prove it."
    ]


def _is_about_it(analysis: Analysis) -> bool:
    return analysis.lead.variable in (*analysis.view.treatment, None)


def _modelled(voice: Voice) -> str:
    fit, (unit, time) = voice.fit, voice.fit.options.did
    others = [name for name in fit.design.formula.predictors if name not in fit.causes]
    basis = listing(map(voice.name, [unit, time, *fit.options.absorb[2:], *others]), 8)
    return (
        f"The model learns from the untreated rows how {voice.response} goes with {basis}, and compares each "
        "treated row with what that leads one to expect."
    )


def _facts(analysis: Analysis, _: bool) -> list[Fact]:
    study = analysis.study
    waves = f"at {study.cohorts:,} different times" if study.cohorts > 1 else "all at one time"
    return [
        Fact("Treated units", f"{study.treated_units:,}", f"values of {study.panel.unit}, {waves}"),
        Fact("Other units", f"{study.control_units:,}", "untreated in every row used"),
    ]


def _chart(analysis: Analysis, voice: Voice, key: str = "headline") -> Chart | None:
    study = analysis.study
    if not study.after:
        return None
    marks: list[Mark] = [Rule("y", 0.0), Rule("x", -0.5)]
    sides: tuple[tuple[Sequence[Step], Tone, str], ...] = (
        (study.before, "guide", "Before treatment"),
        (study.after, "model", "Under treatment"),
    )
    for steps, tone, legend in sides:
        if steps:
            at = np.array([step.time for step in steps], float)
            estimate, low, high = interval_ends(step.gap for step in steps)
            marks.append(Intervals(at, estimate, low, high, tone, legend, horizontal=False))
    x = Axis("Periods since treatment began", style="integer")
    look_for = sentences(
        f"How far the treated units lie from the untreated, beyond their mean gap before treatment, with the "
        f"{voice.interval}. Marks left of the line should be level at zero. If so, those right of it are the "
        "effect.",
        study.cohorts > 1 and "The outer marks rest on fewer units.",
    )
    title = f"The gap in {voice.response}, before and after treatment"
    return Chart(
        key, title, [Panel(x, Axis(f"Gap in {on_scale(analysis.fit)}"), marks)], look_for, _shows(study)
    )


def _shows(study: EventStudy) -> str:
    def extent(steps: Sequence[Step]) -> str:
        low, high = (number(end(step.gap.estimate for step in steps)) for end in (min, max))
        return f"lies between {low} and {high}" if steps[1:] else f"is {low}"

    return sentences(
        f"Before treatment the gap {extent(study.before)}."
        if study.before
        else "No earlier gap can be shown.",
        f"Under treatment it {extent(study.after)}.",
        any(math.isnan(step.gap.std_error) for step in study.steps)
        and "A mark with no bar has too few units for one.",
        any(step.is_pooled for step in study.steps) and "An outermost mark takes in the periods beyond it.",
    )


def _section(analysis: Analysis) -> Section | None:
    study, fit = analysis.study, analysis.fit
    rows = [
        [
            Cell(f"{number(step.time)}{' and beyond' if step.is_pooled else ''}", step.time),
            cell(step.units),
            *cells([step.gap.estimate, step.gap.std_error, step.gap.conf_low, step.gap.conf_high]),
            p_cell(step.gap.p_value),
        ]
        for step in study.steps
    ]
    if not rows:
        return None
    header = [
        "Periods since",
        "Treated units",
        "Gap",
        "Std. error",
        *interval_header(fit.options.level),
        "p",
    ]
    note = sentences(
        f"In {on_scale(fit)}, against a model of the untreated rows, with errors clustered by "
        f"{fit.dataset.roles.cluster if study.clusters is not study.timing.units else study.panel.unit}.",
        not fit.family.least_squares
        and "These come from one step of least squares on that scale, so are rough.",
        study.on_sample and f"From a sample of {len(study.rows):,} rows.",
    )
    opening = (
        f"This is a difference in differences: {_treatment(Voice(analysis.view))} switches on within values "
        f"of {study.panel.unit} as {study.panel.time} goes by."
    )
    parts = present(
        None if fit.options.did else Paragraph(opening),
        None if _is_about_it(analysis) else _chart(analysis, Voice(analysis.view), "event-study"),
        Table("event_study", "The gap by time since treatment", header, rows, note=note),
    )
    return Section("event-study", "Before and after treatment", parts)


def _mathematics(analysis: Analysis) -> Sequence[Part]:
    unit, time = analysis.fit.options.did
    return [
        Equation(
            r"y_{it} = \alpha_i + \lambda_t + x_{it}^\top \gamma + e_{it}",
            f"First, least squares on the untreated rows alone, with a level α for each {unit}, a level λ "
            f"for each {time}, and any other terms x.",
        ),
        Equation(
            r"\hat{\tau} = \frac{\sum w_{it} (y_{it} - \hat{y}_{it})}{\sum w_{it}} = "
            + tex(analysis.study.effect.estimate),
            "Then the mean by which the treated rows exceed that model. Without weights, each w is 1.",
        ),
        Equation(
            r"\hat{\tau} = \sum v_{it} y_{it}, \quad V = \sum_i \left( \sum_t v_{it} e_{it} \right)^2",
            "Both stages are linear, so the estimate is a sum over all rows. Its variance adds a square for "
            "each cluster, before the usual correction for their number.",
        ),
    ]


def _methods(analysis: Analysis) -> str:
    study = analysis.study
    return sentences(
        f"Of the values of {study.panel.unit}, {study.treated_units:,} took up the treatment, at "
        f"{count(study.cohorts, 'time')}.",
        analysis.fit.options.did
        and "The effect is the mean, over the treated rows, of the difference from a model of the untreated "
        "rows (Gardner's two stages).",
    )


NOTICED = Teller(
    suits=lambda fit: fit.panel,
    caveats=_assumptions,
    assumptions=_assumptions,
    headline=lambda analysis, voice: _chart(analysis, voice) if _is_about_it(analysis) else None,
    section=_section,
    methods=_methods,
)
DECLARED = replace(
    NOTICED,
    suits=lambda fit: fit.options.did,
    answer=_answer,
    modelled=_modelled,
    facts=_facts,
    mathematics=_mathematics,
    script=differences_lines,
)
