"""What did the gaps cost, and are the rows that have them like the rest?"""

from collections import Counter
from collections.abc import Iterable, Iterator
from math import inf
from typing import Any, cast

from regreport.core.errors import OptionError, RegreportError
from regreport.data.dataset import Dataset
from regreport.data.screen.lost_rows import Difference, differences
from regreport.diagnostics.checks.judgement import Fact, Judgement, Judgements, fact, plainly
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.measures.imputing import (
    Imputed,
    at_edges,
    beyond_reach,
    could_regain,
    inapplicable,
    is_too_slow,
    with_gaps_imputed,
)
from regreport.diagnostics.measures.tipping import Tipping, effect_among_lost, tipping_point
from regreport.diagnostics.plots.gaps import patterns
from regreport.diagnostics.thresholds import BEYOND_REACH, LOST_SIZE, MANY_LOST, PILED_AT_EDGE
from regreport.estimators.designs.limits import design_name
from regreport.inference.fit import Fit, critical_value
from regreport.inference.pooling import PooledFit


def judge_missing_values(evidence: Evidence) -> Judgement:
    """It never fails, since gaps are no fault of the model. Only a model that is reported is imputed."""
    fit = evidence.whole or evidence.fit
    dataset, complete = fit.dataset, fit.dataset.complete
    if not complete.rows_with_gaps:
        return plainly("pass", "complete")
    gaps = Counter({name: complete.columns[name].missing for name in complete.roles.required})
    names = tuple(name for name, size in gaps.most_common() if size)
    facts = [fact("imputed", dataset=dataset)] if dataset.imputation else []
    if dataset.rows_with_gaps:
        facts.append(fact("lost", dataset=dataset, names=names))
    if (together := patterns(complete)) and together[0][0][1:]:
        facts.append(fact("pattern", names=together[0][0], share=together[0][1]))
    first = (*filter(None, [fit.options.focus]), *dataset.roles.response)
    facts += _compared(complete, first)
    if not _has_lost_many(complete):
        is_unlike = any(each.is_large for each in differences(dataset))
        return Judgement("note" if is_unlike else "pass", [*facts, fact("few")], names)
    is_reported = evidence.whole is not None and not fit.stopped_short
    takes_impute = not design_name(fit.design.formula, fit.options)
    facts += _unasked(fit) if is_reported and takes_impute and could_regain(dataset) else []
    tried = _detail(facts, "imputed")
    fullest = tried.fit if tried else fit
    doubts = list(_doubts(fit))
    facts += [*doubts, *_assumed(fullest)] if is_reported else []
    is_unlike = _has_lost_many(fullest.dataset) and any(
        each.is_large or each.name in first for each in _unlike(fullest.dataset, first)
    )
    is_doubtful = is_unlike or doubts or (tried and tried.change.moves)
    return Judgement("note", facts, names, harms=("effects",) if is_doubtful else ())


def tried_imputation(judgements: Judgements) -> Imputed | None:
    return cast(Imputed | None, _detail(judgements["missing_values"].facts, "imputed"))


def noted_tipping(judgements: Judgements) -> Tipping | None:
    return cast(Tipping | None, _detail(judgements["missing_values"].facts, "tipping"))


def _detail(facts: Iterable[Fact], name: str) -> Any:
    return next((seen.details[name] for seen in facts if name in seen.details), None)


def _has_lost_many(dataset: Dataset) -> bool:
    return dataset.rows_with_gaps >= MANY_LOST * dataset.rows_read


def _unasked(fit: Fit) -> Iterator[Fact]:
    if is_too_slow(fit):
        yield fact("slow")
        return
    try:
        imputed = with_gaps_imputed(fit)
    except OptionError:
        yield fact("unsuited")
        return
    except RegreportError as error:
        yield fact("refused", reason=str(error))
        return
    if imputed and (found := inapplicable(imputed.fit.dataset)):
        yield fact("inapplicable", found=found, was_imputed=False)
    elif imputed:
        yield fact("tried", imputed=imputed)


def _doubts(fit: Fit) -> Iterator[Fact]:
    """About the imputed values, if there are any."""
    if found := inapplicable(fit.dataset):
        yield fact("inapplicable", found=found, was_imputed=True)
    for name, share in at_edges(fit.dataset).items():
        if share >= PILED_AT_EDGE:
            yield fact("piled", name=name, share=share)
    for name, share in beyond_reach(fit).items():
        if share >= BEYOND_REACH:
            yield fact("beyond", name=name, share=share)


def _assumed(fit: Fit) -> Iterator[Fact]:
    """Of the gaps that were filled, and of the rows that are still lost."""
    if isinstance(fit, PooledFit):
        yield fact("at random", tipping=fit.once(tipping_point))
    if _has_lost_many(fit.dataset):
        yield fact("left out", needed=effect_among_lost(fit))


def _unlike(dataset: Dataset, first: tuple[str, ...]) -> list[Difference]:
    """Clear at the 5% level, which the columns other than the focus and the response share among them."""
    found = sorted(differences(dataset), key=lambda d: (*(d.name != name for name in first), -d.size))
    others = sum(each.name not in first for each in found)
    return [
        each
        for each in found
        if each.size >= LOST_SIZE
        and each.errors >= critical_value(1 - 0.05 / (each.name in first or others), inf)
    ]


def _compared(dataset: Dataset, first: tuple[str, ...]) -> Iterator[Fact]:
    """The focus and the response are told whether they differ or not."""
    found, unlike = list(differences(dataset)), _unlike(dataset, first)
    if unlike:
        yield fact("unlike", found=unlike[:3])
    if alike := [each for name in first for each in found if each.name == name and each not in unlike]:
        yield fact("alike", found=alike, is_all=not unlike and len(found) > len(alike))
