"""The parts of a report that are particular to a time to an event."""

import math

from regreport.analysis import Analysis
from regreport.core.document import Fact, Paragraph, Section, Table, present
from regreport.core.words import cells, interval_header, listing, number, sentences
from regreport.diagnostics.naming import sample_note
from regreport.inference.events.curves import overall_curve, times_family
from regreport.inference.fit import Fit
from regreport.story.effects.ratios import ratio_table
from regreport.story.events.charts import before_after, survival_chart
from regreport.story.events.mathematics import censored_mathematics
from regreport.story.events.sentences import effect_sentences
from regreport.story.findings.times import chance_name, lasting, time_name, when
from regreport.story.kinds.base import Narrator, accuracy_rows, ranking_fact
from regreport.story.tables import without_empty_columns


def _facts(analysis: Analysis, plain: bool) -> list[Fact]:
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
    if plain or fit.stopped_short or not fit.design.formula.predictors:
        return facts
    own, guess = fit.accuracy.cross_validated, fit.accuracy.baseline
    if own.concordance >= 0:
        facts.append(ranking_fact("Concordance on unseen rows", own.concordance))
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
    fit = analysis.view
    rows = [
        [
            chance.term,
            *cells([v for own in (chance, time) for v in (own.estimate, own.conf_low, own.conf_high)]),
        ]
        for chance, time in zip(found.chances, found.times, strict=True)
    ]
    ends = interval_header(fit.options.level)
    note = (
        f"{found.variable} is set to each {'quartile' if found.is_number else 'value'} in every row, and "
        "the curves are averaged. The mean time is the area under a curve up to then (the restricted "
        f"mean), in the units of {time_name(fit)}."
        + (" It is averaged over the sample." if fit.dataset.sampled else "")
    )
    header = [found.variable, "Chance of no event", *ends, "Mean time with no event", *ends]
    return without_empty_columns(Table("restricted_means", f"By {when(fit)}", header, rows, note=note))


def _sections(analysis: Analysis) -> list[Section]:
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
    parts = present(Paragraph(opening), ratio_table(fit), _horizon_table(analysis))
    return [Section("survival", "Ratios, chances and times", parts)]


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
    rows = accuracy_rows(fit.accuracy, "No predictors", lambda s: cells([s.concordance, s.brier]))
    note = sentences(
        f"{_scores_note(fit)} Rows were held out by {fit.dataset.folds.description}.", sample_note(fit)
    )
    return without_empty_columns(
        Table("accuracy", "Prediction", ["Predictions", "Concordance", "Brier score"], rows, note=note)
    )


EVENTS = Narrator(
    facts=_facts,
    sentences=effect_sentences,
    headline=survival_chart,
    sections=_sections,
    mathematics=lambda fit: None if fit.stopped_short else censored_mathematics(fit),
    before_after=before_after,
    compared={"concordance": "Concordance", "brier": "Brier score"},
    compared_note=_scores_note,
    accuracy_table=_accuracy_table,
)
