"""A random intercept for groups that were not declared. Clustered errors are simpler, and assume less."""

from collections.abc import Callable, Iterable, Iterator

import pandas as pd

from regreport.core.arrays import is_constant_within
from regreport.diagnostics.advice.errors import with_random_term
from regreport.diagnostics.advice.recipe import Recipe
from regreport.diagnostics.advice.refits import Refit, is_declarable
from regreport.diagnostics.measures.shifts import moves_answer
from regreport.diagnostics.structure.layout import codes_of

BUDGET = 100_000  # rows × (columns + 10), past which a generalized mixed model is not tried unasked


def mixed_models(model: Refit) -> Iterator[Recipe]:
    fit, tie = model.fit, next(iter(model.evidence.ties), None)
    is_quick = fit.family.least_squares or len(fit.sample) * (len(fit.design.names) + 10) <= BUDGET
    is_open = is_quick and not fit.options.cluster
    if tie and tie.fails and tie.kind == "groups" and is_declarable(fit, tie) and is_open:
        yield with_random_term(model.recipe, tie)


def with_groups_modelled(
    model: Refit, declared: Refit, sound: Callable[[Iterable[Recipe]], Iterator[Refit]]
) -> Refit:
    """`declared` is the model with the errors that its stage chose. A generalized mixed model replaces
    clustered errors where the focus changes within the groups, and comparing there gives another answer."""
    fit, frame, focus = model.fit, model.fit.dataset.sample, model.fit.options.focus
    if fit.family.least_squares or not declared.recipe.has("cluster") or focus not in frame:
        return declared
    if not model.evidence.ties or is_constant_within(
        pd.factorize(frame[focus])[0], codes_of(frame, model.evidence.ties[0].by)
    ):
        return declared
    for mixed in sound(mixed_models(model)):
        doubts = (
            found for found in mixed.judgements.values() if {"effects", "uncertainty"} & set(found.harms)
        )
        if moves_answer(declared.fit, mixed.fit) and not any(found.verdict == "fail" for found in doubts):
            return mixed
    return declared
