"""The rows with gaps: how many, how they differ, and what was put in their gaps."""

from collections.abc import Sequence

import numpy as np

from regreport.core.document import Axis, Bars, Chart, Line, Mark, Panel, Points
from regreport.core.words import count, listing, only_if, percent, sentences
from regreport.data.dataset import Dataset
from regreport.data.screen.lost_rows import Difference
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import Check
from regreport.diagnostics.naming import column_axis, response_name, value_texts
from regreport.diagnostics.plots.gaps import Shares, imputed_shares, patterns
from regreport.story.findings.imputing import (
    at_random_sentence,
    change_clause,
    imputed_clause,
    left_out_sentence,
    value_name,
)
from regreport.story.findings.topics import Topic

MOST_PATTERNS, MOST_PANELS = 8, 4


def _lost(_: Evidence, dataset: Dataset, names: Sequence[str]) -> str:
    lost = dataset.rows_with_gaps
    each = listing((f"{name} ({dataset.columns[name].missing:,})" for name in names), 5)
    if dataset.imputation:
        others = [name for name in names if name not in dataset.imputation.draws[0]]
        each = f"{listing(others or names, 5, 'or')}, which is not imputed"
    verb = "was" if lost == 1 else "were"
    return f"{count(lost, 'row')} ({percent(lost / dataset.rows_read)}) {verb} left out for a gap in {each}."


def _doubt(evidence: Evidence, check: Check) -> str:
    dataset = evidence.fit.dataset
    if dataset.imputation:
        return (
            f"Rows with a gap in {listing(check.terms, 3, 'or')} are unlike the rest in a way that filling "
            "gaps cannot make up for, so the findings may not hold for them."
        )
    return (
        f"Of {dataset.rows_read:,} rows, {dataset.rows_dropped:,} were left out, mostly "
        f"for a gap in {listing(check.terms, 3, 'or')}. They differ from the rest, so the findings may not "
        "hold for them."
    )


def _inapplicable(evidence: Evidence, found: tuple[str, str, object], was_imputed: bool) -> str:
    name, other, value = found
    return (
        f"The gaps in {name} are the rows where {other} is {value_name(evidence.fit.dataset, other, value)}, "
        f"so it may not apply there{'' if was_imputed else ', and was not imputed'}. If so, give those "
        "rows a value of their own, such as 0."
    )


def _phrases(found: Sequence[Difference]) -> str:
    return "; ".join(each.phrase for each in found)


def _alike(_: Evidence, found: Sequence[Difference], is_all: bool) -> str:
    names = listing(
        [*(each.name for each in found), *only_if(is_all, "any other predictor known for them")],
        conjunction="or",
    )
    return f"The rows with gaps show no clear difference in {names} ({_phrases(found)})."


def _pattern_chart(dataset: Dataset) -> Chart | None:
    found = patterns(dataset)
    if len(found) < 2:
        return None
    labels = [listing(names, 3) for names, _ in found[:MOST_PATTERNS]]
    shares = np.array([share for _, share in found[:MOST_PATTERNS]])
    bars = Bars(np.arange(float(len(labels))), shares)
    panel = Panel(Axis("Share of the rows with gaps", style="percent"), Axis(categories=labels), [bars])
    look_for = (
        "Each bar is the rows that lack just those columns. Gaps that come together often share a cause."
    )
    shows = sentences(
        f"The commonest pattern is {labels[0]}, in {percent(shares[0])} of the rows with gaps.",
        len(found) > len(labels) and f"Only {len(labels)} of {len(found):,} patterns are drawn.",
    )
    return Chart("gaps", "The pattern of gaps", [panel], look_for, shows)


def _shares_panel(dataset: Dataset, found: Shares) -> Panel:
    share, at = Axis("Share of values", style="percent"), found.middles
    marks: list[Mark] = [
        Line(at, found.observed, "data", "Observed", markers=True),
        Line(at, found.imputed, "repair", "Imputed", dashed=True, markers=True),
    ]
    if not found.levels:
        return Panel(column_axis(dataset.columns[found.name]), share, marks)
    marks = [Points(found.observed, at, "data", "Observed"), Points(found.imputed, at, "repair", "Imputed")]
    return Panel(share, Axis(found.name, categories=found.levels), marks)


def _shares_sentence(dataset: Dataset, found: Shares) -> str:
    if found.levels:
        place = int(np.abs(found.imputed - found.observed).argmax())
        drawn, seen = percent(found.imputed[place]), percent(found.observed[place])
        return f'{found.name} is "{found.levels[place]}" in {drawn} of imputed values against {seen}.'
    seen, drawn = value_texts(found.means, dataset.columns[found.name], 3)
    return f"Imputed values of {found.name} average {drawn}, and observed ones {seen}."


def _imputed_chart(dataset: Dataset) -> Chart | None:
    if not (found := imputed_shares(dataset)[:MOST_PANELS]):
        return None
    look_for = (
        "The two may differ where the rows with gaps differ from the rest. Ask whether the imputed values "
        "are plausible for such rows."
    )
    panels = [_shares_panel(dataset, each) for each in found]
    shows = (_shares_sentence(dataset, e) for e in found)
    return Chart("imputed", "Imputed values against observed ones", panels, look_for, " ".join(shows))


MISSING_VALUES = Topic(
    name="missing_values",
    title="Missing values",
    cause="rows that were lost to missing values",
    doubt=_doubt,
    figures=lambda e, *_: [_pattern_chart(e.fit.dataset.complete), _imputed_chart(e.fit.dataset)],
    says={
        "complete": "No row was lost to a missing value.",
        "imputed": lambda _, dataset: f"{imputed_clause(dataset)}.",
        "lost": _lost,
        "pattern": lambda _, names, share: (
            f"Of the rows with gaps, {percent(share)} lack {listing(names, 5)} together."
        ),
        "unlike": lambda _, found: f"The rows with gaps differ from the rest: {_phrases(found)}.",
        "alike": _alike,
        "few": "So few are unlikely to change a conclusion.",
        "tried": lambda _, imputed: (
            f"Multiple imputation {change_clause(imputed.fit.dataset, imputed.change)}."
        ),
        "slow": "Imputing this table would be slow, so it was not tried: --impute 20 asks for it.",
        "unsuited": "This kind of fit does not take --impute, so the gaps were not filled.",
        "refused": lambda _, reason: f"The gaps could not be imputed: {reason}",
        "inapplicable": _inapplicable,
        "piled": lambda _, name, share: (
            f"Of the imputed values of {name}, {percent(share)} are the least or the greatest that was "
            "observed. The true ones may lie further out, where imputation cannot go."
        ),
        "beyond": lambda evidence, name, share: (
            f"Of the rows that lack {name}, {percent(share)} have a more extreme "
            f"{response_name(evidence.fit)} than any other row. Imputation stays within the observed {name}, "
            "so its curve may be too steep."
        ),
        "at random": lambda evidence, tipping: at_random_sentence(evidence.fit, tipping),
        "left out": lambda evidence, needed: left_out_sentence(evidence.fit, needed),
    },
)
