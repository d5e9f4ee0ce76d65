"""The boundary that separates two classes."""

from itertools import combinations

import numpy as np

from regreport.core.document import Axis, Chart, Mark, Panel, Part, Points, Rule
from regreport.core.words import count, listing
from regreport.diagnostics.checks.separation import separation_of
from regreport.inference.fit import Fit


def boundary_chart(fit: Fit) -> list[Part]:
    found = None if fit.options.penalty or not fit.family.is_softmax else separation_of(fit)
    if found is None:
        return []
    sample, classes = fit.problem.sample, fit.outcome.classes
    scores = np.column_stack([np.zeros(len(sample)), sample.x @ found.direction])

    def rows_apart(pair: tuple[int, int]) -> int:
        gap = scores[:, pair[1]] - scores[:, pair[0]]
        return int((np.abs(gap[np.isin(sample.y, pair)]) > 0.5).sum())

    a, b = max(combinations(range(len(classes)), 2), key=rows_apart)
    rows = np.isin(sample.y, (a, b))
    score, upper = (scores[:, b] - scores[:, a])[rows], sample.y[rows] == b
    apart = np.abs(score) > 0.5
    if not apart.any():
        return []
    score = np.where(apart, score, 0) / np.abs(score).max()
    height = ~upper + np.random.default_rng(0).uniform(-0.25, 0.25, len(score))
    marks: list[Mark] = [
        Rule("x", 0),
        *([Points(score[~apart], height[~apart], legend="On the boundary")] if not apart.all() else []),
        Points(score[apart], height[apart], "alert", "Told without error"),
    ]
    sides = [
        f"the {count(int(side.sum()), 'row')} to the {name} {'is' if side.sum() == 1 else 'are all'} "
        f"{classes[k]}"
        for name, side, k in (("left", score < 0, a), ("right", score > 0, b))
        if side.any()
    ]
    tied = f" The other {count(int((~apart).sum()), 'row')} cannot be split." if not apart.all() else ""
    return [
        Chart(
            "separation_boundary",
            "The boundary that no row crosses",
            [
                Panel(
                    Axis("Distance from the boundary"),
                    Axis(fit.outcome.name, categories=[classes[b], classes[a]]),
                    marks,
                )
            ],
            "Each dot is a row, placed by a combination of the predictors. With no row on the wrong side of "
            "the line, a steeper curve always fits better, so the estimates never settle.",
            f"{'In the sample, of' if fit.dataset.sampled else 'Of'} the rows drawn, {listing(sides)}.{tied}",
        )
    ]
