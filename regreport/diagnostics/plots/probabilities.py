"""Figures that judge probabilities, from plain arrays, so that they serve any model's predictions.

`y` holds each row's class number, and `probabilities` is rows × classes, or one column for the event.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from regreport.core.arrays import Floats
from regreport.core.document import Axis, Band, Chart, Line, Mark, Panel, Points, Rule, Table, Tone
from regreport.core.words import count, exact_percent, listing, number, percent
from regreport.diagnostics.measures.calibration import Bins, Calibration, as_columns, bin_rows
from regreport.families.scoring import auc, called, predicted_only
from regreport.inference.fit import Estimate
from regreport.inference.views.classification import cutoffs

MOST_PANELS, MOST_CLASSES, CURVE_POINTS = 6, 8, 250
UNIT = (0.0, 1.0)
MANY_OUTSIDE = 0.2  # of the groups of one panel


def shown_classes(y: Floats, classes: Sequence[str], most: int = MOST_CLASSES) -> list[int]:
    """The event, or the commonest classes in their own order."""
    if len(classes) == 2:
        return [1]
    sizes = np.bincount(y.astype(int), minlength=len(classes))
    return sorted(int(k) for k in np.argsort(-sizes, kind="stable")[:most] if sizes[k])


def with_range(estimate: Estimate, digits: int = 3) -> str:
    if np.isnan(estimate.low):
        return number(estimate.value, digits)
    return (
        f"{number(estimate.value, digits)} ({number(estimate.low, digits)} to "
        f"{number(estimate.high, digits)})"
    )


def roc_chart(
    y: Floats, probabilities: Floats, classes: Sequence[str], cases: Floats | None = None
) -> Chart | None:
    """ROC and precision-recall curves; None when the predicted rows hold a single class."""
    y, chances, cases = predicted_only(y, as_columns(probabilities), cases)
    share = float(np.average(y, weights=cases)) if len(y) else np.nan
    if len(np.unique(y)) < 2:
        return None
    roc: list[Mark] = [Line(np.array(UNIT), np.array(UNIT), "guide", "Guessing", dashed=True)]
    precision: list[Mark] = []
    binary, areas = len(classes) == 2, {}
    for k in shown_classes(y, classes):
        found, tone = cutoffs(y == k, chances[:, k], cases), _tone(k, classes)
        areas[classes[k]], legend = auc(y == k, chances[:, k], cases), None if binary else classes[k]
        alarms = found.false_alarms / found.false_alarms[-1]
        steps = np.linspace(0, 2, CURVE_POINTS)
        drawn = np.unique(np.searchsorted(alarms + found.recall, steps).clip(max=len(alarms) - 1))
        roc.append(Line(np.append(0, alarms[drawn]), np.append(0, found.recall[drawn]), tone, legend))
        precision.append(Line(found.recall[drawn], found.precision[drawn], tone, legend))
    if binary:
        precision.append(Line(np.array(UNIT), np.full(2, share), "guide", "Guessing", dashed=True))
        half = int(np.searchsorted(found.recall, 0.5))
        shows = (
            f"A random row of class {classes[1]} is ranked above one of class {classes[0]} in "
            f"{percent(areas[classes[1]])} of such pairs (the AUC). At the cutoff that catches "
            f"{percent(found.recall[half])} of class {classes[1]}, {percent(found.precision[half])} of the "
            f"rows flagged belong to it, against {percent(share)} of all rows."
        )
    else:
        each = listing((f"{area:.2f} for {name}" for name, area in areas.items()), MOST_CLASSES)
        shows = (
            f"For each class against the rest, the area under the ROC curve is {each}; guessing gives 0.50."
        )
    caught = Axis("Share caught (recall)", limits=UNIT, style="percent")
    return Chart(
        "roc",
        "Telling the classes apart",
        [
            Panel(
                Axis("False alarms, as a share of other rows", limits=UNIT, style="percent"),
                caught,
                roc,
                "ROC",
            ),
            Panel(
                caught,
                Axis("Flags that are right (precision)", limits=UNIT, style="percent"),
                precision,
                "Precision and recall",
            ),
        ],
        "Each point is one cutoff for flagging a row. A good model bends the ROC curve to the top left and "
        "keeps precision high as it catches more; for a rare class, precision is the harder test.",
        shows,
    )


def confusion_table(
    y: Floats,
    probabilities: Floats,
    classes: Sequence[str],
    key: str = "confusion",
    cases: Floats | None = None,
    cutoff: float | None = None,
    title: str = "Confusion matrix",
) -> Table:
    rule = (
        "each row its most probable class"
        if cutoff is None
        else f"{classes[1]} above a probability of {cutoff:g}"
    )
    y, chances, cases = predicted_only(y, as_columns(probabilities), cases)
    size = len(classes)
    table = (
        np.bincount(y.astype(int) * size + called(chances, cutoff), cases, size**2)
        .reshape(size, size)
        .round()
        .astype(int)
    )
    totals, rows = table.sum(axis=1), max(table.sum(), 1)
    majority = int(totals.argmax())
    body = [
        [
            name,
            *(f"{cell:,}" for cell in table[k]),
            percent(table[k, k] / totals[k]) if totals[k] else "–",
            percent(k == majority) if totals[k] else "–",
        ]
        for k, name in enumerate(classes)
    ]
    right, usual = int(np.trace(table)), int(totals[majority])
    body.append(
        ["All rows", *(f"{n:,}" for n in table.sum(axis=0)), f"{right / rows:.1%}", f"{usual / rows:.1%}"]
    )
    margin = f"{count(abs(right - usual), 'row')} {'more' if right > usual else 'fewer'} right than"
    return Table(
        key,
        title,
        [
            "Observed",
            *(f"Called {name}" for name in classes),
            "Right",
            f"Right if always {classes[majority]}",
        ],
        body,
        note=f"Calling {rule} gets "
        f"{margin if right != usual else 'as many right as'} "
        f"always saying {classes[majority]}.",
        highlight=size,
    )


def calibration_chart(found: Sequence[Calibration], key: str = "calibration", level: float = 0.95) -> Chart:
    """`found` comes from `measure_calibration`, at this level; the classes furthest off are drawn."""
    shown = sorted(sorted(range(len(found)), key=lambda k: found[k].p_value)[:MOST_PANELS])
    panels = []
    for one in (found[k] for k in shown):
        curve = one.curve
        ends = np.array([0, max(curve.predicted.max(), curve.observed.max())])
        marks: list[Mark] = [
            Band(curve.predicted, curve.low, curve.high, legend="Expected by chance"),
            Line(ends, ends, "guide", dashed=True),
            Line(curve.predicted, curve.observed, markers=True),
            *_outside(curve, curve.observed),
        ]
        panels.append(
            Panel(
                Axis(f"Predicted probability of {one.class_}", style="percent"),
                Axis("Share observed", style="percent"),
                marks,
                one.class_ if len(found) > 1 else "",
                equal_scales=True,
            )
        )
    return Chart(
        key,
        "Predicted probabilities against what happened",
        panels,
        "Rows are grouped by predicted probability. If the probabilities are right, the groups follow the "
        f"diagonal and about {exact_percent(level)} of them stay in the band.",
        _tally([found[k].curve for k in shown], level),
        _departs([found[k].curve for k in shown], level),
    )


def calibration_table(found: Sequence[Calibration]) -> Table:
    return Table(
        "calibration_figures",
        "Calibration in figures",
        ["Class", "Mean predicted", "Observed", "Slope", "Intercept", "Brier score"],
        [
            [
                one.class_,
                percent(one.predicted),
                percent(one.observed),
                with_range(one.slope),
                with_range(one.intercept, 2),
                number(one.brier),
            ]
            for one in found
        ],
        note="The slope is ideally 1: under 1 the probabilities are too extreme, over 1 too timid. The "
        "intercept is ideally 0: under 0 they are too high. The Brier score is their mean squared error.",
    )


def residual_bins(
    along: Floats, happened: Floats, chance: Floats, weights: Floats | None = None, clusters: Any = None
) -> Bins:
    groups = int(np.clip(np.sqrt(len(along)) / 2, 3, 25))
    return bin_rows(along, happened, chance, weights, groups=groups, clusters=clusters)


def binned_panel(bins: Bins, axis: Axis, title: str = "", limits: tuple[float, float] | None = None) -> Panel:
    residuals = bins.observed - bins.predicted
    marks: list[Mark] = [
        Band(bins.at, bins.low - bins.predicted, bins.high - bins.predicted, legend="Expected by chance"),
        Rule("y", 0),
        Points(bins.at, residuals),
        *_outside(bins, residuals),
    ]
    return Panel(axis, Axis("Observed − predicted", limits=limits, style="percent"), marks, title)


def binned_residual_chart(
    y: Floats,
    probabilities: Floats,
    weights: Floats | None,
    classes: Sequence[str],
    against: Mapping[str, Floats],
    *,
    dates: Sequence[str] = (),
    clusters: Any = None,
) -> Chart:
    """Along the predicted probability and each column of `against`; the worst panels are drawn."""
    chances, found = as_columns(probabilities), []
    for k in shown_classes(y, classes):
        axes = [
            (Axis(name, style="date" if name in dates else "number"), values)
            for name, values in against.items()
        ]
        for axis, values in [(Axis("Predicted probability", style="percent"), chances[:, k]), *axes]:
            known = np.isfinite(values) & np.isfinite(chances[:, k])
            bins = residual_bins(
                values[known],
                1.0 * (y[known] == k),
                chances[known, k],
                None if weights is None else weights[known],
                None if clusters is None else clusters[known],
            )
            found.append((bins, axis, classes[k] if len(classes) > 2 else ""))
    misfit = [float(bins.deviances.sum() - len(bins.at)) for bins, _, _ in found]
    shown = [found[i] for i in sorted(np.argsort(misfit)[-MOST_PANELS:])]
    shows = _tally([bins for bins, _, _ in found], 0.95)
    if len(shown) < len(found):
        shows = f"These are the {len(shown)} least even of {len(found)} panels. Over them all, {shows}"
    bins, axis, title = max(found, key=lambda item: item[0].outside.sum())
    if len(found) > 1 and bins.outside.sum() > max(2, MANY_OUTSIDE * len(bins.at)):
        along = axis.label if axis.label in against else "the predicted probability"
        shows += (
            f" Along {along}{f', for {title},' if title else ''} {bins.outside.sum()} of {len(bins.at)} do."
        )
    return Chart(
        "binned_residuals",
        "Binned residuals",
        [binned_panel(*item) for item in shown],
        "Each dot is a group of rows: how much more often the outcome happened than predicted. An arch or a "
        "run of dots outside the band is a pattern that the model misses.",
        shows,
        _departs([bins for bins, _, _ in found], 0.95),
    )


def _departs(curves: Sequence[Bins], level: float) -> bool:
    """Whether more groups lie outside the band than chance would put there, by two standard deviations."""
    outside = sum(int(c.outside.sum()) for c in curves)
    expected = (1 - level) * sum(len(c.at) for c in curves)
    return bool(outside > expected + 2 * np.sqrt(expected))


def _tone(k: int, classes: Sequence[str]) -> Tone:
    return "model" if len(classes) == 2 else k


def _outside(bins: Bins, values: Floats) -> list[Mark]:
    outside = bins.outside
    return [Points(bins.at[outside], values[outside], "alert", "Outside the band")] if outside.any() else []


def _tally(curves: Sequence[Bins], level: float) -> str:
    outside, groups = sum(int(c.outside.sum()) for c in curves), sum(len(c.at) for c in curves)
    return (
        f"{outside} of {count(groups, 'group')} {'lies' if outside == 1 else 'lie'} outside the band; chance "
        f"alone would put about {max(round((1 - level) * groups), 0) or '0 or 1'} there."
    )
