"""Runs of gradient descent that are made only to teach: other steps, and another loss."""

import numpy as np

from regreport.core.arrays import Floats
from regreport.core.document import Axis, Chart, Line, Mark, Panel, Points, Tone
from regreport.core.words import count, number, percent
from regreport.data.rows import MemoryRows
from regreport.estimators.descent.fit import Descent, loss_on
from regreport.estimators.descent.losses import Loss
from regreport.estimators.descent.steps import Goal, Run, descend
from regreport.estimators.irls import reach
from regreport.inference.fit import Fit
from regreport.story.effects.boundary import contour_lines

STEP_ITERATIONS, LOSS_ITERATIONS, LESSON_ROWS, MOST_POINTS = 60, 150, 10_000, 300
WRONG_LOG_ODDS = 10.0
SURFACE, CONTOURS = 31, 7


def by_iteration(values: Floats, tone: Tone, legend: str | None, dashed: bool = False) -> Line:
    """A long run is thinned, evenly on a log scale."""
    at = np.arange(len(values))
    if len(at) > MOST_POINTS:
        at = np.unique(np.append(0, np.geomspace(1, at[-1], MOST_POINTS).round().astype(int)))
    return Line(at.astype(float), values[at], tone, legend, dashed, markers=len(at) < 15)


def sharpest_curvature(loss: Loss, point: Floats, unit: float) -> float:
    """The Hessian's largest eigenvalue, by power iteration on differences of the gradient."""
    direction, gradient, size = np.random.default_rng(0).normal(size=point.shape), loss(point)[1], 0.0
    for _ in range(25):
        direction = (loss(point + 1e-5 * unit * direction / np.linalg.norm(direction))[1] - gradient) / (
            1e-5 * unit
        )
        if not (size := float(np.linalg.norm(direction))):
            break
    return size


def _lesson_loss(fit: Fit, record: Descent, name: str) -> Loss:
    rows = fit.problem.sample
    rows = rows.take(np.sort(np.random.default_rng(fit.options.seed).permutation(len(rows))[:LESSON_ROWS]))
    return loss_on(MemoryRows([rows]), record.frame, name)


def _rows_note(fit: Fit) -> str:
    return " These runs use a sample of the rows." if fit.dataset.rows_used > LESSON_ROWS else ""


def _run(loss: Loss, start: Floats, step: float | None, unit: float, iterations: int) -> Run:
    return descend(loss, start, step, Goal(1e-12, lambda _: True, unit), iterations)


def step_chart(fit: Fit, record: Descent) -> Chart | None:
    loss, zero, unit = _lesson_loss(fit, record, record.loss), record.frame.zero, record.frame.unit
    automatic = _run(loss, zero, None, unit, STEP_ITERATIONS)
    start, least = automatic.losses[0], automatic.losses.min()
    curvatures = [sharpest_curvature(loss, point, unit) for point in (zero, automatic.point)]
    if record.separated or not min(curvatures) > 0 or not start - least > 1e-9 * start:
        return None
    small = float(f"{0.01 / max(curvatures):.2g}")
    large = float(f"{(2.2 if record.loss == 'least squares' else 6) / curvatures[1]:.2g}")
    slow, wild = (_run(loss, zero, step, unit, STEP_ITERATIONS) for step in (small, large))
    top = 2 * start if record.loss == "least squares" else min(max(start, wild.losses.max()), 5 * start)
    lines = [
        by_iteration(slow.losses, 1, f"Too small: {number(small, 2)}"),
        by_iteration(wild.losses, "alert", f"Too large: {number(large, 2)}"),
        by_iteration(automatic.losses, "model", "Automatic"),
    ]
    rises = int(np.sum(np.diff(wild.losses) > 0))
    near = int(np.argmax(automatic.losses - least <= 0.01 * (start - least)))
    return Chart(
        "descent_steps",
        "A step too small, and a step too large",
        [Panel(Axis("Iteration", style="integer"), Axis("Loss", limits=(0, 1.05 * top)), lines)],
        "All three start at zero. Too small a step creeps. A step over 2 divided by the sharpest curvature "
        f"(a step of {number(2 / curvatures[1], 2)} here, near the minimum) jumps across the valley and "
        "cannot settle.",
        f"The automatic step covers 99% of the fall in loss by iteration {near}. After {slow.iterations} "
        f"iterations the small step has covered {percent((start - slow.losses[-1]) / (start - least))}. The "
        f"large one raises the loss in {rises} of its {wild.iterations} iterations and ends at "
        f"{number(wild.losses[-1])}, against {number(least)}.{_rows_note(fit)}",
    )


def loss_chart(fit: Fit, record: Descent) -> Chart | None:
    """Cross-entropy against squared error, from a start that is sure and wrong."""
    frame, sample, classes = record.frame, fit.problem.sample, fit.outcome.classes
    entropy, squared = (_lesson_loss(fit, record, name) for name in ("cross-entropy", "mse"))
    start = frame.zero
    if fit.design.formula.intercept:
        rarest = int(np.bincount(sample.y.astype(int), minlength=len(classes)).argmin())
        start[0] = WRONG_LOG_ODDS * (np.arange(1, len(classes)) == rarest) if rarest else -WRONG_LOG_ODDS
        told = f"by calling every row {classes[rarest]}, almost with certainty"
    else:
        uphill = entropy(start)[1]
        typical = float(np.median(reach(sample.x, frame.transform @ uphill)))
        if not typical:
            return None
        start, told = uphill * WRONG_LOG_ODDS / typical, "far out in the wrong direction"
    step = float(f"{1 / sharpest_curvature(entropy, frame.zero, 1.0):.2g}")
    runs = [_run(loss, start, step, 1.0, LOSS_ITERATIONS) for loss in (entropy, squared)]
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
    loss, run = _lesson_loss(fit, record, record.loss), record.runs[record.best]
    path = np.array(run.path)[:MOST_POINTS, :, 0]
    reach = 0.7 * max(np.ptp(path, axis=0).max(), 1e-3 * record.frame.unit)
    x, y = ((values.min() + values.max()) / 2 + np.linspace(-reach, reach, SURFACE) for values in path.T)
    heights = np.array([[loss(np.array([[a], [b]]))[0] for a in x] for b in y])
    levels = np.quantile(heights, np.linspace(0.1, 0.95, CONTOURS) ** 2)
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
