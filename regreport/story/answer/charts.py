"""The main figure, where it must show the answer's own numbers: means, or an effect in each part."""

import numpy as np

from regreport.core.document import Axis, Band, Chart, Intervals, Line, Mark, Panel, Points, Rule, Tone
from regreport.core.words import capitalized, listing, percent, sentences
from regreport.diagnostics.naming import value_texts
from regreport.inference.focus import Focus
from regreport.inference.lead import Lead
from regreport.inference.margins import plotted_rows
from regreport.inference.smearing import is_smeared
from regreport.inference.views.moderation import moderation_of
from regreport.story.answer.sizes import in_points, move_phrase, scaled
from regreport.story.effects.phrases import mean_name
from regreport.story.tables import interval_ends
from regreport.story.voice import Voice

MOST_SERIES = 6
SIGNS = {1: "clearly above zero", -1: "clearly below zero"}


def lead_chart(voice: Voice, lead: Lead) -> Chart | None:
    """None where the plain effect plot tells the answer."""
    if len(voice.fit.outcome.classes) > 2:
        return None
    if (split := lead.split) is None:
        # An effect plot would show the medians.
        return (
            _means(voice, lead.pooled)
            if lead.pooled and lead.pooled.means and is_smeared(voice.fit)
            else None
        )
    is_one = len({figure.term for figure in split.asked}) == 1
    if split.at_quartiles and is_one and (chart := _along(voice, split)):
        return chart
    return _means(voice, split) if split.means else _slopes(voice, split)


def _means(voice: Voice, focus: Focus) -> Chart | None:
    known = [mean for mean in focus.means if np.isfinite(mean.estimate)]
    levels, parts = (list(dict.fromkeys(str(getattr(m, name)) for m in known)) for name in ("term", "by"))
    if not known or (focus.by and len(levels) > MOST_SERIES):
        return None
    marks: list[Mark] = []
    for place, series in enumerate(levels if focus.by else [None]):
        own = [mean for mean in known if series in (None, mean.term)]
        at = np.array([parts.index(str(m.by)) if series else levels.index(m.term) for m in own], float)
        at += 0.4 * ((place + 0.5) / len(levels) - 0.5) if series else 0
        tone: Tone = place if series else "model"
        estimate, low, high = interval_ends(own)
        marks.append(Intervals(at, estimate, low, high, tone, series, horizontal=False))
    name, what = voice.name(focus.variable), capitalized(mean_name(voice))
    x = Axis(voice.name(focus.by), categories=parts) if focus.by else Axis(name, categories=levels)
    y = Axis("Probability", style="percent") if in_points(voice.fit) else Axis(voice.response)
    return Chart(
        "headline",
        f"{what}, by {listing([name, *([x.label] if focus.by else [])])}",
        [Panel(x, y, marks)],
        f"Each mark is the model's estimate, with its {voice.interval}.",
        f"Each colour is one level of {name}."
        if focus.by
        else f"These are the {voice.fit.family.centre}s that the answer compares.",
    )


def _effect_axis(voice: Voice) -> str:
    return "Change, in percentage points" if in_points(voice.fit) else f"Change in {voice.response}"


def _title(voice: Voice, split: Focus) -> str:
    return f"The effect of {voice.name(split.variable)}, by {voice.name(str(split.by))}"


def _reading(voice: Voice, split: Focus) -> str:
    move = move_phrase(voice, split, split.asked[0].term)
    return f"The change in {mean_name(voice)} {move}, with its {voice.interval}."


def _slopes(voice: Voice, split: Focus) -> Chart | None:
    if not (known := [figure for figure in split.asked if np.isfinite(figure.estimate)]):
        return None
    estimate, low, high = interval_ends(known) * scaled(voice, split, 1.0)
    marks: list[Mark] = [
        Rule("y", 0.0),
        Intervals(np.arange(float(len(known))), estimate, low, high, horizontal=False),
    ]
    x = Axis(voice.name(str(split.by)), categories=[str(figure.by) for figure in known])
    clear = sum(figure.sign != 0 for figure in known)
    shows = f"It is clear of zero in {clear or 'none'} of the {len(known)}."
    return Chart(
        "headline",
        _title(voice, split),
        [Panel(x, Axis(_effect_axis(voice)), marks)],
        _reading(voice, split),
        shows,
    )


def _along(voice: Voice, split: Focus) -> Chart | None:
    fit, by = voice.fit, str(split.by)
    if (found := moderation_of(fit, split)) is None:
        return None
    estimate, low, high = interval_ends(found.figures) * scaled(voice, split, 1.0)
    rows, floor = plotted_rows(fit)[by].to_numpy(float), min(low.min(), 0) - 0.06 * np.ptp([*low, *high, 0])
    marks: list[Mark] = [
        Rule("y", 0.0),
        Band(found.at, low, high, "model"),
        Line(found.at, estimate),
        Points(rows, np.full(len(rows), floor)),
    ]
    clear = [
        f"{SIGNS[s.sign]} where {voice.name(by)} is from "
        f"{' to '.join(value_texts([s.start, s.end], fit.dataset.columns[by], 3))} ({percent(s.share)} of "
        "the rows)"
        for s in found.stretches
        if s.sign
    ]
    return Chart(
        "headline",
        _title(voice, split),
        [Panel(voice.axis(by), Axis(_effect_axis(voice)), marks)],
        sentences(_reading(voice, split), "The dots along the bottom show where the data lie."),
        f"It is {listing(clear)}." if clear else "It is nowhere clear of zero.",
    )
