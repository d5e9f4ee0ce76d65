"""Do a few rows, far from the pattern of the rest, decide the result?"""

from collections.abc import Collection

import numpy as np

from regreport.core.arrays import Floats
from regreport.core.words import capitalized, listing, number, percent
from regreport.design.expressions import variables_of
from regreport.diagnostics.checks.base import Checker
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import EVERY_ASPECT, Aspect, Check
from regreport.diagnostics.measures.consequences import NOTICED_RATIO, Pull
from regreport.diagnostics.measures.strays import NOTABLE_SHIFT
from regreport.diagnostics.naming import MOST_ROWS_NAMED, rows_text
from regreport.diagnostics.plots.leverage import leverage_chart
from regreport.diagnostics.repairs.outliers import Outliers
from regreport.diagnostics.wording import rows_phrase, times
from regreport.estimators.left_out import LEVERAGE_SLACK

NAME = "outliers"
HIGH_LEVERAGE, HIGH_COOKS = 0.5, 0.5
LISTED_ROWS = 1_000
NOTED_NOISE, VANISHING = 1.03, 1e4  # of σ with the rows over σ without


def check_outliers(evidence: Evidence) -> Check:
    pinned = _pinned(evidence) if evidence.fit.statistics.df_residual > 0 else None
    if evidence.obstacle:
        return pinned or Check(NAME, "skipped", evidence.obstacle)
    strays = _strays(evidence)
    found = [check for check in (strays, pinned, _influential(evidence, strays)) if check]
    if not found:
        return _levers(evidence) or Check(
            NAME, "pass", "No row is both far from the pattern of the rest and able to move the results."
        )
    named = {row for check in found for row in check.rows}
    found += filter(None, [_levers(evidence, named)] if len(named) <= MOST_ROWS_NAMED else [])
    failed = [check for check in found if check.verdict == "fail"]
    return Check(
        NAME,
        "fail" if failed else "note",
        " ".join(check.summary for check in [*failed, *(c for c in found if c not in failed)]),
        tuple(dict.fromkeys(term for check in failed or found for term in check.terms)),
        tuple(sorted({row for check in found for row in check.rows})),
        harms=tuple(dict.fromkeys(harm for check in found for harm in check.harms)),
    )


def _strays(evidence: Evidence) -> Check | None:
    strays, fit = evidence.strays, evidence.fit
    if strays is None:
        return None
    rows, pull, one = strays.rows, strays.pull, len(strays.rows) == 1
    is_apart = all(repair.isolated for repair in evidence.diagnosis.best.state.all(Outliers))
    where = fit.family.words.apart if is_apart and strays.in_sample else fit.family.words.far
    what = f"{capitalized(rows_phrase(rows))} lie{'s' * one} {where}."
    if strays.in_sample and len(evidence.search.start.space) < fit.dataset.rows_used:
        share = percent(len(rows) / len(evidence.search.start.space))
        what = f"About {share} of the rows lie {where}, such as {rows_phrase(rows[:4])}."
    they = "it" if one else "them"
    if fit.options.robust:
        return Check(
            NAME,
            "note",
            f"{what} The robust fit limits {'its' if one else 'their'} weight.",
            rows=rows[:LISTED_ROWS],
            harms=("predictions", "ranges") if fit.options.robust == "mm" else ("predictions",),
        )
    if not pull.matters:
        return Check(
            NAME,
            "note",
            f"{what} Leaving {they} out would change the results little.",
            rows=rows[:LISTED_ROWS],
        )
    harms: tuple[Aspect, ...] = ("effects", "predictions") if pull.moves_estimate else ()
    inflates = pull.noise_ratio >= NOTICED_RATIO
    # Robust errors take a far row's own residual for its variance. A mixed model's rest on its groups.
    rests_on_sigma = fit.covariance.kind == "classical" and not fit.design.formula.random
    harms += ("uncertainty",) if inflates and rests_on_sigma else ()
    harms += ("ranges",) if inflates or not harms else ()
    advice = (
        f"Check {they} for errors of entry, or for a reason why {'it differs' if one else 'they differ'}."
    )
    terms = (pull.term,) if pull.moves_estimate else ()
    return Check(
        NAME,
        "fail",
        f"{what} {_consequence(evidence, pull, they)} {advice}",
        terms,
        rows[:LISTED_ROWS],
        harms=harms,
    )


def _influential(evidence: Evidence, strays: Check | None) -> Check | None:
    found = evidence.influential
    if found is None or (strays and set(found.rows) <= set(strays.rows)):
        return None
    they, pull = "them" if found.rows[1:] else "it", found.pull
    if not pull.moves_estimate and pull.in_errors < NOTABLE_SHIFT:
        summary = f"The model misses {rows_phrase(found.rows)} widely. {_consequence(evidence, pull, they)}"
        return Check(NAME, "note", summary, rows=found.rows)
    moved = (
        f"the coefficient of {pull.label} would be {number(pull.without_rows)} and not "
        f"{number(pull.with_rows)}"
    )
    summary = (
        f"{capitalized(rows_phrase(found.rows))} pull{'s' * (they == 'it')} hard on the fit: without "
        f"{they} {moved}, {_shift(pull, 'classical ')}."
    )
    return Check(NAME, "note", summary, rows=found.rows, harms=("effects",) if pull.moves_estimate else ())


def _shift(pull: Pull, kind: str = "") -> str:
    errors = (
        "standard errors that allow for overdispersion" if pull.overdispersed else f"{kind}standard errors"
    )
    return f"a shift of {number(pull.in_errors, 2)} {errors}"


def _consequence(evidence: Evidence, pull: Pull, they: str) -> str:
    clauses = []
    if pull.moves_estimate:
        moved = f"the coefficient of {pull.label} would be {number(pull.without_rows)}"
        moved += f" and not {number(pull.with_rows)}"
        if evidence.fit.covariance.kind == "classical":
            moved += f", {_shift(pull)}"
        clauses.append(moved)
    if pull.noise_ratio > VANISHING:
        clauses.append("the errors would all but vanish")
    elif pull.noise_ratio >= 2:
        clauses.append(f"the spread of the errors would be {times(pull.noise_ratio)} smaller")
    elif pull.noise_ratio >= NOTED_NOISE:
        clauses.append(f"the spread of the errors would be {percent(1 - 1 / pull.noise_ratio)} smaller")
    return f"Without {they} {', and '.join(clauses)}."


def _pinned(evidence: Evidence) -> Check | None:
    """Rows of leverage one: the fit passes through them whatever their response."""
    fit, influence = evidence.fit, evidence.influence
    exact = influence.extremes.leverage > fit.outcome.width * (1 - LEVERAGE_SLACK)
    if not exact.any() or fit.solution.infinite is not None or fit.outcome.classes:
        return None
    block, root = influence.extreme_rows.take(exact), fit.solution.root
    leaning = np.abs((block.x * np.sqrt(block.weight)[:, None]) @ root @ root.T) > 1e-6 * np.linalg.norm(
        root, axis=1
    )
    numeric = [
        (term.name, rows)
        for term in fit.design.terms
        if term.factors
        and not any(fit.design.is_categorical(name) for name in variables_of(*term.factors))
        and not _is_indicator(fit.sample.original.x[:, term.columns])
        and (rows := block.row[leaning[:, term.columns].any(axis=1)].tolist())
    ]
    rows = sorted({row for _, rows in numeric for row in rows} or block.row.tolist())
    they = "it" if len(rows) == 1 else "them"
    if not numeric:
        alone = "is the only row of its kind" if len(rows) == 1 else "are each the only row of their kind"
        summary = (
            f"{capitalized(rows_phrase(rows))} {alone}, so the model fits {they} exactly and cannot "
            f"check {they}."
        )
        return Check(NAME, "note", summary, rows=tuple(rows))
    terms = tuple(name for name, _ in numeric)
    summary = (
        f"The estimate for {listing(terms, 4)} rests wholly on {rows_phrase(rows)}: without {they} there "
        f"would be no estimate, and any error in {they} goes into the result unseen. The only repair is "
        "more rows with other values."
    )
    return Check(NAME, "fail", summary, terms, tuple(rows), harms=EVERY_ASPECT)


def _is_indicator(columns: Floats) -> bool:
    return bool(np.isin(columns, (0, 1)).all())


def _levers(evidence: Evidence, named: Collection[int] = ()) -> Check | None:
    """Rows that weigh heavily without being outliers."""
    fit, found = evidence.fit, evidence.influence.extremes
    usual = fit.solution.parameters / fit.dataset.rows_used
    # A missed curve or a fan inflates the distances of sound rows.
    high_cooks = HIGH_COOKS * (2 if evidence.diagnosis.best.state.repairs else 1)
    high_cooks *= float(np.fmax(fit.statistics.dispersion / (fit.scale**2 or 1), 1))  # so does overdispersion
    heavy = (found.leverage > max(HIGH_LEVERAGE, 3 * usual)) | (found.cooks_distance > high_cooks)
    if named:  # beside outliers, only a row that weighs heavily in both ways is worth a word
        heavy = (
            (found.leverage > HIGH_LEVERAGE)
            & (found.cooks_distance > high_cooks)
            & ~np.isin(found.row, list(named))
        )
    if not heavy.any():
        return None
    rows = sorted(found.row[heavy].tolist())
    weighs, outliers = ("weigh", "them to be outliers") if rows[1:] else ("weighs", "it to be an outlier")
    after = " once the other findings are allowed for" if evidence.diagnosis.best.state.repairs else ""
    summary = (
        f"{capitalized(rows_phrase(rows))} {weighs} heavily in the fit, but nothing shows {outliers}{after}."
    )
    return Check(NAME, "note", summary, rows=tuple(rows))


def _brief(_: Evidence, check: Check) -> str:
    harmed = "the fit is pulled" if "effects" in check.harms else "the errors are inflated"
    return f"{harmed} by {rows_text(check.rows, 4)}" if check.rows else ""


OUTLIERS = Checker(
    name=NAME,
    title="Outliers",
    cause="outlying rows",
    plain=(
        "Some rows are so unlike the rest that they sway the results. They should be checked against "
        "their source."
    ),
    symptom="Some rows look like outliers",
    no_refit="Check the outlying rows against their source, and report the results with and without them.",
    caused_by=("response_type",),
    brief=_brief,
    judge=check_outliers,
    figures=lambda evidence, check, _: [leverage_chart(evidence, check)],
)
