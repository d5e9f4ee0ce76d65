"""Trends that were not parallel, take-up whose timing misleads, and one unit that decides."""

from dataclasses import replace

from regreport.core.document import Cell, Table
from regreport.core.words import cell, count, number, percent, sentences
from regreport.data.subsets import row_labels
from regreport.diagnostics.designs.event_study import EventStudy, Step
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import Check
from regreport.diagnostics.naming import interval_text, level_text
from regreport.inference.fit import Fit
from regreport.story.findings.topics import Topic

AGAINST = {"never": "never treated", "later": "not yet treated", "earlier": "already treated"}
CLOSE = 0.25  # of the shift: how near the decomposition must come to the usual estimate to be told


def on_scale(fit: Fit) -> str:
    """What the gaps of an event study are differences in."""
    return fit.outcome.say("{link}")


def _decomposes(study: EventStudy) -> bool:
    whole = sum(kind.weight * kind.estimate for kind in study.comparisons)
    miss = abs(whole - study.effect.estimate - study.shift.estimate)
    return bool(study.comparisons) and miss <= CLOSE * max(abs(study.shift.estimate), study.effect.std_error)


def _reach(evidence: Evidence, study: EventStudy) -> str:
    drift = study.drift
    return (
        f"would show as an effect of {number(drift.estimate)} on {on_scale(evidence.fit)} "
        f"({level_text(evidence.fit)} CI {interval_text(drift.conf_low, drift.conf_high)}), beside an "
        f"estimate of {number(study.effect.estimate)}"
    )


def _drift(evidence: Evidence, study: EventStudy, step: Step | None) -> str:
    way = "rising" if study.drift.estimate > 0 else "falling"
    return (
        f"Before treatment, {evidence.fit.outcome.name} was already {way} in the treated units relative to "
        f"the others. Had that gone on, it alone {_reach(evidence, study)}."
    )


def _uneven(evidence: Evidence, study: EventStudy, step: Step) -> str:
    when = f"{count(-step.time, 'period')}{' or more' if step.is_pooled else ''}"
    return (
        f"The treated units did not keep step with the others beforehand: {when} before treatment, their "
        f"{on_scale(evidence.fit)} was {number(abs(step.gap.estimate))} "
        f"{'above' if step.gap.estimate > 0 else 'below'} its usual gap, beside an estimate of "
        f"{number(study.effect.estimate)}. They may have acted in advance, or been chosen for such a change."
    )


def _misled(evidence: Evidence, study: EventStudy) -> str:
    effect, kinds = study.effect.estimate, {kind.against: kind for kind in study.comparisons}
    wrong = kinds.pop("earlier", None)
    if wrong and _decomposes(study):
        fair = sum(kind.weight * kind.estimate for kind in kinds.values()) / (1 - wrong.weight)
        if (wrong.estimate - fair) * wrong.weight / study.shift.estimate > 1 / 3:
            return (
                f"The usual estimate of {number(effect + study.shift.estimate)} takes "
                f"{percent(wrong.weight)} of "
                "its weight from comparing units that take up the treatment with units that already had it. "
                "Those are false controls if their own effect is still changing: such comparisons give "
                f"{number(wrong.estimate)}, and those with untreated units {number(fair)}. With untreated "
                f"controls alone, and every treated row counted alike, the effect is {number(effect)}."
            )
    return sentences(
        f"The usual estimate of {number(effect + study.shift.estimate)} counts some treated rows far more "
        "than others, and their effects differ.",
        wrong and "It also compares units that take up the treatment with units that already had it.",
        study.timing.lapsed.any() and "It takes rows after a treatment has stopped for untreated ones.",
        "With untreated controls alone, and every treated row counted alike, the effect is "
        f"{number(effect)}.",
    )


def _comparisons(evidence: Evidence) -> Table | None:
    if not _decomposes(study := evidence.study):
        return None
    rows = [
        [AGAINST[k.against], Cell(percent(k.weight), k.weight), cell(k.estimate)] for k in study.comparisons
    ]
    note = (
        "Two-way fixed effects average all the comparisons of units that take up the treatment with units "
        "that stay as they are. This is exact for a balanced panel with no other terms (Goodman-Bacon)."
    )
    header = ["Compared with units that are", "Weight", "Estimate"]
    return Table("comparisons", "What two-way fixed effects compare", header, rows, note=note)


def _doubt(evidence: Evidence, check: Check) -> str:
    if evidence.study.periods_before == 1:
        return "With one period before the treatment, nothing shows that the two groups were moving alike."
    return "The data cannot show that the treated and the untreated were moving alike before the treatment."


PARALLEL_TRENDS = Topic(
    name="parallel_trends",
    title="Parallel trends",
    cause="trends that may not be parallel",
    plain=(
        "The treated were already moving apart from the others before the treatment, so the difference "
        "afterwards need not be its effect."
    ),
    doubt=_doubt,
    no_refit=(
        "No refit makes the groups comparable. Look for controls that moved with the treated units "
        "beforehand, or date the treatment from when it was announced."
    ),
    brief=lambda *_: "the treated units were moving apart from the others before treatment",
    says={
        "parallel": lambda evidence, study: (
            f"In up to {study.periods_before} periods before treatment, the treated units kept step with the "
            f"others. Any drift between them, carried on, {_reach(evidence, study)}."
        ),
        "slight": lambda evidence, study: (
            f"The treated units drifted from the others before treatment, but too little to matter: carried "
            f"on, that {_reach(evidence, study)}."
        ),
        "drift": _drift,
        "uneven": _uneven,
        "suggestive": "The evidence for that is suggestive, and not sure.",
        "noisy": lambda evidence, study: (
            f"The {study.periods_before} periods before treatment are too few or too noisy to tell whether "
            f"the trends were parallel. A drift in them, carried on, {_reach(evidence, study)}."
        ),
        "one_period": "One period before treatment is too few to tell whether the trends were parallel.",
        "few_units": lambda _, study: (
            f"With {count(study.treated_units, 'treated unit')} and "
            f"{count(study.control_units, 'untreated one')}, "
            "too few carry the comparison to tell a drift before treatment from chance. Judge the event "
            "study by eye."
        ),
        "unknown": (
            "Whether the trends were parallel cannot be told, since the model's other terms take up any "
            "drift before treatment, or vary only under it."
        ),
    },
)
STAGGERED_TIMING = Topic(
    name="staggered_timing",
    title="Timing of the treatment",
    cause="misleading comparisons between units treated at different times",
    formal="bias from staggered treatment",
    plain=(
        "The treatment began at different times and its effect was not constant. The usual method then "
        "misleads, partly because it uses those already treated as a yardstick for those treated later."
    ),
    doubt="The treatment began at different times, which may have misled this method.",
    figures=lambda evidence, *_: [_comparisons(evidence)],
    no_refit="Use --did, with a linear model and a treatment that is one 0/1 column.",
    brief=lambda *_: "the treatment starts at different times, and its effect is not constant",
    says={
        "misled": _misled,
        "suggestive": "That gap may be chance. --did gives the second estimate.",
        "harmless": lambda _, study: (
            "Units are treated at different times, but that makes no clear difference that matters. Two-way "
            f"fixed effects give {number(study.effect.estimate + study.shift.estimate)}, and untreated "
            f"controls alone {number(study.effect.estimate)}."
        ),
        "unknown": (
            "Units are treated at different times, which can mislead where the effect changes. The untreated "
            "rows are too few to check that."
        ),
    },
)


def _heavy(evidence: Evidence, row: int, share: float, pull: float) -> str:
    dataset = evidence.fit.dataset
    name = str(dataset.roles.cluster)
    cells = dataset.sample.loc[dataset.sample.index == row]
    own = row_labels(replace(dataset, label=dataset.columns[name]), cells)
    return (
        f"One {name}, {own[0] if own else f'that of row {row}'}, accounts for {percent(share)} of the "
        f"estimate's variance, and moves the effect on {on_scale(evidence.fit)} by about {number(pull, 2)}. "
        f"Row {row} has the largest part in it."
    )


INFLUENTIAL_UNITS = Topic(
    name="influential_units",
    title="Influential units",
    cause="one unit that sways the estimate",
    plain="The result rests largely on one unit, whose figures should be checked.",
    no_refit="Check that unit against its source, and report the estimate with and without it.",
    says={
        "few": "Too few units carry the estimate to call any one of them unusual.",
        "none": "No one unit sways the estimate.",
        "heavy": _heavy,
    },
)
