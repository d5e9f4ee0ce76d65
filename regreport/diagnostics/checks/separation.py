"""Do the predictors tell the classes apart without error, so that some estimates are infinite?"""

from itertools import combinations

import numpy as np

from regreport.core.document import Axis, Chart, Mark, Panel, Part, Points, Rule
from regreport.core.words import count, listing
from regreport.diagnostics.checks.base import Checker
from regreport.diagnostics.findings import Check
from regreport.estimators.irls import probe, reach
from regreport.estimators.separation import Separation, find_separation, unbounded_names
from regreport.inference.fit import Fit

# Rows × coefficients², past which a penalized model is not fitted again without its penalty.
PENALIZED_BUDGET = 5e9
# Log-odds past which a fit may have run so far that its next step is lost in rounding.
SAFE_START = 20


def separation_of(fit: Fit) -> Separation | None:
    """For any classifier, however it was fitted."""
    solution, sample = fit.solution, fit.problem.sample
    if isinstance(solution.detail, Separation):
        return solution.detail
    if not fit.family.is_softmax:
        return find_separation(fit.problem) if fit.options.penalty else None
    start = solution.coefficients
    if not (solution.converged and reach(sample.x, start).max() < SAFE_START):
        start = np.zeros_like(start)
    return find_separation(fit.problem, probe(sample, start, tolerance=0.1))


def check_separation(fit: Fit) -> Check:
    options = fit.options
    penalized = options.penalty is not None and options.lambda_ != 0
    if penalized and len(fit.sample) * fit.solution.coefficients.size**2 > PENALIZED_BUDGET:
        return Check(
            "separation",
            "skipped",
            "The model is too wide to refit without its penalty, which keeps the estimates finite anyway.",
        )
    found = separation_of(fit)
    if found is None:
        return Check("separation", "pass", "The classes overlap, so every coefficient has a finite estimate.")
    involved = (fit.design.term_of(int(column)) for column in np.flatnonzero(found.infinite.any(axis=1)))
    terms = tuple(dict.fromkeys(term.name for term in involved if term.factors))
    where, names = _where(fit, found, terms), listing(unbounded_names(fit.problem, found.infinite))
    if options.firth or penalized:
        keeper = "Firth's penalty" if options.firth else "The penalty"
        follows = (
            f"{keeper} keeps the estimates for {names} finite, but their size comes largely from the "
            "penalty: the data set no limit to it."
        )
        return Check("separation", "note", f"{where} {follows}", terms)
    follows = f"No finite estimate exists for {names}, and so no interval either."
    if (found.estimable[:, None] & ~found.infinite).any() and fit.solution.infinite is not None:
        follows += " The other coefficients are not affected." if fit.solution.inference else ""
    follows += " Predictions that are exactly at a limit are too sure to use on new rows."
    return Check(
        "separation", "fail", f"{where} {follows}", terms, harms=("effects", "uncertainty", "predictions")
    )


def _where(fit: Fit, found: Separation, terms: tuple[str, ...]) -> str:
    name, total = fit.outcome.name, fit.dataset.rows_used
    source = f"From {listing(terms)}, the" if terms else "The"
    if found.complete:
        return f"{source} model can tell {name} without error in all {total:,} rows (complete separation)."
    rows = f"{found.rows:,} of the {total:,} rows" if found.rows < total else "every row"
    can = f"tell {name}" if found.certain_rows == found.rows else f"rule out at least one class of {name}"
    return f"{source} model can {can} without error in {rows} (quasi-complete separation)."


def _figures(fit: Fit) -> list[Part]:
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


SEPARATION = Checker(
    name="separation",
    title="Separation",
    cause="perfect separation",
    plain=(
        "Some groups in the data always have the same outcome, so the size of their effect cannot be "
        "measured."
    ),
    brief=lambda _, check: (
        f"the outcome is certain at some values of {listing(check.terms, 4)}" if check.terms else ""
    ),
    judge=lambda evidence: check_separation(evidence.fit),
    figures=lambda evidence, *_: _figures(evidence.fit),
    suits=lambda fit: bool(fit.outcome.classes) or fit.solution.infinite is not None,
)
