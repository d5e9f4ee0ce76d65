"""The last stage: whether the model should also use the rows that have gaps."""

from dataclasses import replace

from regreport.diagnostics.advice.performance import performance
from regreport.diagnostics.advice.refits import RECHECK_RIVALS, Refit
from regreport.diagnostics.checks.judgement import Judgements, failures
from regreport.diagnostics.checks.missing_values import judge_missing_values, tried_imputation
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.measures.imputing import Imputed
from regreport.inference.fit import Fit


def worth_imputing(judgements: Judgements) -> Imputed | None:
    """More rows do nothing for a model of the wrong kind, or one with infinite estimates."""
    found, is_unsound = (
        tried_imputation(judgements),
        {"response_type", "separation"} & {*failures(judgements)},
    )
    return found if found and found.change.matters and not is_unsound else None


def with_gaps_judged(model: Refit, whole: Fit) -> Refit:
    """Candidates are spared the cost of imputing until one is chosen. `whole` is it, on every row."""
    if not whole.dataset.complete.rows_with_gaps:
        return model
    found = judge_missing_values(replace(model.evidence, whole=whole))
    return replace(model, known={**model.judgements, "missing_values": found})


def with_imputation(typed: Refit, model: Refit, imputed: Imputed) -> Refit:
    """It is checked afresh on completed data, and scored on the complete rows as its rivals are."""
    fit = imputed.fit
    assert fit.dataset.imputation
    recipe = model.recipe.plus("impute", "impute", *fit.dataset.imputation.draws[0], impute=len(fit.draws))
    evidence = Evidence(fit.single, typed.evidence.extra, RECHECK_RIVALS, whole=fit)
    return Refit(recipe, fit, evidence, performance(fit, typed.fit.dataset, typed.fit))
