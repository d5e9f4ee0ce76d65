"""Hazards that are not proportional, a wrong distribution, and chances at the horizon that are off."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from regreport.core.document import Axis, Band, Chart, Intervals, Line, Mark, Panel, Rule, Table
from regreport.core.words import cell, count, listing, p_cell, percent, sentences
from regreport.diagnostics.events.calibration import HorizonCalibration, horizon_calibration
from regreport.diagnostics.events.distribution import misfit_of
from regreport.diagnostics.events.hazards import Drift
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.naming import interval_name, sample_note, term_label
from regreport.diagnostics.plots.hazards import ratio_courses
from regreport.diagnostics.plots.residuals import BAND
from regreport.inference.events.ratios import Ratio
from regreport.inference.fit import Fit, critical_value
from regreport.story.findings.times import chance_name, course, move_text, ratio_text, time_name, when
from regreport.story.findings.topics import Figures, Topic
from regreport.story.findings.wording import points, times

MOST_TESTS = 100


def _named(drifts: Sequence[Drift]) -> str:
    return listing(dict.fromkeys(" × ".join(drift.term.variables) for drift in drifts), 4)


def _changes(evidence: Evidence, early: Ratio, late: Ratio, change: float, others: Sequence[Drift]) -> str:
    fit = evidence.fit
    return sentences(
        f"The effect of {early.variable} {course(early, late) or 'changes'} after "
        f"{when(fit, change, about=True)}: {move_text(fit, early)}, the hazard ratio is "
        f"{ratio_text(early.value)} up to then, and {ratio_text(late.value)} "
        f"after{', on a sample of the rows' if fit.dataset.sampled else ''}.",
        others and f"That of {_named(others)} changes over time too.",
    )


def _ratio_chart(evidence: Evidence) -> Chart | None:
    fit = evidence.fit
    if not (found := ratio_courses(evidence.proportionality)):
        return None
    panels = [
        Panel(
            Axis(time_name(fit)),
            Axis("Hazard ratio", log=True),
            [
                Rule("y", 1.0),
                Band(own.times, own.low, own.high, legend=BAND),
                Line(own.times, own.ratios, legend="Around that time"),
            ],
            fit.design.labels[own.column] + ("" if own.is_indicator else ", per standard deviation"),
        )
        for own in found
    ]
    out = [fit.design.labels[own.column] for own in found if own.escapes]
    look_for = (
        "The line smooths the scaled Schoenfeld residuals, and so follows the hazard ratio over time. If "
        "that is constant, the line stays inside the band. At 1 there is no effect."
    )
    shows = f"The line leaves the band for {listing(out)}." if out else "Each line stays inside its band."
    return Chart("schoenfeld", "Hazard ratios over time", panels, look_for, shows, bool(out))


def _hazard_figures(evidence: Evidence, *_: object) -> Figures:
    found = evidence.proportionality
    tests = [(term_label(d.term), d.statistic, d.df, d.p_value) for d in found.drifts[:MOST_TESTS]]
    tests += [("All terms together", *found.overall)] if tests[1:] else []
    rows = [[name, cell(statistic), cell(df), p_cell(chance)] for name, statistic, df, chance in tests]
    note = (
        "Grambsch and Therneau's tests, against time on Kaplan-Meier's scale. The verdict also asks how "
        "large a change is."
    )
    return [
        _ratio_chart(evidence),
        Table("schoenfeld_tests", "Tests of a constant ratio", ["Term", "χ²", "df", "p"], rows, note=note),
    ]


PROPORTIONAL_HAZARDS = Topic(
    name="proportional_hazards",
    title="Proportional hazards",
    cause="an effect that changes over time",
    plain=lambda _, check: (
        f"For {listing(check.terms, 4)}, the effect is not the same early and late, which one number cannot "
        "show."
    ),
    doubt=lambda _, check: f"The effect of {listing(check.terms, 4)} may not be the same early and late.",
    no_refit="Report the chances at the times that matter, rather than one hazard ratio.",
    brief=lambda _, check: f"the hazard ratio changes over time for {listing(check.terms, 4)}",
    figures=_hazard_figures,
    says={
        "no_ratio": "The model has no hazard ratio that could change over time.",
        "constant": "Nothing shows a hazard ratio to change over time.",
        "changes": _changes,
        "differs": lambda _, drifts: f"The effect of {_named(drifts)} changes over time.",
        "only_average": lambda *_, **__: (
            "One hazard ratio is only an average, which depends on how long the cases were followed."
        ),
        "suggestive": lambda _, drifts: (
            f"The effect of {_named(drifts)} may change over time, but the evidence is only suggestive. If "
            "so, its hazard ratio is an average."
        ),
        "within": lambda _, drifts: (
            f"The effect of {_named(drifts)} also changes within the periods, so each period's ratio is an "
            "average."
        ),
        "slight": lambda _, drifts: (
            f"The effect of {_named(drifts)} changes a little over time, but one hazard ratio is still a "
            "fair summary."
        ),
    },
)


def _misfit(evidence: Evidence, gap: float) -> str:
    fit = evidence.fit
    if fit.family.kind == "events":
        return (
            f"The times do not follow a {fit.family.title} distribution: its curve of survival is off by up "
            f"to {points(gap)}."
        )
    return (
        f"Before its limit, {fit.outcome.name} is not spread as a bell curve: the share beyond a value is "
        f"off by up to {points(gap)}. Tobit's estimates rest on that shape."
    )


def _misfit_chart(evidence: Evidence, *_: object) -> Figures:
    fit = evidence.on_sample
    if (found := misfit_of(fit)) is None or len(found.expected) < 2:
        return []
    ends = np.array([found.expected[-1], 1.0])
    marks: list[Mark] = [Line(ends, ends, "guide", dashed=True), Line(found.expected, found.observed)]
    panel = Panel(
        Axis("As the model has it", style="percent"),
        Axis("As observed", style="percent"),
        marks,
        equal_scales=True,
    )
    look_for = (
        "The share of the rows that go beyond each Cox-Snell residual, with censoring allowed for by "
        "Kaplan-Meier's method. If the distribution is right, the line follows the diagonal."
    )
    return [
        Chart(
            "distribution",
            "The assumed distribution against the observed",
            [panel],
            look_for,
            sentences(f"The widest gap is {points(found.gap)}.", sample_note(evidence.fit)),
        )
    ]


DISTRIBUTION = Topic(
    name="distribution",
    title="Distribution",
    cause="a distribution that does not fit",
    plain="The model assumes a pattern for how the outcome varies, and the data do not follow it.",
    no_refit="If being at the limit is a decision of its own, model it apart from the amount.",
    brief=lambda evidence, _: f"the {evidence.fit.family.title} model's distribution does not fit",
    figures=_misfit_chart,
    says={
        "too_few": "Too few values are free of censoring to judge their distribution.",
        "fits": lambda e: (
            f"Nothing shows a departure from the distribution that a {e.fit.family.title} model assumes."
        ),
        "misfit": _misfit,
        "rival": lambda _, title: f"A {title} one fits clearly better.",
        "slight": "That is too little to call for a repair.",
        "spread": lambda _, label, ratio: (
            f"The spread differs about {times(ratio)} along {label}, and the model takes it to be even. With "
            "censoring, that biases the estimates too."
        ),
    },
)


def _group(found: HorizonCalibration) -> str:
    worst = found.worst
    return (
        f"Among the {found.rows[worst]:,.0f} rows given about {percent(found.predicted[worst])}, it is "
        f"{percent(found.observed[worst])}."
    )


# For the topic of calibration.
AT_HORIZON: Mapping[str, str | Callable[..., str]] = {
    "spells": (
        "Rows with a start are only parts of a history, so they have no outcome at the horizon to compare "
        "with."
    ),
    "few_events": "Too few events come before the horizon to compare groups of predictions.",
    "holds": lambda e: f"On unseen rows, {chance_name(e.fit)} shows no clear departure from what happens.",
    "may_miss": lambda e, found: (
        f"On unseen rows, {chance_name(e.fit)} may be off, but the evidence is only suggestive. "
        f"{_group(found)}"
    ),
    "misses_slightly": lambda e, found: (
        f"On unseen rows, {chance_name(e.fit)} is off by {points(found.gap)} on average, too little to "
        "matter."
    ),
    "misses": lambda e, found: (
        f"On unseen rows, {chance_name(e.fit)} is off by {points(found.gap)} on average. {_group(found)}"
    ),
    "unseen_only": "It holds on the rows that were fitted, so what the model fits there does not carry over.",
}


def horizon_chart(fit: Fit) -> Chart | None:
    if (found := horizon_calibration(fit)) is None:
        return None
    reach = critical_value(fit.options.level, np.inf) * found.errors
    low, high = np.clip([found.observed - reach, found.observed + reach], 0, 1)
    ends = np.array([min(*low, *found.predicted), max(*high, *found.predicted)])
    marks: list[Mark] = [
        Line(ends, ends, "guide", dashed=True),
        Intervals(found.predicted, found.observed, low, high, horizontal=False),
    ]
    missed = int(np.sum(np.abs(found.observed - found.predicted) > reach))
    return Chart(
        "calibration_curve",
        f"Predicted against observed: {chance_name(fit)}",
        [
            Panel(
                Axis("Predicted", style="percent"),
                Axis("Observed", style="percent"),
                marks,
                equal_scales=True,
            )
        ],
        "Rows are grouped by the chance that a fit without them gives. Each mark is the group's "
        f"Kaplan-Meier estimate, which allows for censoring, with its {interval_name(fit)}. It should reach "
        "the dashed line.",
        sentences(
            f"Of {count(len(found.rows), 'group')}, {missed or 'none'} {'miss' if missed > 1 else 'misses'} "
            "the line.",
            sample_note(fit),
        ),
    )


def few_followed(evidence: Evidence, left: int, level: str) -> str:
    fit = evidence.fit
    who = (
        f"No row where {fit.options.focus} is {level} is"
        if level
        else f"Only {count(left, 'row')} {'is' if left == 1 else 'are'}"
        if left
        else "No row is"
    )
    return (
        f"{who} followed as far as {when(fit)}, so the chances then "
        f"{'are rough' if left else 'are an extrapolation'}. Choose an earlier --horizon."
    )
