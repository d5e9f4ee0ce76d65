"""The parts of a report that differ for a quantile of a measurement."""

import math
from dataclasses import replace

from regreport.analysis import Analysis
from regreport.core.document import Cell, Chart, Fact, Section, Table
from regreport.core.words import cell, percent
from regreport.diagnostics.naming import response_name
from regreport.inference.fit import Fit
from regreport.story.effects.phrases import ranked
from regreport.story.effects.plots import MOST_PANELS, effect_chart
from regreport.story.findings.quantiles import process_chart
from regreport.story.kinds.base import accuracy_rows
from regreport.story.kinds.measurement import MEASUREMENT
from regreport.story.voice import Voice


def _facts(analysis: Analysis, _: bool) -> list[Fact]:
    fit = analysis.fit
    below = fit.accuracy.cross_validated.share_below
    detail = f"of unseen rows fall below their predicted {fit.family.centre}"
    return [Fact("Below the line", percent(below), detail)] if math.isfinite(below) else []


def _headline(analysis: Analysis, plain: bool) -> Chart:
    lead = analysis.lead
    name = lead.variable or next(iter(lead.closest), None)
    return process_chart(
        analysis.view, analysis.effects, name, "headline", Voice(analysis.view, plain).interval
    ) or MEASUREMENT.headline(analysis, plain)


def _sections(analysis: Analysis) -> list[Section]:
    names = ranked(analysis.view, analysis.effects)[:MOST_PANELS]
    chart = effect_chart(Voice(analysis.view), names, "effect_plots")
    return [Section("effect-plots", "Effect plots", [chart], folded=True)] if chart else []


def _note(fit: Fit) -> str:
    share = float(fit.options.quantile or 0)
    return (
        f"The pinball loss, in units of {response_name(fit)}, counts {share:.6g} of each miss above the "
        f"prediction and {1 - share:.6g} of each miss below it; lower is better."
    )


def _accuracy_table(fit: Fit) -> Table:
    rows = accuracy_rows(
        fit.accuracy.in_own_units,
        f"Guessing the {fit.family.centre}",
        lambda s: [cell(s.pinball, 4), Cell(percent(s.share_below), s.share_below)],
    )
    note = f"{_note(fit)} Rows were held out by {fit.dataset.folds.description}."
    return Table(
        "accuracy", "Prediction error", ["Predictions", "Pinball loss", "Share below"], rows, note=note
    )


QUANTILE = replace(
    MEASUREMENT,
    facts=_facts,
    headline=_headline,
    sections=_sections,
    mathematics=lambda _: None,
    before_after=lambda *_: None,
    curve=lambda *_: None,
    compared={"pinball": "Pinball loss", "share_below": "Share below"},
    compared_note=_note,
    accuracy_table=_accuracy_table,
)
