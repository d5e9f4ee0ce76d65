"""The figures of a penalized fit."""

import numpy as np

from regreport.core.document import Axis, Band, Bars, Chart, Line, Mark, Panel, Points, Rule
from regreport.core.words import count, listing, number, percent, sentences
from regreport.diagnostics.naming import sample_note, term_label
from regreport.estimators.penalties.contours import Plane, leading_plane, region_edge
from regreport.estimators.penalties.optimum import Optimum
from regreport.estimators.penalties.penalty import Penalty
from regreport.estimators.penalties.record import PenaltyRecord
from regreport.families.linear import flatten
from regreport.inference.fit import Fit
from regreport.story.penalty.words import coefficient_label, penalized_label, sizes_of

NAMED_PATHS, MOST_PATHS, MOST_BARS = 7, 60, 25
STEADY = 0.9
THINNEST_REGION = 0.05  # below this q, the region cannot be told from the axes
LAMBDA_AXIS = Axis("λ (stronger penalty to the right)", log=True)


def _sample_note(fit: Fit, record: PenaltyRecord) -> str:
    return sample_note(fit) if record.on_sample else ""


def validation_chart(fit: Fit, record: PenaltyRecord) -> Chart | None:
    if not (curve := record.validation):
        return None
    lambdas, error, margin = curve.lambdas, curve.error, curve.standard_error
    best, simple = curve.best, curve.one_se
    measure = record.measure[1]
    measure = f"weighted {measure}" if record.problem.options.weights else measure
    marks: list[Mark] = [Line(lambdas, error), Rule("x", float(lambdas[best]), "model", "least error")]
    logarithmic = bool(0 < 20 * error.min() < error.max())
    if has_margin := np.isfinite(margin[best]):
        low = np.maximum(error - margin, error / 10 if logarithmic else 0)
        marks.insert(0, Band(lambdas, low, error + margin, legend="± one standard error"))
        marks.append(Rule("x", float(lambdas[simple]), "repair", "one-standard-error rule"))
    if not record.tuning:
        marks.append(Rule("x", record.lambda_, "alert", "λ given"))
    edge = {0: ", the largest tried", len(lambdas) - 1: ", the smallest tried"}.get(best, "")
    pick = (
        "the same value"
        if simple == best
        else f"λ = {number(lambdas[simple])}, with an error of {number(error[simple])}"
    )
    given = error[np.argmin(np.abs(lambdas - record.lambda_))]
    shows = sentences(
        f"The {measure} is least, {number(error[best])}, at λ = {number(lambdas[best])}{edge}.",
        has_margin and f"The one-standard-error rule picks {pick}.",
        has_margin
        and simple == 0
        and len(lambdas) > 1
        and "Even the strongest penalty tried is within one standard error of the best.",
        not record.tuning and f"At the λ given, {number(record.lambda_)}, the error is {number(given)}.",
    )
    return Chart(
        "penalty-validation",
        "Error on held-out rows for each λ",
        [Panel(LAMBDA_AXIS, Axis(f"Held-out {measure}", log=logarithmic), marks)],
        "Too weak a penalty fits noise and too strong a one misses the signal. The one-standard-error rule "
        "takes the strongest penalty whose error is within one standard error of the least.",
        sentences(f"{shows} The curve is from {fit.dataset.folds.description}.", _sample_note(fit, record)),
    )


def path_chart(fit: Fit, record: PenaltyRecord) -> Chart | None:
    paths = np.array([flatten(step) for step in sizes_of(fit, record.path)])
    here = np.abs(flatten(sizes_of(fit, fit.solution.coefficients)))
    order = [i for i in np.lexsort((-np.abs(paths).max(axis=0), -here)) if paths[:, i].any()]
    if not order:
        return None
    labels = [coefficient_label(fit.coefficients[i]) for i in order[:NAMED_PATHS]]
    marks: list[Mark] = [
        Line(record.lambdas, paths[:, i], "guide", None if k else "others", dashed=True)
        for k, i in enumerate(order[NAMED_PATHS:MOST_PATHS])
    ]
    marks += [Line(record.lambdas, paths[:, order[k]], k, label) for k, label in enumerate(labels)]
    marks.append(Rule("x", record.lambda_, "alert", "λ used"))
    leaders = [label for label, i in zip(labels[:3], order, strict=False) if here[i]]
    shows = sentences(
        f"At λ = {number(record.lambda_)} "
        + (
            f"the largest {'is that' if len(leaders) == 1 else 'are those'} of {listing(leaders)}."
            if leaders
            else "every one of these coefficients is zero."
        ),
        len(order) > MOST_PATHS and f"Only the {MOST_PATHS} largest of {len(order):,} are drawn.",
    )
    return Chart(
        "penalty-path",
        "Coefficient path",
        [Panel(LAMBDA_AXIS, Axis("Coefficient per standard deviation"), marks)],
        "Each line follows one coefficient as the penalty grows. Lines that swing or change sign usually "
        "belong to columns that overlap.",
        sentences(shows, _sample_note(fit, record)),
    )


def selection_chart(fit: Fit, record: PenaltyRecord) -> Chart | None:
    terms = [term for term in fit.design.terms if term.factors and fit.solution.estimable[term.columns].any()]
    if not record.penalty.selects or not terms:
        return None
    resamples = record.resamples
    shares = np.array([resamples.selected(term.columns) for term in terms])
    order = np.argsort(-shares, kind="stable")[:MOST_BARS]
    kept = np.array([fit.solution.coefficients[term.columns].any() for term in terms])
    at = np.arange(len(order), dtype=float)
    marks = [
        Bars(at[kept[order]], shares[order][kept[order]], "model", "in the model"),
        Bars(at[~kept[order]], shares[order][~kept[order]], "guide", "left out"),
    ]
    steady = [term_label(terms[i]) for i in np.argsort(-shares, kind="stable") if shares[i] >= STEADY]
    drawn = {"stretches": "short stretches of time", "folds": "folds of the rows"}.get(
        resamples.unit, resamples.unit
    )
    shows = sentences(
        f"Of {len(resamples.coefficients)} resamples of the {drawn}, each fitted at the same λ, at least "
        f"{percent(STEADY)} select {listing(steady)}."
        if steady
        else f"No term is selected in {percent(STEADY)} of {len(resamples.coefficients)} resamples of the "
        f"{drawn}, each fitted at the same λ.",
        (shaky := int(np.sum(kept & (shares < STEADY))))
        and f"The model also keeps {count(shaky, 'term')} selected less often than that.",
        len(terms) > MOST_BARS and f"The {MOST_BARS} most selected of {len(terms):,} terms are drawn.",
    )
    return Chart(
        "penalty-selection",
        "How often each term is selected",
        [
            Panel(
                Axis("Share of resamples", limits=(0, 1), style="percent"),
                Axis(categories=[term_label(terms[i]) for i in order]),
                [bars for bars in marks if len(bars.at)],
            )
        ],
        "A short bar means that the term's place depends on which rows happened to be drawn. A long bar is "
        "no proof of an effect: a weak penalty keeps useless terms too.",
        sentences(shows, _sample_note(fit, record)),
    )


def geometry_chart(record: PenaltyRecord, optimum: Optimum) -> Chart | None:
    if record.penalty.q < THINNEST_REGION or not (plane := leading_plane(optimum)):
        return None
    first, second = (penalized_label(record, optimum, place) for place in plane.places)
    scale = "standardized " if record.problem.options.standardize else ""
    (a, b), (c, d) = plane.centre, plane.estimate
    shows = sentences(
        f"With the other coefficients held fixed, the error alone would put the {scale}coefficients of "
        f"{first} and {second} at {number(a)} and {number(b)}. The penalty gives {number(c)} and {number(d)}"
        f"{', a corner of the region' if record.penalty.selects and not d else ''}.",
        not record.solver.is_quadratic and "The contours are the log loss to second order.",
    )
    shapes: list[Mark] = []
    for tone, q in enumerate((0.5, 1, 2, 4)):
        edge = region_edge(Penalty(1.0) if q == 1 else Penalty(0.0, q), np.array([1.0, 0.0]))
        name = {1.0: " (lasso)", 2.0: " (ridge)"}.get(q, "")
        shapes.append(Line(edge[0], edge[1], tone + 3, f"q = {q:g}{name}"))
    return Chart(
        "penalty-contours",
        "Error contours and the constraint region",
        [
            _contour_panel(record.penalty, plane, first, second),
            Panel(Axis("w₁"), Axis("w₂"), shapes, "The region for each power q", equal_scales=True),
        ],
        "A penalty acts as a budget for the coefficients, and the estimate is where an ellipse of equal "
        "error touches the edge of the region that the budget allows. For q of 1 or less the region has "
        "corners on the axes, and touching one makes a coefficient exactly zero.",
        shows,
    )


def _contour_panel(penalty: Penalty, plane: Plane, first: str, second: str) -> Panel:
    edge, estimate, centre = region_edge(penalty, plane.estimate), plane.estimate, plane.centre
    away, reach = estimate - centre, float(np.abs(edge).max())
    distance = float(np.hypot(*away))
    # Where the penalty moves the estimate very little, only wider contours are large enough to see.
    factors = (
        [0.5, 1.5] if distance > reach / 2 else [k * max(1, reach / (distance or 1) / 8) for k in (2, 3.5)]
    )
    others = [plane.contour(centre + factor * away) for factor in factors]
    touching = plane.contour(estimate)
    marks: list[Mark] = [
        *(Line(x, y, "guide", dashed=True) for x, y in others),
        Line(touching[0], touching[1], "alert", "equal error"),
        Line(edge[0], edge[1], "model", "budget"),
        Points(centre[:1], centre[1:], "alert", "least error"),
        Points(estimate[:1], estimate[1:], "model", "estimate"),
    ]
    nearby = np.clip(touching, centre[:, None] - 2 * distance, centre[:, None] + 2 * distance)
    seen = np.column_stack([edge, nearby, centre])
    middle, half = (seen.max(axis=1) + seen.min(axis=1)) / 2, 0.58 * np.ptp(seen, axis=1).max()
    x, y = (
        Axis(name, limits=(at - half, at + half)) for name, at in zip((first, second), middle, strict=True)
    )
    return Panel(x, y, marks, "This fit", equal_scales=True)
