"""The checks of a quantile, and the figure of an effect across the quantiles."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from regreport.core.document import Axis, Band, Chart, Intervals, Line, Mark, Panel, Rule
from regreport.core.words import count, number, percent, percentile, sentences
from regreport.diagnostics.designs.process import Process, quantile_process
from regreport.diagnostics.designs.shares import Departure
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import Check
from regreport.diagnostics.naming import interval_name, sample_note, value_texts
from regreport.diagnostics.plots.residuals import along_column
from regreport.inference.effects import Effect
from regreport.inference.fit import Fit
from regreport.story.findings.design import SAMPLE_SIZE
from regreport.story.findings.linearity import LINEARITY
from regreport.story.findings.topics import Topic

MOST_PANELS = 6


def process_chart(
    fit: Fit, effects: Sequence[Effect], variable: str | None, key: str, interval: str = ""
) -> Chart | None:
    """Of a factor, the largest difference."""
    own = [effect for effect in effects if effect.variable == variable and np.isfinite(effect.estimate)]
    if not own or (found := quantile_process(fit, max(own, key=lambda e: abs(e.estimate)))) is None:
        return None
    at, mean = np.array(found.shares), found.mean
    values, *ends = np.array([[each.value, each.low, each.high] for each in found.quantiles]).T
    low, high, across = *np.where(np.isnan(ends), values, ends), at[[0, -1]]
    marks: list[Mark] = (
        [Rule("y", 0.0)] if low.min() < np.ptp([*low, *high]) and high.max() > -np.ptp([*low, *high]) else []
    )
    if mean.low < mean.high:
        marks.append(Band(across, np.full(2, mean.low), np.full(2, mean.high)))
    marks += [
        Line(across, np.full(2, mean.value), "guide", "On the mean", dashed=True),
        Band(at, low, high, "model"),
        Line(at, values, "model", "On each percentile", markers=True),
    ]
    if (place := at == fit.options.quantile).any():
        marks.append(
            Intervals(at[place], values[place], low[place], high[place], "repair", "This model", False)
        )
    move = _move(fit, found)
    panel = Panel(
        Axis(f"Percentile of {fit.outcome.name}", style="percent"),
        Axis(f"Change in {fit.outcome.name}"),
        marks,
    )
    look_for = (
        f"The change {move}, from low to high percentiles among like rows, each with its "
        f"{interval or interval_name(fit)}. A level line is a shift of the whole distribution. A slope means "
        "that its spread changes too."
    )
    first, last = found.quantiles[0], found.quantiles[-1]
    shows = sentences(
        f"It is {number(first.value)} at the {percentile(at[0])} and {number(last.value)} at the "
        f"{percentile(at[-1])}, against {number(mean.value)} for the mean.",
        "So the mean's effect does not describe the ends of the distribution."
        if first.high < last.low or last.high < first.low
        else "Those two intervals overlap.",
    )
    return Chart(
        key,
        f"The effect of {variable} across the percentiles",
        [panel],
        look_for,
        sentences(shows, sample_note(fit)),
    )


def _move(fit: Fit, found: Process) -> str:
    effect = found.effect
    if found.per_unit:
        return f"for one unit of {effect.variable}"
    start, end = effect.levels or value_texts(
        [effect.start, effect.end], fit.dataset.columns[effect.variable]
    )
    return f"as {effect.variable} goes from {start} to {end}"


def _due(evidence: Evidence) -> str:
    return f"{100 * float(evidence.fit.options.quantile or 0):.6g}%"


def _missed(evidence: Evidence, found: Departure) -> str:
    if found.names[1:]:
        return (
            f"The model misses that the effect of {found.names[0]} on this quantile depends on "
            f"{found.names[1]}."
        )
    below = evidence.signs.along(evidence.signs.space.features[found.names[0]]).below
    return (
        f"The model misses a curve in {found.names[0]}. Along it, the share of rows below the line runs from "
        f"{percent(below.min())} to {percent(below.max())}, where it should be {_due(evidence)} throughout."
    )


def _shares_chart(evidence: Evidence, check: Check) -> Chart | None:
    signs, panels = evidence.signs, []
    features = sorted(signs.space.features.values(), key=lambda f: f.name not in check.terms)
    for feature in [f for f in features if not f.is_grouping][:MOST_PANELS]:
        found = signs.along(
            replace(feature, values=along_column(evidence.fit, feature.name).values[signs.space.places])
        )
        margin = 2 * np.sqrt(signs.share * (1 - signs.share) / found.rows)
        marks: list[Mark] = [
            Band(
                found.at,
                np.maximum(signs.share - margin, 0),
                np.minimum(signs.share + margin, 1),
                legend="Expected if nothing is wrong",
            ),
            Rule("y", signs.share),
            Line(found.at, found.below, markers=True),
        ]
        axis = along_column(evidence.fit, feature.name).axis
        panels.append(Panel(axis, Axis("Share below the line", style="percent"), marks))
    look_for = (
        f"The share of rows below the fitted quantile in each fifth of a predictor. It should be near "
        f"{_due(evidence)} everywhere. An arch or a wave is a missed curve."
    )
    shows = (
        "The check finds no pattern beyond chance."
        if check.verdict == "pass"
        else f"The check points to {check.terms[0]}."
    )
    return (
        Chart("shares", "Rows below the line", panels, look_for, sentences(shows, sample_note(evidence.fit)))
        if panels
        else None
    )


def _brief(_: Evidence, check: Check) -> str:
    first, _colon, second = check.terms[0].partition(":")
    return (
        f"the effect of {first} depends on {second}" if second else f"the quantile follows a curve in {first}"
    )


QUANTILE_SHAPE = replace(
    LINEARITY,
    target="quantile",
    brief=_brief,
    figures=lambda evidence, check, _: [_shares_chart(evidence, check)],
    says={
        **LINEARITY.says,
        "straight": "The rows below the line show no missed curve or interaction.",
        "missed": _missed,
    },
)
TAIL_SIZE = replace(
    SAMPLE_SIZE,
    target="quantile",
    brief=lambda evidence, _: f"too few distinct rows lie about the {evidence.fit.family.centre}",
    plain=lambda evidence, _: (
        f"Too few cases lie beyond the {evidence.fit.family.centre}, or too many exactly on it, to place it "
        "well."
    ),
    says={
        **SAMPLE_SIZE.says,
        "tail": lambda evidence, rows: (
            f"Only about {count(round(rows), 'row')} should lie beyond the {evidence.fit.family.centre}, for "
            f"{count(int(evidence.fit.solution.parameters), 'coefficient')}."
        ),
        "too_thin": "That is too few. It takes more rows, fewer terms or a less extreme quantile.",
        "thin": "With so few, its intervals may be too narrow.",
        "rare": lambda evidence, name, rows: (
            f"In the rarest level of {name}, only about {number(rows, 1)} of the rows should lie beyond the "
            f"{evidence.fit.family.centre}, so that level's interval is rough."
        ),
        "ties": lambda evidence, share: (
            f"{percent(share)} of the rows lie exactly on the line, as {evidence.fit.outcome.name} repeats "
            "its values. A quantile then moves in jumps, and standard errors describe it poorly."
        ),
    },
)
SHARE_BELOW = Topic(
    name="share_below",
    title="Share below the line",
    cause="a quantile that does not hold on new rows",
    formal="the share of held-out rows below the quantile",
    plain="On new cases, the share that falls below the predicted value is not what it should be.",
    no_refit=(
        "Use fewer terms, or a quantile nearer the middle. Over time, the quantile itself may have moved."
    ),
    says={
        "untested": "No row could be held out.",
        "near": lambda evidence, below: (
            f"Of the held-out rows, {percent(below)} lie below their predicted quantile, where "
            f"{_due(evidence)} should."
        ),
        "off": lambda evidence, below: (
            f"Of the held-out rows, {percent(below)} lie below their predicted quantile, where "
            f"{_due(evidence)} should. The line follows these rows too closely, or new rows differ from them."
        ),
    },
)
