"""The parts of a report that are particular to logistic and multinomial models."""

import numpy as np

from regreport.analysis import Analysis
from regreport.core.document import Axis, Bars, Chart, Fact, Facts, Panel, Paragraph, Part, Section, present
from regreport.core.words import listing, number, percent, sentences
from regreport.diagnostics.naming import level_text, value_text
from regreport.diagnostics.plots.probabilities import MOST_PANELS
from regreport.inference.effects import sigmoid_of
from regreport.inference.fit import Fit
from regreport.inference.views.classification import class_scores
from regreport.story.effects.odds import by_size, change_table, effect_sentences, event_clause
from regreport.story.effects.plots import effect_chart
from regreport.story.effects.ratios import ratio_table
from regreport.story.kinds.base import Narrator, ranking_fact
from regreport.story.kinds.class_repairs import classes_before_after
from regreport.story.kinds.classification import classification_sections
from regreport.story.teaching.family import family_mathematics
from regreport.story.teaching.likelihood import classifier_mathematics
from regreport.story.voice import Voice

RARE = 0.25


def _sections(analysis: Analysis) -> list[Section]:
    return [_effects(analysis), *([] if analysis.fit.stopped_short else classification_sections(analysis))]


def _mathematics(fit: Fit) -> Section:
    is_logistic = fit.family.is_softmax and not fit.design.groups
    return classifier_mathematics(fit) if is_logistic else family_mathematics(fit)


def _facts(fit: Fit) -> list[Fact]:
    classes, sizes = fit.outcome.classes, fit.class_sizes
    if fit.outcome.event:
        detail = f"{percent(sizes[1] / sizes.sum())} of rows; against {classes[0]}"
        facts = [Fact("Event", classes[1], detail)]
    else:
        order = "each against" if fit.outcome.width > 1 else "in order, from"
        facts = [Fact("Classes", str(len(classes)), f"{order} {classes[0]}")]
    held_out, baseline = fit.accuracy.cross_validated, fit.accuracy.baseline
    if fit.stopped_short or np.isnan(held_out.log_loss):
        return facts
    return [
        *facts,
        ranking_fact("AUC on unseen rows", held_out.auc),
        Fact(
            "Called right",
            f"{1 - held_out.error_rate:.1%}",
            f"of unseen rows; {1 - baseline.error_rate:.1%} by always saying the commonest class",
        ),
        *_caught(fit),
        Fact(
            "Log loss",
            number(held_out.log_loss),
            f"on unseen rows; {number(baseline.log_loss)} with no predictors; lower is better",
        ),
    ]


def _caught(fit: Fit) -> list[Fact]:
    """With a rare event, nearly every row is called right by never calling it."""
    if not (fit.outcome.event and 0 < (found := class_scores(fit, 1)).share < RARE):
        return []
    cutoff = percent(fit.options.cutoff or 0.5)
    detail = f"of unseen rows where {event_clause(fit)}, calling it above a {cutoff} chance"
    return [Fact("Events caught", percent(found.recall), detail)]


def _headline_chart(analysis: Analysis, plain: bool) -> Chart:
    """The probability along the predictor that the answer is about."""
    fit, names = analysis.view, analysis.lead.shown or _ranked(analysis)
    if chart := effect_chart(Voice(fit, plain), names[:1], "headline"):
        return chart
    classes, sizes = fit.outcome.classes, fit.class_sizes
    shares = sizes / sizes.sum()
    bars = Bars(np.arange(len(classes), dtype=float), shares)
    return Chart(
        "headline",
        f"The classes of {fit.outcome.name}",
        [Panel(Axis("Share of rows", style="percent"), Axis(categories=classes), [bars])],
        "Without predictors, these shares are the best prediction for every row.",
        f"The commonest is {classes[int(sizes.argmax())]}, with {percent(shares.max())} of the rows.",
    )


def _ranked(analysis: Analysis) -> list[str]:
    return [move.effects[0].variable for move in by_size(analysis.view, analysis.moves)]


def _effects(analysis: Analysis) -> Section:
    fit = analysis.view
    classes, sizes = fit.outcome.classes, fit.class_sizes
    if fit.outcome.event:
        opening = (
            f"The model gives the probability that {event_clause(fit)} (the event, in {sizes[1]:,} of "
            f"{sizes.sum():,} rows) rather than {classes[0]} (the reference). The odds are that probability "
            "divided by its complement: 20% is odds of 1 to 4."
        )
    else:
        each = listing((f"{name} ({size:,} rows)" for name, size in zip(classes, sizes, strict=True)), 8)
        opening = f"The model gives a probability to each class of {fit.outcome.name}: {each}. " + (
            f"Its coefficients compare each class with {classes[0]}, the reference, so a class can gain on "
            f"{classes[0]} and still become less likely."
            if fit.outcome.width > 1
            else "They are taken in that order, and a positive coefficient favours the later ones."
        )
    parts: list[Part | None] = [Paragraph(opening)]
    if fit.stopped_short:
        parts.append(
            Paragraph("The fit did not converge, so no odds ratios or probabilities are given.", "warning")
        )
    elif found := analysis.moves:
        variables = _ranked(analysis)[:MOST_PANELS]
        parts += [change_table(fit, found), *_sigmoid(fit)]
        parts.append(
            effect_chart(Voice(fit), variables, "probability_curves") if len(variables) > 1 else None
        )
        parts.append(ratio_table(fit))
    return Section("probabilities", "Odds and probabilities", present(*parts))


def _sigmoid(fit: Fit) -> list[Part]:
    found = sigmoid_of(fit)
    if found is None:
        return []
    name, middle, scale = found.variable, found.midpoint.value, found.scale.value
    values = fit.dataset.sample[name]
    text = sentences(
        f"The curve is the sigmoid 1 / (1 + exp(−({name} − μ) / s)). It crosses 50% where {name} is "
        f"{value_text(middle, fit.dataset.columns[name], 3)}, and going from μ to μ + s takes it to 73%.",
        not values.min() <= middle <= values.max()
        and "That midpoint lies outside the data, so it is an extrapolation.",
        fit.solution.inference
        and np.isnan(found.scale.low)
        and "The slope could be zero, so neither figure has a bounded interval.",
    )
    level = level_text(fit)
    facts = [
        Fact(
            label,
            number(e.value, 4),
            "" if np.isnan(e.low) else f"{level} interval {number(e.low, 4)} to {number(e.high, 4)}",
        )
        for label, e in (("Midpoint μ", found.midpoint), ("Scale s", found.scale))
    ]
    return [
        Facts(facts),
        Paragraph(sentences(text, scale < 0 and "The scale is negative because the curve falls.")),
    ]


def _plain_facts(fit: Fit) -> list[Fact]:
    own, guess = fit.accuracy.cross_validated.error_rate, fit.accuracy.baseline.error_rate
    usual = f"{percent(1 - guess)} by always naming the commonest outcome"
    return (
        [Fact("Outcome predicted correctly", percent(1 - own), f"of new cases; {usual}"), *_caught(fit)]
        if own >= 0
        else []
    )


CLASSES = Narrator(
    facts=lambda analysis, plain: (_plain_facts if plain else _facts)(analysis.fit),
    sentences=effect_sentences,
    headline=_headline_chart,
    sections=_sections,
    mathematics=_mathematics,
    before_after=classes_before_after,
    compared={"log_loss": "Log loss", "brier": "Brier score", "auc": "AUC"},
    compared_note=lambda _: "Lower is better for the log loss and the Brier score, and higher for the AUC.",
)
