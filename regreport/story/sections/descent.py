"""How gradient descent went."""

import numpy as np

from regreport.analysis import Analysis
from regreport.core.document import (
    Audience,
    Axis,
    Chart,
    Equation,
    Panel,
    Paragraph,
    Part,
    Section,
    Table,
    present,
)
from regreport.core.words import count, number, sentences
from regreport.estimators.descent.fit import Descent, ending_remark
from regreport.estimators.descent.lessons import newton_run
from regreport.inference.fit import Fit
from regreport.story.teaching.descent import by_iteration, loss_chart, path_chart, step_chart

MOST_LINES = 6
LOSS_NAMES = {
    "least squares": "half the mean squared error",
    "cross-entropy": "the cross-entropy (log loss)",
    "mse": "the mean squared error of the probabilities",
}
GRADIENTS = {
    "least squares": r"\nabla L = \frac{1}{n} \sum_i (\hat y_i - y_i) \, x_i",
    "cross-entropy": r"\nabla L = \frac{1}{n} \sum_i (p_i - y_i) \, x_i",
    "mse": r"\nabla L = \frac{2}{n} \sum_i (p_i - y_i) \, p_i (1 - p_i) \, x_i",
}
SOFTMAX_SQUARED = (
    r"\nabla_k L = \frac{2}{n} \sum_i p_{ik} \left( e_{ik} - \sum_j p_{ij} e_{ij} \right) x_i, \quad e "
    r"= p - y"
)


def descent_sections(analysis: Analysis, audience: Audience) -> list[Section]:
    fit, record = analysis.fit, analysis.fit.solution.detail
    if not isinstance(record, Descent):
        return []
    parts: list[Part | None] = [_opening(fit, record)]
    if record.ending != "converged" and fit.solution.infinite is None:
        parts.append(Paragraph(ending_remark(record), "warning"))
    if audience == "student":
        gradient = (
            SOFTMAX_SQUARED if record.loss == "mse" and not fit.outcome.event else GRADIENTS[record.loss]
        )
        caption = "Each iteration moves the coefficients against the gradient of the loss L, by the step α."
        weighted = fit.options.weights and "With weights, the mean is a weighted one."
        parts.append(
            Equation(rf"w \leftarrow w - \alpha \nabla L, \qquad {gradient}", sentences(caption, weighted))
        )
    parts += [_progress(fit, record), path_chart(fit, record), _starts(record), step_chart(fit, record)]
    parts.append(loss_chart(fit, record) if record.loss != "least squares" else None)
    return [Section("optimizer", "How the optimizer went", present(*parts))]


def _opening(fit: Fit, record: Descent) -> Paragraph:
    step = (
        f"a fixed step of {number(record.step)}" if record.step else "a step chosen afresh at each iteration"
    )
    starts = f"zero and {count(len(record.runs) - 1, 'random start')}" if len(record.runs) > 1 else "zero"
    minimum = {
        "least squares": ": the minimum that QR finds directly",
        "cross-entropy": ": the minimum that IRLS finds",
        "mse": ". This loss can have several minima, which more --starts help to find",
    }[record.loss]
    text = sentences(
        f"Gradient descent ran on {LOSS_NAMES[record.loss]}, with standardized columns and {step}, from "
        f"{starts}.",
        record.final is not record.runs[record.best]
        and f"The search used a sample of {len(fit.sample):,} rows, and then went on over every row for "
        f"{count(record.final.iterations, 'iteration')}.",
        f"It converged in {count(fit.solution.iterations, 'iteration')}, at a loss of "
        f"{number(record.final.losses[-1], 5)}{minimum}."
        if record.ending == "converged"
        else fit.solution.infinite is not None
        and "The classes are separated, so the loss has no minimum; the figures in this report "
        "are those of IRLS.",
    )
    return Paragraph(text)


def _progress(fit: Fit, record: Descent) -> Chart:
    shown = sorted({record.best, *range(min(len(record.runs), MOST_LINES))})
    several, best = len(record.runs) > 1, record.runs[record.best]
    names = [f"Start {i + 1}" if several else "Gradient descent" for i in shown]
    losses = [by_iteration(record.runs[i].losses, i, name) for i, name in zip(shown, names, strict=True)]
    gradients = [
        by_iteration(record.runs[i].gradients, i, name) for i, name in zip(shown, names, strict=True)
    ]
    course = (
        f"{f'From start {record.best + 1}, the one kept, the' if several else 'The'} loss goes from "
        f"{number(best.losses[0])} to {number(best.losses[-1])} in {count(best.iterations, 'iteration')}, "
        f"and the gradient from {number(best.gradients[0], 2)} to {number(best.gradients[-1], 2)}."
    )
    rival = "QR needs no iterations." if record.loss == "least squares" else ""
    if record.loss == "cross-entropy":
        fallen, sizes, converged = newton_run(fit.problem, record)
        losses.append(by_iteration(fallen, "guide", "IRLS", dashed=True))
        gradients.append(by_iteration(sizes, "guide", "IRLS", dashed=True))
        if converged:
            rival = (
                f"IRLS, which also uses the curvature, reaches {number(fallen[-1])} in "
                f"{count(len(fallen) - 1, 'iteration')}."
            )
    shows = sentences(course, rival)
    long = max(record.runs[i].iterations for i in shown) > 200
    iteration = Axis("Iteration", log=long, style="number" if long else "integer")
    values = np.concatenate([line.y for line in losses])
    look_for = sentences(
        "The loss should level off and the gradient fall toward zero.",
        not record.step and "The automatic step may go briefly uphill, which pays off in later iterations.",
    )
    return Chart(
        "descent_progress",
        "Loss and gradient, by iteration",
        [
            Panel(iteration, Axis("Loss", log=bool(values.max() > 20 * values.min() > 0)), losses),
            Panel(iteration, Axis("Gradient size", log=True), gradients),
        ],
        look_for,
        shows,
    )


def _starts(record: Descent) -> Table | None:
    if len(record.runs) == 1:
        return None
    rows = [
        [
            str(i),
            run.ending,
            f"{run.iterations:,}",
            *(number(run.losses[at], 6) for at in (0, -1)),
            number(run.gradients[-1], 2),
        ]
        for i, run in enumerate(record.runs, 1)
    ]
    header = ["Start", "Ending", "Iterations", "First loss", "Last loss", "Last gradient"]
    note = "The first start is zero. The marked one is kept: the first to reach the lowest loss."
    return Table("descent_starts", "Each start", header, rows, (0, 1), note, record.best)
