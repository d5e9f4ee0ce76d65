"""The parts of a report that are particular to a response measured in numbers."""

from __future__ import annotations

import math

import numpy as np

from regreport.analysis import Analysis
from regreport.core.document import Axis, Chart, Fact, Line, Panel, Section, Table, present
from regreport.core.words import cells, count, interval_header, percent, sentences
from regreport.diagnostics.naming import level_text, response_amount, response_name, sample_note
from regreport.diagnostics.plots.residuals import named_points
from regreport.inference.fit import Fit
from regreport.inference.lead import median_miss
from regreport.inference.smearing import is_smeared
from regreport.inference.views.description import miss_quantiles
from regreport.story.effects.amounts import MOST_TABLE_ROWS, effect_sentences, effects_table
from regreport.story.effects.curves import curve_chart
from regreport.story.effects.odds import ends_of
from regreport.story.effects.phrases import ranked
from regreport.story.effects.plots import MOST_PANELS, effect_chart
from regreport.story.effects.ratios import ratio_table
from regreport.story.events.mathematics import censored_mathematics
from regreport.story.events.tobit import limits_text
from regreport.story.kinds.base import Narrator, accuracy_rows
from regreport.story.kinds.measurement_repairs import before_after
from regreport.story.teaching.family import family_mathematics
from regreport.story.voice import Voice


def _miss(analysis: Analysis, plain: bool) -> list[Fact]:
    fit, voice = analysis.fit, Voice(analysis.view)
    accuracy = fit.accuracy.in_own_units
    if fit.statistics.perfect_fit:
        return [Fact("Typical error", "0", "the fit is exact")]
    if not math.isfinite(accuracy.cross_validated.mae):
        return []
    what = "of the predicted median" if is_smeared(fit) and not plain else f"in {voice.response}"
    guess, miss = "mean", accuracy.baseline.mae
    # Of a skewed response, a median misses by less than the mean does, with no help from any predictor.
    if is_smeared(fit) or fit.options.robust:
        guess, miss = "median", median_miss(fit)
    detail = f"average miss {what} on unseen rows; {response_amount(miss, fit)} by guessing the {guess}"
    return [Fact("Typical error", response_amount(accuracy.cross_validated.mae, fit), detail)]


def _facts(analysis: Analysis, plain: bool) -> list[Fact]:
    fit, statistics, facts = analysis.fit, analysis.fit.statistics, _miss(analysis, plain)
    if plain:
        return facts
    if statistics.censored is not None:
        share = percent(statistics.censored / fit.dataset.rows_used)
        facts.append(Fact("At a limit", share, f"of the rows, at {limits_text(fit)}"))
    if fit.problem.has_constant and not fit.solution.noise.robust and statistics.r_squared > 1e-12:
        weighted = ", weighted" if fit.options.weights or fit.solution.noise.variance else ""
        share = percent(statistics.r_squared if statistics.perfect_fit else min(statistics.r_squared, 0.9999))
        facts.append(Fact("Variation explained", share, f"of {fit.outcome.name} in the rows used{weighted}"))
    return facts


def observed_chart(fit: Fit) -> Chart:
    sample, scale, name = fit.problem.sample, fit.outcome.scale, response_name(fit)
    observed, predicted = sample.y, fit.means
    if scale:
        observed, predicted = scale.inverse(observed), scale.inverse(predicted)
    misses = np.abs(observed - predicted)
    order = np.argsort(-misses, kind="stable")
    order = order[np.isfinite(misses[order])]
    ends = np.array([f(np.concatenate([observed, predicted[order]])) for f in (np.min, np.max)])
    marks = [
        *named_points(fit, predicted[order], observed[order], sample.row[order]),
        Line(ends, ends, "guide", dashed=True),
    ]
    half, most = (response_amount(size, fit) for size in miss_quantiles(observed, predicted))
    lost = len(misses) - len(order)
    shows = sentences(
        "Every row lies on the line."
        if fit.statistics.perfect_fit
        else f"Half of the rows are predicted to within about {half}, and nine in ten to within "
        f"about {most}.",
        lost and f"For {count(lost, 'row')} the prediction has no finite value in these units.",
    )
    logged = bool(scale and scale.log_slope) and 0 < 50 * ends[0] < ends[1]
    panel = Panel(
        Axis(f"Predicted {name}", logged), Axis(f"Observed {name}", logged), marks, equal_scales=True
    )
    look_for = "Each point is a row. A perfect prediction falls on the dashed line."
    return Chart(
        "observed", "Observed against predicted", [panel], look_for, sentences(shows, sample_note(fit))
    )


def _headline(analysis: Analysis, plain: bool) -> Chart:
    fit = analysis.view
    return effect_chart(Voice(fit, plain), analysis.lead.shown, "headline") or observed_chart(fit)


def _effect_plots(analysis: Analysis) -> list[Section]:
    fit, names = analysis.view, ranked(analysis.view, analysis.effects)
    if fit.estimator.is_causal:
        return []
    chart = effect_chart(Voice(fit), names[:MOST_PANELS], "effect_plots") if names[1:] else None
    charts = present(chart, observed_chart(fit) if _headline(analysis, False).key != "observed" else None)
    return [Section("effect-plots", "Effect plots", charts, folded=True)] if charts else []


def _accuracy_table(fit: Fit) -> Table:
    rows = accuracy_rows(fit.accuracy.in_own_units, "Guessing the mean", lambda s: cells([s.rmse, s.mae], 4))
    note = sentences(
        "RMSE is the root of the mean squared error and MAE the mean absolute error, with every row counted "
        f"alike. Rows were held out by {fit.dataset.folds.description}.",
        is_smeared(fit) and "These score predicted medians. The comparison of repairs scores means.",
    )
    title = f"Prediction error, in units of {response_name(fit)}"
    return Table("accuracy", title, ["Predictions", "RMSE", "MAE"], rows, note=note)


def _ratios(analysis: Analysis) -> list[Section]:
    fit = analysis.view
    if fit.family.least_squares or fit.stopped_short:
        return []
    rows = []
    for move in analysis.moves[:MOST_TABLE_ROWS]:
        effect, reach = move.effects[0], np.array([0, -1, 1]) * move.margin[0]
        figures = [move.before[0], move.after[0], move.change[0], *(move.change[0] + reach[1:])]
        rows.append(
            [
                effect.variable,
                " → ".join(ends_of(fit, effect)),
                *cells(np.where(move.defined, figures, np.nan)),
            ]
        )
    note = "The mean prediction with one predictor set to each value and the others left as they are."
    header = ["Predictor", "Move", "Before", "After", "Change", *interval_header(fit.options.level)]
    changes = (
        Table("mean_changes", f"Changes in {fit.outcome.name}", header, rows, (0, 1), note) if rows else None
    )
    parts = present(ratios := ratio_table(fit), changes)
    return [Section("ratios", "Ratios and changes" if ratios else "Changes", parts)] if parts else []


def _mathematics(fit: Fit) -> Section | None:
    if fit.family.least_squares or fit.stopped_short:
        return None
    return censored_mathematics(fit) if fit.family.is_censored else family_mathematics(fit)


def _compared_note(fit: Fit) -> str:
    return (
        f"RMSE and MAE are errors of the predicted means, in units of {response_name(fit)}; lower is better. "
        "Log density is the log-likelihood per row, in the same units for every model; higher is better. The "
        "interval score is the width of a range plus a charge for each miss; lower is better. Covers is the "
        f"share of rows inside the {level_text(fit)} prediction range: overall, then by thirds of the "
        "predictions."
    )


MEASUREMENT = Narrator(
    facts=_facts,
    sentences=effect_sentences,
    headline=_headline,
    sections=lambda analysis: [*_ratios(analysis), *_effect_plots(analysis)],
    mathematics=_mathematics,
    before_after=before_after,
    compared={"rmse": "RMSE", "mae": "MAE"},
    compared_note=_compared_note,
    curve=curve_chart,
    effects_table=lambda analysis: (
        effects_table(analysis.view, analysis.effects) if analysis.effects else None
    ),
    accuracy_table=_accuracy_table,
)
