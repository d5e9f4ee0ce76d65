"""What did missing values cost, and were the lost rows like the rest?"""

from __future__ import annotations

from collections import Counter

from regreport.core.words import count, listing, percent
from regreport.diagnostics.checks.base import Checker
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import Check

NAME = "missing_values"
MANY_LOST = 0.1  # of the rows: fewer can move a conclusion only if they are extreme
SUFFIX = " is missing"


def check_missing_values(evidence: Evidence) -> Check:
    dataset = evidence.fit.dataset
    lost = sum(dropped.count for dropped in dataset.dropped if dropped.reason.endswith(SUFFIX))
    if not lost:
        return Check(NAME, "pass", "No row was lost to a missing value.")
    gaps = Counter({name: dataset.columns[name].missing for name in dataset.roles.required})
    names, share = [name for name, size in gaps.most_common() if size], lost / dataset.rows_read
    each = listing((f"{name} ({gaps[name]:,})" for name in names), 5)
    summary = (
        f"{count(lost, 'row')} ({percent(share)}) {'was' if lost == 1 else 'were'} left out for a gap in "
        f"{each}."
    )
    if dataset.unlike:
        summary += f" They differ from the rest: {dataset.unlike}."
    elif lost >= 5:
        summary += " In what is known of them, they look like the rest."
    if share < MANY_LOST:
        return Check(
            NAME,
            "note" if dataset.unlike else "pass",
            f"{summary} So few are unlikely to change a conclusion.",
            tuple(names),
        )
    summary += (
        f" Intervals are about {percent((1 - share) ** -0.5 - 1)} wider for it. The effects are biased "
        f"if whether a value is missing depends on {evidence.fit.outcome.name} itself, which the rows used "
        "cannot show."
    )
    return Check(NAME, "note", summary, tuple(names), harms=("effects",) if dataset.unlike else ())


MISSING_VALUES = Checker(
    name=NAME,
    title="Missing values",
    cause="rows that were lost to missing values",
    judge=check_missing_values,
)
