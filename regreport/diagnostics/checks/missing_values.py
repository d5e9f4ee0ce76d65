"""What did the gaps cost, and are the rows that have them like the rest?"""

from collections import Counter
from collections.abc import Iterator
from math import inf

from regreport.data.dataset import Dataset
from regreport.data.screen.lost_rows import Difference, differences
from regreport.diagnostics.checks.judgement import Fact, Judgement, fact, plainly
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.plots.gaps import patterns
from regreport.diagnostics.thresholds import LOST_SIZE, MANY_LOST
from regreport.inference.fit import critical_value


def judge_missing_values(evidence: Evidence) -> Judgement:
    fit = evidence.fit
    dataset, complete = fit.dataset, fit.dataset.complete
    if not complete.rows_lost:
        return plainly("pass", "complete")
    gaps = Counter({name: complete.columns[name].missing for name in complete.roles.required})
    names = tuple(name for name, size in gaps.most_common() if size)
    facts = [fact("imputed")] * bool(dataset.imputation)
    share = dataset.rows_lost / dataset.rows_read
    if dataset.rows_lost:
        facts.append(fact("lost", lost=dataset.rows_lost, share=share, names=names))
    if (together := patterns(complete)) and together[0][0][1:]:
        facts.append(fact("pattern", names=together[0][0], share=together[0][1]))
    first = (*filter(None, [fit.options.focus]), *dataset.roles.response)
    facts += _compared(complete, first)
    if complete.rows_lost < MANY_LOST * dataset.rows_read:
        is_unlike = any(each.is_large for each in differences(dataset))
        return Judgement("note" if is_unlike else "pass", [*facts, fact("few")], names)
    is_doubtful = share >= MANY_LOST and any(
        each.is_large or each.name in first for each in _unlike(dataset, first)
    )
    facts += [fact("many", share=share)] * (share >= MANY_LOST)
    return Judgement("note", facts, names, harms=("effects",) * is_doubtful)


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
