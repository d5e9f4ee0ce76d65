"""The parts of a report that are particular to a time to an event."""

import math

from regreport.analysis import Analysis
from regreport.core.document import Audience, Fact, Paragraph, Section, Table, present
from regreport.core.words import cells, listing, number, sentences
from regreport.diagnostics.naming import level_text, sample_note
from regreport.inference.events.curves import overall_curve, times_family
from regreport.inference.fit import Fit
from regreport.story.effects.odds import odds_table
from regreport.story.events.charts import before_after, survival_chart
from regreport.story.events.mathematics import censored_mathematics
from regreport.story.events.sentences import effect_sentences
from regreport.story.findings.times import chance_name, lasting, time_name, when
from regreport.story.kinds.base import Narrator
from regreport.story.tables import without_empty_columns


def _plain_facts(analysis: Analysis) -> list[Fact]:
    fit = analysis.fit
    family, statistics, median = times_family(fit), fit.statistics, overall_curve(fit).median
    facts = [
        Fact(
            "Events",
            f"{statistics.events:,}",
            f"{family.event_name}; {statistics.censored:,} rows end without one",
        )
    ]
    if median < math.inf:
        facts.append(Fact("Median time", lasting(fit, median), "by which half have had the event"))
    return facts


def _facts(analysis: Analysis) -> list[Fact]:
    fit, facts = analysis.fit, _plain_facts(analysis)
    own, guess = fit.accuracy.cross_validated, fit.accuracy.baseline
    if fit.stopped_short or not fit.design.formula.predictors:
        return facts
    if own.concordance >= 0:
        facts.append(
            Fact(
                "Concordance on unseen rows",
                f"{own.concordance:.3f}",
                "0.5 is guessing, 1 is a perfect ranking",
            )
        )
    if own.brier >= 0:
        facts.append(
            Fact(
                "Brier score",
                number(own.brier),
                f"at {when(fit)}, on unseen rows; {number(guess.brier)} with no predictors",
            )
        )
    return facts


def _horizon_table(analysis: Analysis) -> Table | None:
    if (found := analysis.survival) is None:
        return None
    fit, level = analysis.view, level_text(analysis.fit)
    rows = [
        [
            chance.term,
            *cells([v for own in (chance, time) for v in (own.estimate, own.conf_low, own.conf_high)]),
        ]
        for chance, time in zip(found.chances, found.times, strict=True)
    ]
    ends = [f"{level} low", f"{level} high"]
    note = (
        f"{found.variable} is set to each {'quartile' if found.is_number else 'value'} in every row, and "
        "the curves are averaged. The mean time is the area under a curve up to then (the restricted "
        f"mean), in the units of {time_name(fit)}."
        + (" It is averaged over the sample." if fit.dataset.sampled else "")
    )
    header = [found.variable, "Chance of no event", *ends, "Mean time with no event", *ends]
    return without_empty_columns(Table("restricted_means", f"By {when(fit)}", header, rows, note=note))


def _sections(analysis: Analysis, audience: Audience) -> list[Section]:
    fit = analysis.view
    if fit.stopped_short:
        return []
    family = times_family(fit)
    opening = sentences(
        f"The event is {family.event_name}.",
        family.others
        and (
            f"Rows with {listing(family.others, 4, 'or')} are censored: their event had not come when they "
            "were last seen."
        ),
        "The hazard is the rate of events among those still at risk."
        if family.has_baseline
        else "A time ratio above 1 means that the event comes later.",
        fit.design.change
        and (
            f"A ratio marked “after” multiplies its term's own, once {when(fit, fit.design.change)} has "
            "passed."
        ),
        not fit.options.horizon
        and (
            f"The horizon, {when(fit)}, is a round time near the median or as late as enough are followed. "
            "--horizon sets another."
        ),
    )
    sections = [
        Section(
            "survival",
            "Ratios, chances and times",
            present(Paragraph(opening), odds_table(fit), _horizon_table(analysis)),
        )
    ]
    return [*sections, censored_mathematics(analysis.fit)] if audience == "student" else sections


def _scores_note(fit: Fit) -> str:
    return sentences(
        "Concordance is how often, of two rows, the one given the higher risk has the event first.",
        not times_family(fit).has_starts
        and (
            f"The Brier score is the mean squared error of {chance_name(fit)}, weighted for censoring; "
            "lower is better."
        ),
    )


def _accuracy_table(fit: Fit) -> Table:
    entries = {
        "The model, on the rows it was fitted to": fit.accuracy.all_rows,
        "The model, on held-out rows": fit.accuracy.cross_validated,
        "No predictors, on held-out rows": fit.accuracy.baseline,
    }
    rows = [[name, *cells([scores.concordance, scores.brier])] for name, scores in entries.items()]
    note = sentences(
        f"{_scores_note(fit)} Rows were held out by {fit.dataset.folds.description}.", sample_note(fit)
    )
    return without_empty_columns(
        Table("accuracy", "Prediction", ["Predictions", "Concordance", "Brier score"], rows, note=note)
    )


EVENTS = Narrator(
    facts=_facts,
    plain_facts=_plain_facts,
    sentences=effect_sentences,
    headline=survival_chart,
    sections=_sections,
    before_after=before_after,
    compared={"concordance": "Concordance", "brier": "Brier score"},
    compared_note=_scores_note,
    accuracy_table=_accuracy_table,
)
