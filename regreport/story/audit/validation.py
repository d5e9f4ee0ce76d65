"""The validation tables and their charts."""

from __future__ import annotations

import numpy as np

from regreport.auditing.validation.review import SMALL_EVENTS, SMALL_ROWS, Review
from regreport.auditing.validation.stability import FAR, MOVED, Stability
from regreport.core.document import (
    Axis,
    Cell,
    Chart,
    Intervals,
    Line,
    Mark,
    Panel,
    Paragraph,
    Part,
    Points,
    Section,
    Table,
)
from regreport.core.words import (
    cell,
    cells,
    count,
    exact_percent,
    interval_header,
    listing,
    number,
    p_cell,
    percent,
)
from regreport.diagnostics.plots.probabilities import with_range
from regreport.story.tables import without_empty_columns

MOST_COLUMNS, MOST_BINS = 25, 3
NAMES = {"auc": "AUC", "log_loss": "Log loss", "brier": "Brier score", "rmse": "RMSE", "mae": "MAE"}


def validation_sections(review: Review) -> list[Section]:
    found = {
        ("ranking", "Discrimination and deciles" if review.is_binary else "Deciles"): _ranking(review),
        ("segments", "Segments and periods"): [
            part for by in review.request.by for part in _segments(review, by)
        ],
        ("stability", "Stability"): _stability(review),
        ("challenger", "The challenger"): _challenger(review),
    }
    return [Section(*heading, parts) for heading, parts in found.items() if parts]


def policy_table(review: Review) -> Table | None:
    rows = [
        [rule.term, cell(rule.value, 4), "met" if rule.met else "not met"] for rule in review.requirements
    ]
    return Table("requirements", "Policy", ["Rule", "Value", "Result"], rows, (0, 2)) if rows else None


def _mean(review: Review, value: float, predicted: bool = False) -> Cell:
    is_rate = review.is_binary and not (predicted and review.predictions.direction)
    return Cell(f"{value:.1%}", value) if is_rate and value >= 0 else cell(value)


def _ranking(review: Review) -> list[Part]:
    deciles, found = review.deciles, review.discrimination
    if len(deciles) < 2:
        return []
    parts: list[Part] = []
    if found:
        ends = np.array([found.auc, found.conf_low, found.conf_high])
        rows = [
            ["AUC", *cells(ends)],
            ["Gini", *cells(2 * ends - 1)],
            ["Kolmogorov-Smirnov", *cells([found.ks, np.nan, np.nan])],
        ]
        note = (
            f"On {count(len(review.y), 'row')} with {count(int(review.y.sum()), 'event')}. The intervals "
            "are DeLong's."
        )
        parts.append(
            Table(
                "discrimination",
                "Discrimination",
                ["Measure", "Value", *interval_header(review.level)],
                rows,
                note=note,
            )
        )
    rows = [
        [
            str(d.term),
            cell(d.rows),
            _mean(review, d.predicted, True),
            _mean(review, d.observed),
            cell(d.lift),
            Cell(percent(d.captured), d.captured),
        ]
        for d in deciles
    ]
    whole = "events" if review.is_binary else "the total"
    header = [
        "Decile",
        "Rows",
        "Mean score" if review.predictions.direction else "Predicted",
        "Observed",
        "Lift",
        f"Share of {whole} so far",
    ]
    note = (
        "From the highest prediction down. Lift is the observed mean over that of all rows. Ties stay "
        "together."
    )
    parts.append(without_empty_columns(Table("deciles", "By decile", header, rows, note=note)))
    if found:
        x = np.cumsum([0, *(d.rows for d in deciles)]) / len(review.y)
        y = np.array([0, *(d.captured for d in deciles)])
        marks: list[Mark] = [
            Line(x, x, "guide", "Chance", dashed=True),
            Line(x, y, legend="Model", markers=True),
        ]
        panel = Panel(
            Axis("Share of rows, riskiest first", style="percent"),
            Axis("Share of events", style="percent"),
            marks,
            equal_scales=True,
        )
        shows = f"The riskiest {percent(x[1])} of rows hold {percent(y[1])} of the events."
        parts.append(
            Chart(
                "gains",
                "Cumulative gains",
                [panel],
                "The faster the curve rises, the better the ranking.",
                shows,
            )
        )
    return parts


def _segments(review: Review, by: str) -> list[Part]:
    own, level = [segment for segment in review.segments if segment.by == by], exact_percent(review.level)
    key = "segments" if by == review.request.by[0] else f"segments_{by}"
    rows = [
        [
            s.term + (" (small)" if s.small else ""),
            cell(s.rows),
            _mean(review, s.predicted, True),
            *(_mean(review, value) for value in (s.observed, s.conf_low, s.conf_high)),
            with_range(s.auc) if review.is_binary else cell(s.rmse),
        ]
        for s in own
    ]
    is_score = bool(review.predictions.direction)
    header = [
        by,
        "Rows",
        "Mean score" if is_score else "Predicted",
        "Observed",
        *interval_header(review.level),
        "AUC" if review.is_binary else "RMSE",
    ]
    note = (
        f"A small segment has under {SMALL_ROWS} rows"
        + (f", or under {SMALL_EVENTS} of either class" if review.is_binary else "")
        + "."
    )
    at = np.arange(float(len(own)))
    numbers = np.array([[s.observed, s.conf_low, s.conf_high, s.predicted] for s in own]).T
    marks: list[Mark] = [Intervals(at, numbers[0], numbers[1], numbers[2], "data", "Observed")]
    marks += [] if is_score else [Points(numbers[3], at, "alert", "Predicted")]
    off = sorted(
        (s for s in own if not s.conf_low <= s.predicted <= s.conf_high and s.rows > 1),
        key=lambda s: -abs(s.observed - s.predicted),
    )
    named = (
        f"{s.term} ({_mean(review, s.observed)} against {_mean(review, s.predicted)} predicted, in "
        f"{count(s.rows, 'row')})"
        for s in off
    )
    shows = (
        f"The prediction is outside the interval for {listing(named, 3)}."
        if off
        else "Every prediction is inside its interval."
    )
    axis = Axis(review.predictions.outcome.name, style="percent" if review.is_binary else "number")
    chart = Chart(
        key,
        f"Observed {'' if is_score else 'against predicted '}by {by}",
        [Panel(axis, Axis(categories=[s.term for s in own]), marks)],
        f"Each bar is a {level} interval, so chance alone puts a few predictions outside."
        if not is_score
        else f"Each bar is a {level} interval.",
        f"The rate runs from {percent(numbers[0].min())} to {percent(numbers[0].max())}."
        if is_score
        else shows,
    )
    return [Table(key, f"By {by}", header, rows, note=note), chart]


def most_moved_text(column: Stability) -> str:
    bins = column.most_moved[:MOST_BINS]
    return "; ".join(f"{b.term}: {percent(b.reference)} → {percent(b.current)}" for b in bins)


def _stability(review: Review) -> list[Part]:
    found = sorted(review.stability, key=lambda c: (c.term not in review.predictions.columns, -c.psi))[
        :MOST_COLUMNS
    ]
    rows = [
        [
            c.term,
            cell(c.psi),
            ("large shift" if c.psi >= FAR else "some shift")
            if c.moved
            else "stable"
            if c.psi < MOVED
            else "within chance",
            (most_moved_text(c) if c.moved else "") or "–",
        ]
        for c in found
    ]
    earlier = "reference sample" if review.request.reference is not None else "training rows"
    note = (
        f"Against the {earlier}, over its deciles or levels. By custom, {MOVED} is some shift and {FAR} "
        "a large one."
    )
    header = ["Column", "PSI", "Reading", "Bins that moved most"]
    table = Table("stability", "Population stability index", header, rows, (0, 2, 3), note)
    return [without_empty_columns(table)] if rows else []


def _challenger(review: Review) -> list[Part]:
    if not review.challenger:
        return []
    key, main = next(iter(review.challenger.items()))
    entries = [("All rows", name, found) for name, found in review.challenger.items()]
    entries += [
        (f"{s.by}: {s.term}" + (" (small)" if s.small else ""), key, s.challenger[key])
        for s in review.segments
        if s.challenger
    ]
    rows = [
        [
            where,
            NAMES[name],
            *cells([c.ours, c.rival], 4),
            *cells([c.difference, c.conf_low, c.conf_high]),
            p_cell(c.p_value),
        ]
        for where, name, c in entries
    ]
    is_better = (main.difference > 0) == (key == "auc")
    verdict = (
        "not clearly different"
        if not main.conf_low * main.conf_high > 0
        else "better"
        if is_better
        else "worse"
    )
    text = (
        f"By its {NAMES[key]}, {review.request.challenger} is {verdict}: {number(main.rival)} against "
        f"{number(main.ours)}."
    )
    header = ["Rows", "Measure", "Champion", "Challenger", "Difference", *interval_header(review.level), "p"]
    note = (
        "Challenger minus champion, paired on the rows that have both. A higher AUC is better; for the "
        "others, lower is."
    )
    return [Paragraph(text), Table("challenger", "Challenger against champion", header, rows, (0, 1), note)]
