"""The forest plot of a batch, and the table of its numbers."""

import math
from collections.abc import Sequence

import numpy as np

from regreport.batches.member import Row
from regreport.batches.summary import Summary
from regreport.core.document import Axis, Chart, Intervals, Mark, Panel, Rule, Table, Tone
from regreport.core.words import cell, cells, exact_percent, interval_header, listing, p_cell, sentences
from regreport.inference.figures import Figure
from regreport.story.sections.opening import RATINGS
from regreport.story.tables import without_empty_columns
from regreport.story.voice import level

MOST_PANELS = 6
FAR = 4  # times the span of the sound intervals, beyond which an unreliable one is not drawn


def interval_name(batch: Summary, plain: bool) -> str:
    return "likely range" if plain else f"{exact_percent(batch.options.level)} CI"


def move(batch: Summary, figure: Figure) -> str:
    """What an estimate is the change for."""
    focus, pair = batch.options.focus, batch.pairs.get(figure.term)
    what = f"{focus} {level(pair[1])} rather than {level(pair[0])}" if pair else f"one more unit of {focus}"
    part = f", by {batch.fitted[0].by} ({figure.by})" if figure.by else ""
    return what + part + (f", class {figure.class_}" if figure.class_ else "")


def _scale(batch: Summary, row: Row, figure: Figure, plain: bool) -> tuple[Axis, float]:
    """The axis that it is drawn on, and its unit there. Different responses share no units of their own."""
    if figure.kind:
        return Axis(figure.kind.capitalize(), log=True), 1.0
    if math.isnan(row.spread):
        return Axis(f"Change in {row.account.mean}", style="percent"), 1.0
    if batch.each:
        return Axis(f"Change in {row.response}"), 1.0
    unit = "as a share of each response's usual spread" if plain else "in standard deviations of the response"
    return Axis(f"Change, {unit}"), row.spread


def forest_chart(batch: Summary, plain: bool) -> Chart | None:
    groups: dict[tuple[Axis, str], list[tuple[Row, list[float]]]] = {}
    for row in batch.fitted:
        for figure in row.parts:
            axis, unit = _scale(batch, row, figure, plain)
            if math.isfinite(figure.estimate):
                ends = [value / unit for value in (figure.estimate, figure.conf_low, figure.conf_high)]
                groups.setdefault((axis, move(batch, figure)), []).append((row, ends))
    if not groups:
        return None
    drawn = {key: _within_reach(own, key[0].log) for key, own in list(groups.items())[:MOST_PANELS]}
    far = {
        row.job.term: None
        for key, own in drawn.items()
        for row, _ in groups[key]
        if all(row is not kept for kept, _ in own)
    }
    one = len({title for _, title in groups}) == 1
    panels = [_panel(batch, axis, "" if one else title, own) for (axis, title), own in drawn.items()]
    return Chart(
        "forest",
        f"The effect of {next(iter(groups))[1] if one else batch.options.focus}, "
        + (f"for each {batch.each}" if batch.each else "on each response"),
        panels,
        f"Each mark is one model's estimate, with its own {interval_name(batch, plain)}. Among many, a few "
        "miss the line of no effect by chance alone.",
        sentences(
            f"It is clear in {len(batch.clear) or 'none'} of the {len(batch.fitted):,} models, once "
            "their number is allowed for.",
            far and f"Too uncertain to draw on this scale: {listing(far)}.",
            len(groups) > MOST_PANELS and f"These are the first {MOST_PANELS} of {len(groups)} comparisons.",
        ),
    )


def _within_reach(own: Sequence[tuple[Row, list[float]]], is_log: bool) -> list[tuple[Row, list[float]]]:
    def spans(ends: Sequence[float]) -> float:
        known = [math.log(max(end, 1e-300)) if is_log else end for end in ends if not math.isnan(end)]
        return max(*known, 0) - min(*known, 0)

    sound = [end for row, ends in own if row.rating != "no" for end in ends]
    return [(row, ends) for row, ends in own if not sound or spans(ends) <= FAR * spans(sound)]


def _panel(batch: Summary, x: Axis, title: str, own: Sequence[tuple[Row, list[float]]]) -> Panel:
    clear = {row.job.term for row in batch.clear}
    series: dict[tuple[Tone, str], list[list[float]]] = {
        ("model", "Clear"): [], ("guide", "Could be chance"): [], ("alert", "Unreliable"): [],
    }  # fmt: skip
    for place, (row, ends) in enumerate(own):
        which = 2 if row.rating == "no" else 0 if row.job.term in clear else 1
        list(series.values())[which].append([place, *(ends[0] if math.isnan(end) else end for end in ends)])
    marks: list[Mark] = [Rule("x", float(x.log))]
    for (tone, legend), found in series.items():
        if found:
            at, estimate, low, high = np.transpose(found)
            marks.append(Intervals(at, estimate, low, high, tone, legend))
    return Panel(x, Axis(categories=[row.job.term for row, _ in own]), marks, title)


def batch_table(batch: Summary, plain: bool, with_ratio: bool = True) -> Table:
    clear = {row.job.term for row in batch.clear}
    known = [row for row in batch.rows if row.parts and row.kind != "test"]
    ratios = {row.ratio.kind for row in known if row.ratio and with_ratio}
    kinds = {row.figure.kind for row in known}

    def tests(row: Row) -> list[str]:
        if not plain:
            return [p_cell(row.figure.p_value), p_cell(batch.adjusted[row.job.term])]
        return ["Yes" if row.job.term in clear else "No" if row.figure.p_value >= 0 else "–"]

    rows = [
        [
            row.job.term,
            cell(row.rows_used or math.nan),
            *cells([row.figure.estimate, row.figure.conf_low, row.figure.conf_high]),
            *tests(row),
            *([cell(row.ratio.estimate if row.ratio else math.nan)] if len(ratios) == 1 else []),
            rating_word(row),
        ]
        for row in batch.rows
    ]
    header = [
        batch.each or "Response",
        "Rows",
        (kinds.pop().capitalize() if len(kinds) == 1 else "") or "Estimate",
        *(["Likely from", "to"] if plain else interval_header(batch.options.level)),
        *(["Clear"] if plain else ["p", "Adjusted p"]),
        *(kind.capitalize() for kind in ratios if len(ratios) == 1),
        "Rating",
    ]
    measures: dict[str, list[str]] = {}
    for row in known:
        measures.setdefault(row.figure.kind or f"change in {row.account.mean}", []).append(row.job.term)
    told = listing(
        f"the {what} ({listing(terms, 3)})" if len(measures) > 1 else f"the {what}"
        for what, terms in measures.items()
    )
    note = sentences(
        known and f"Each estimate is for {move(batch, known[0].figure)}, and is {told}.",
        any(row.parts and row.kind == "test" for row in batch.rows)
        and f"A model with several comparisons of {batch.options.focus} has one test of them all.",
        not plain and "Adjusted p is Holm's. The intervals are not adjusted.",
    )
    return without_empty_columns(Table("batch", "Every model", header, rows, (0, len(header) - 1), note))


def rating_word(row: Row) -> str:
    return "No result" if row.reason else RATINGS[row.rating][1]
