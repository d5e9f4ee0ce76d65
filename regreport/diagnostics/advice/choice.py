"""Whether the model that the stages lead to should replace the user's, and what is shown beside it."""

from collections.abc import Sequence
from dataclasses import dataclass

from regreport.core.errors import RegreportError
from regreport.core.threads import one_thread
from regreport.diagnostics.advice.gaps import with_gaps_judged, with_imputation, worth_imputing
from regreport.diagnostics.advice.guards import obstacle
from regreport.diagnostics.advice.options import options
from regreport.diagnostics.advice.recipe import AIMS, refit
from regreport.diagnostics.advice.refits import Refit, Workshop
from regreport.diagnostics.advice.stages import staged
from regreport.diagnostics.checks.judgement import Fact, Judgements, fact, failures
from regreport.diagnostics.events.advice import as_survival, as_tobit
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.measures.imputing import Change
from regreport.inference.fit import Fit


@dataclass(frozen=True)
class Advice:
    typed: Refit
    tried: Sequence[Refit]  # the chosen one first
    chosen: Refit | None = None
    whole: Fit | None = None  # the chosen model, on every row
    why_not: Fact | None = None
    change: Change | None = None  # for the sake of which the chosen model imputes


@one_thread()
def advise(evidence: Evidence, judgements: Judgements) -> Advice | None:
    kind = judgements.get("response_type")
    is_open = kind and "effects" in kind.harms  # then a censored model is fitted beside it
    if not (failures(judgements) or is_open) and (
        evidence.fit.options.prespecified or not worth_imputing(judgements)
    ):
        return None
    workshop = Workshop(evidence, judgements)
    typed = workshop.typed
    chosen, tried = _repaired(workshop) if typed.failed else (typed, _beside(workshop))
    if why_not := obstacle(typed, chosen):
        return Advice(typed, tried, why_not=why_not)
    whole = evidence.fit
    if chosen is not typed:
        try:
            whole = _on_every_row(typed, chosen)
        except RegreportError as error:  # such as a row outside the sample that has no logarithm
            return Advice(typed, tried, why_not=fact("unfit", reason=str(error)))
        tried[0] = chosen = with_gaps_judged(chosen, whole)
    if imputed := worth_imputing(chosen.judgements):
        chosen = with_imputation(typed, chosen, imputed)
        return Advice(typed, [chosen, *tried], chosen, imputed.fit, change=imputed.change)
    return (
        Advice(typed, tried, why_not=fact("unfinished" if as_survival(typed) else "stands"))
        if chosen is typed
        else Advice(typed, tried, chosen, whole)
    )


def _repaired(workshop: Workshop) -> tuple[Refit, list[Refit]]:
    """The model that the stages lead to, and all that are shown, with that one first if it is new."""
    typed, (chosen, rivals) = workshop.typed, staged(workshop)
    made = chosen.recipe.repairs
    rivals = [
        r
        for r in rivals
        if (r.has("log") or r.repairs != made[: len(r.repairs)]) and typed.fails(*AIMS["family"])
    ]
    recipes = dict.fromkeys([chosen.recipe, *rivals, *options(typed)])
    return chosen, [model for recipe in recipes if recipe.repairs and (model := workshop(recipe))]


def _beside(workshop: Workshop) -> list[Refit]:
    """The censored models that a doubt about the response calls for, though no check fails."""
    recipes = filter(None, [as_survival(workshop.typed), as_tobit(workshop.typed)])
    return list(filter(None, map(workshop, recipes)))


def _on_every_row(typed: Refit, chosen: Refit) -> Fit:
    own = typed.evidence.fit
    is_whole = not own.dataset.sampled and typed.fit is own and chosen.fit.dataset.roles == own.dataset.roles
    if is_whole and own.dataset.imputation is None:
        return chosen.fit
    return refit(own, chosen.recipe, own.dataset, False)
