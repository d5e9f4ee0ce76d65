"""Figures that teach gradient descent: other steps, another loss, and the path over the surface."""

import numpy as np

from regreport.core.arrays import Floats
from regreport.core.document import Axis, Chart, Line, Mark, Panel, Points, Tone
from regreport.core.words import count, number, percent
from regreport.estimators.descent.fit import Descent
from regreport.estimators.descent.lessons import (
    LESSON_ROWS,
    LOSS_ITERATIONS,
    loss_lesson,
    loss_surface,
    step_lesson,
)
from regreport.inference.fit import Fit
from regreport.inference.views.geometry import contour_lines

MOST_POINTS = 300


def by_iteration(values: Floats, tone: Tone, legend: str | None, dashed: bool = False) -> Line:
    """A long run is thinned, evenly on a log scale."""
    at = np.arange(len(values))
    if len(at) > MOST_POINTS:
        at = np.unique(np.append(0, np.geomspace(1, at[-1], MOST_POINTS).round().astype(int)))
    return Line(at.astype(float), values[at], tone, legend, dashed, markers=len(at) < 15)


def _rows_note(fit: Fit) -> str:
    return " These runs use a sample of the rows." if fit.dataset.rows_used > LESSON_ROWS else ""


def step_chart(fit: Fit, record: Descent) -> Chart | None:
    if (lesson := step_lesson(fit.problem, record)) is None:
        return None
    slow, wild, automatic = lesson.slow, lesson.wild, lesson.automatic
    start, least = automatic.losses[0], automatic.losses.min()
    top = 2 * start if record.loss == "least squares" else min(max(start, wild.losses.max()), 5 * start)
    lines = [
        by_iteration(slow.losses, 1, f"Too small: {number(lesson.small, 2)}"),
        by_iteration(wild.losses, "alert", f"Too large: {number(lesson.large, 2)}"),
        by_iteration(automatic.losses, "model", "Automatic"),
    ]
    rises = int(np.sum(np.diff(wild.losses) > 0))
    near = int(np.argmax(automatic.losses - least <= 0.01 * (start - least)))
    return Chart(
        "descent_steps",
        "A step too small, and a step too large",
        [Panel(Axis("Iteration", style="integer"), Axis("Loss", limits=(0, 1.05 * top)), lines)],
        "All three start at zero. Too small a step creeps. A step over 2 divided by the sharpest curvature "
        f"(a step of {number(lesson.limit, 2)} here, near the minimum) jumps across the valley and "
        "cannot settle.",
        f"The automatic step covers 99% of the fall in loss by iteration {near}. After {slow.iterations} "
        f"iterations the small step has covered {percent((start - slow.losses[-1]) / (start - least))}. The "
        f"large one raises the loss in {rises} of its {wild.iterations} iterations and ends at "
        f"{number(wild.losses[-1])}, against {number(least)}.{_rows_note(fit)}",
    )


def loss_chart(fit: Fit, record: Descent) -> Chart | None:
    """Cross-entropy against squared error, from a start that is sure and wrong."""
    if (lesson := loss_lesson(fit.problem, record)) is None:
        return None
    runs, step, told = lesson.runs, lesson.step, "far out in the wrong direction"
    if lesson.called is not None:
        told = f"by calling every row {fit.outcome.classes[lesson.called]}, almost with certainty"
    styles: list[tuple[Tone, str]] = [("model", "Cross-entropy"), ("alert", "Squared error")]
    iteration = Axis("Iteration", style="integer")
    left = [run.losses / run.losses[0] for run in runs]
    return Chart(
        "descent_losses",
        "Cross-entropy against squared error, from a badly wrong start",
        [
            Panel(
                iteration,
                Axis("Loss, as a share of its start", style="percent", limits=(0, 1.05)),
                [by_iteration(share, *style) for share, style in zip(left, styles, strict=True)],
            ),
            Panel(
                iteration,
                Axis("Gradient size", log=True),
                [by_iteration(run.gradients, *style) for run, style in zip(runs, styles, strict=True)],
            ),
        ],
        f"Both start {told}, and take steps of {number(step, 2)}. The gradient of squared error carries the "
        "factor p(1 − p), which is near zero wherever the model is sure, even when it is wrong. That of "
        "cross-entropy does not.",
        f"At the start the gradient is {number(runs[0].gradients[0], 2)} for cross-entropy and "
        f"{number(runs[1].gradients[0], 2)} for squared error. Within {LOSS_ITERATIONS} iterations "
        f"cross-entropy sheds {percent(1 - left[0][-1])} of its loss, and squared error "
        f"{percent(max(1 - left[1][-1], 0))}.{_rows_note(fit)}",
    )


def path_chart(fit: Fit, record: Descent) -> Chart | None:
    """For two coefficients, in the standardized coordinates in which the descent runs."""
    if record.frame.zero.shape != (2, 1):
        return None
    run = record.runs[record.best]
    path = np.array(run.path)[:MOST_POINTS, :, 0]
    x, y, heights, levels = loss_surface(fit.problem, record, path)
    marks: list[Mark] = [
        Line(line[:, 0], line[:, 1], "guide")
        for level in levels
        for line in contour_lines(x, y, heights, level)
    ]
    marks += [
        Line(path[:, 0], path[:, 1], "model", "Descent", markers=len(path) < 60),
        Points(path[-1:, 0], path[-1:, 1], "alert", "Last point drawn"),
    ]
    first, second = (Axis(f"{fit.design.labels[j]}, standardized") for j in np.flatnonzero(record.frame.kept))
    return Chart(
        "descent_path",
        "The path over the loss surface",
        [Panel(first, second, marks, equal_scales=True)],
        "Each grey line joins points of equal loss. A step leaves at right angles to the line that it "
        "starts on.",
        f"In the {count(len(path) - 1, 'step')} drawn, the loss goes from {number(run.losses[0])} to "
        f"{number(run.losses[len(path) - 1])}.",
    )
