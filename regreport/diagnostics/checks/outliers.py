"""Do a few rows, far from the pattern of the rest, decide the result?"""

from collections.abc import Collection

import numpy as np

from regreport.core.arrays import Floats
from regreport.design.expressions import variables_of
from regreport.diagnostics.checks.judgement import Judgement, fact, merged, plainly
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import EVERY_ASPECT, Aspect
from regreport.diagnostics.measures.strays import NOTABLE_SHIFT
from regreport.diagnostics.search.causes import Outliers
from regreport.diagnostics.thresholds import HIGH_COOKS, HIGH_LEVERAGE, NOTICED_RATIO
from regreport.estimators.left_out import LEVERAGE_SLACK

LISTED_ROWS, NAMED_ROWS = 1_000, 4
CROWD = 0.15  # of the rows, past which they are no slips


def judge_outliers(evidence: Evidence) -> Judgement:
    pinned = _pinned(evidence) if evidence.fit.statistics.df_residual > 0 else None
    if evidence.obstacle:
        return pinned or plainly("skipped", "obstacle")
    strays = judge_strays(evidence)
    found = list(filter(None, (strays, pinned, _influential(evidence, strays))))
    named = {row for part in found for row in part.rows}
    found += filter(None, [_levers(evidence, named)] if len(named) <= NAMED_ROWS else [])
    return merged(found) if found else plainly("pass", "none")


def every_row(evidence: Evidence, listed: Collection[int]) -> list[int]:
    """With the outliers that were too many for the check to list."""
    is_cut = len(listed) >= LISTED_ROWS
    return sorted({*listed, *evidence.strays.rows} if is_cut and evidence.strays else listed)


def judge_strays(evidence: Evidence) -> Judgement | None:
    if (strays := evidence.strays) is None:
        return None
    fit, rows, pull, searched = evidence.fit, strays.rows, strays.pull, len(evidence.space)
    is_apart = strays.in_sample and all(
        cause.isolated for cause in evidence.diagnosis.best.state.all(Outliers)
    )
    share = len(rows) / searched if strays.in_sample and searched < fit.dataset.rows_used else None
    facts = [fact("strays", rows=rows, is_apart=is_apart, share=share)]
    listed = rows[:LISTED_ROWS]
    one = not rows[1:]
    if evidence.structure.codes and evidence.search.given.one(Outliers):
        facts.append(fact("codes", codes=evidence.structure.codes))
    if fit.options.robust:
        spoiled: tuple[Aspect, ...] = (
            ("predictions", "ranges") if fit.options.robust == "mm" else ("predictions",)
        )
        return Judgement("note", [*facts, fact("limited", one=one)], rows=listed, harms=spoiled)
    if not pull.matters:
        return Judgement("note", [*facts, fact("harmless", one=one)], rows=listed)
    harms: tuple[Aspect, ...] = ("effects", "predictions") if pull.moves_estimate else ()
    inflates = pull.noise_ratio >= NOTICED_RATIO
    # Robust errors take a far row's own residual for its variance. A mixed model's rest on its groups.
    rests_on_sigma = fit.covariance.kind == "classical" and not fit.design.formula.random
    harms += ("uncertainty",) if inflates and rests_on_sigma else ()
    harms += ("ranges",) if inflates or not harms else ()
    is_crowd = len(rows) > max(NAMED_ROWS, CROWD * searched) and not evidence.structure.codes
    facts += [fact("without", pull=pull, one=one), fact("crowd") if is_crowd else fact("look", one=one)]
    return Judgement("fail", facts, (pull.term,) if pull.moves_estimate else (), listed, harms)


def _influential(evidence: Evidence, strays: Judgement | None) -> Judgement | None:
    found = evidence.influential
    if found is None or (strays and set(found.rows) <= set(strays.rows)):
        return None
    rows, pull = found.rows, found.pull
    if not pull.moves_estimate and pull.in_errors < NOTABLE_SHIFT:
        return Judgement(
            "note", [fact("missed", rows=rows), fact("without", pull=pull, one=not rows[1:])], rows=rows
        )
    return Judgement(
        "note",
        [fact("pulls", rows=rows, pull=pull)],
        rows=rows,
        harms=("effects",) if pull.moves_estimate else (),
    )


def _pinned(evidence: Evidence) -> Judgement | None:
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
    if not numeric:
        return Judgement("note", [fact("alone", rows=rows)], rows=tuple(rows))
    terms = tuple(name for name, _ in numeric)
    return Judgement("fail", [fact("pinned", terms=terms, rows=rows)], terms, tuple(rows), EVERY_ASPECT)


def _is_indicator(columns: Floats) -> bool:
    return bool(np.isin(columns, (0, 1)).all())


def _levers(evidence: Evidence, named: Collection[int] = ()) -> Judgement | None:
    """Rows that weigh heavily without being outliers."""
    fit, found = evidence.fit, evidence.influence.extremes
    usual = fit.solution.parameters / fit.dataset.rows_used
    # A missed curve or a fan inflates the distances of sound rows.
    high_cooks = HIGH_COOKS * (2 if evidence.diagnosis.best.state.causes else 1)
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
    is_after = bool(evidence.diagnosis.best.state.causes)
    return Judgement("note", [fact("levers", rows=rows, is_after=is_after)], rows=tuple(rows))
