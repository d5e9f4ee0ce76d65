"""The figures of a comparison."""

import numpy as np

from regreport.comparison.contest import Contest
from regreport.core.arrays import Floats
from regreport.core.document import Axis, Chart, Intervals, Line, Mark, Panel, Points, Rule
from regreport.core.words import count, listing, sentences
from regreport.diagnostics.naming import column_axis, level_text, response_name, sample_note
from regreport.story.comparison.tables import error_text

MOST_GAPS = 25
# Errors that span more than this ratio get a logarithmic axis, or one wild model would flatten the rest.
LOG_FROM = 10
VISIBLY_WORSE = 1.01


def error_chart(contest: Contest) -> Chart:
    candidates, fit, winner = contest.candidates, contest.analysis.fit, contest.winner
    sizes = np.array([candidate.parameters for candidate in candidates], float)
    training = np.array([candidate.training.error for candidate in candidates])
    validation = np.array([candidate.validation.error for candidate in candidates])
    marks: list[Mark] = []
    # A line would suggest a sequence where several models have one size.
    is_sequence = len(set(sizes)) == len(sizes)
    for tone, (errors, legend) in enumerate([(training, "Training"), (validation, "Validation")]):
        order = np.argsort(sizes, kind="stable")
        order = order[np.isfinite(errors[order])]
        if is_sequence:
            marks.append(Line(sizes[order], errors[order], tone, legend, dashed=not tone, markers=True))
        else:
            names = [f"model {place + 1}" for place in order]
            marks.append(Points(sizes[order], errors[order], tone, legend, names, len(names) * tone))
    marks.append(Rule("x", float(sizes[winner]), legend="Winner"))
    finite = np.array([error for error in (*training, *validation) if np.isfinite(error)])
    x = Axis("Parameters", style="integer" if np.all(sizes == sizes.round()) else "number")
    y = Axis(fit.family.scoring.name, log=bool(0 < LOG_FROM * finite.min() < finite.max()))
    shows = (
        f"Validation error is lowest for model {winner + 1}, at {error_text(validation[winner], fit)}; on "
        f"its own training rows that model's error is {error_text(training[winner], fit)}."
    )
    look_for = (
        "Training error tends to fall as parameters are added. Validation error falls while they capture "
        "something real, and rises once they start to fit noise."
    )
    return Chart("complexity", "Error against complexity", [Panel(x, y, marks)], look_for, shows)


def gap_chart(contest: Contest) -> Chart | None:
    candidates, fit = contest.candidates, contest.analysis.fit
    rivals = [p for p, c in enumerate(candidates) if p != contest.winner and np.isfinite(c.gap.high)]
    shown = sorted(sorted(rivals, key=lambda place: candidates[place].gap.size)[:MOST_GAPS])
    if not shown:
        return None
    size, low, high = np.array([(g.size, g.low, g.high) for g in (candidates[p].gap for p in shown)]).T
    panel = Panel(
        Axis(f"Validation {fit.family.scoring.name} above the winner's"),
        Axis(categories=[f"Model {place + 1}" for place in shown]),
        [Rule("x", 0.0), Intervals(np.arange(len(shown), dtype=float), size, low, high)],
    )
    look_for = (
        f"Each bar is a {level_text(fit)} range for how much worse a model predicts than the winner. Where "
        "it crosses zero, these rows cannot tell the two apart."
    )
    worse = int((low > 0).sum())
    shows = f"The range lies wholly above zero for {worse} of the {count(len(shown), 'model')} shown."
    return Chart("gaps", "Is the winner's lead more than noise?", [panel], look_for, shows)


def curves_chart(contest: Contest) -> Chart | None:
    curves, candidates, fit = contest.curves, contest.candidates, contest.analysis.fit
    if curves is None:
        return None
    by_size = sorted(range(len(candidates)), key=lambda place: candidates[place].parameters)
    shown = sorted({by_size[0], contest.winner, by_size[-1]}, key=by_size.index)
    label = f"Chance of {fit.outcome.event}" if fit.outcome.event else response_name(fit)
    y = Axis(label, limits=_limits(curves.observed_y))
    x = column_axis(contest.dataset.columns[curves.variable])
    # Other predictors spread the points about any one curve, so that it would seem to miss them.
    points = [] if curves.held else [Points(curves.observed_x, curves.observed_y)]
    panels, errors = [], [candidate.validation.error for candidate in candidates]
    for place in shown:
        finite = np.isfinite(curves.heights[place])
        line = Line(
            curves.x[finite], curves.heights[place][finite], "repair" if place == contest.winner else "model"
        )
        panels.append(Panel(x, y, [*points, line], f"Model {place + 1}: {_character(contest, place)}"))
    look_for = "A stiff curve misses the pattern. One that is too flexible bends to single rows."
    shows = sentences(
        *(
            f"Model {place + 1} has a validation error of {error_text(errors[place], fit)}."
            for place in shown
        ),
        f"The curves hold {listing(curves.held)} at the middle or commonest value."
        if curves.held
        else sample_note(candidates[0].fit),
    )
    return Chart("compared-curves", f"Fitted curves in {curves.variable}", panels, look_for, shows)


def _character(contest: Contest, place: int) -> str:
    """Under- or overfitted only where the errors show it."""
    own, winner = contest.candidates[place], contest.candidates[contest.winner]
    fits_closer = own.training.error < winner.training.error
    if place == contest.winner:
        return "the winner"
    if own.parameters < winner.parameters:
        return "underfitted" if own.clearly_worse and not fits_closer else "the simplest"
    if own.parameters > winner.parameters:
        # A gap can be sure and still too small to see.
        visible = own.validation.error > VISIBLY_WORSE * winner.validation.error
        return "overfitted" if own.clearly_worse and fits_closer and visible else "the largest"
    return "the same size"


def _limits(observed: Floats) -> tuple[float, float]:
    low, high = float(observed.min()), float(observed.max())
    return low - 0.08 * (high - low), high + 0.08 * (high - low)
