"""A comparison as JSON: the winner's own result, so that it loads and predicts, and the contest beside it."""

from regreport.comparison.contest import Candidate, Contest
from regreport.render.result_json import Json, coefficients_json, data_json, options_json, record, result_json


def comparison_json(contest: Contest) -> Json:
    first = contest.candidates[0].fit
    comparison = record(
        measure=first.family.scoring.key,
        split=contest.shares.text,
        validation="validation rows" if contest.shares.validation else first.dataset.folds.description,
        training_rows=first.dataset.rows_used,
        validation_rows=contest.validation_rows,
        unscored=contest.unscored,
        candidates=[_candidate(candidate) for candidate in contest.candidates],
        unfit=[{"name": name, "reason": reason} for name, reason in contest.unfit.items()],
        winner=contest.winner,
        simplest=contest.simplest,
        nested_tests=contest.nested_tests,
        test=contest.test,
    )
    return {**result_json(contest.analysis), "data": data_json(contest.dataset), "comparison": comparison}


def _candidate(candidate: Candidate) -> Json:
    return record(
        name=candidate.name,
        formula=candidate.fit.design.formula.text,
        options=options_json(candidate.fit.options),
        converged=candidate.fit.solution.converged,
        parameters=candidate.parameters,
        training=candidate.training,
        validation=candidate.validation,
        gap=candidate.gap,
        clearly_worse=candidate.clearly_worse,
        aic=candidate.aic,
        bic=candidate.bic,
        coefficients=coefficients_json(candidate.fit),
    )
