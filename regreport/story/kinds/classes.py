"""The parts of a report that are particular to logistic and multinomial models."""

from dataclasses import replace

import numpy as np

from regreport.analysis import Analysis
from regreport.core.document import (
    Audience,
    Axis,
    Bars,
    Chart,
    Fact,
    Facts,
    Panel,
    Paragraph,
    Part,
    Section,
    Table,
)
from regreport.core.words import cells, listing, number, percent, sentences
from regreport.data.dataset import Dataset
from regreport.diagnostics.naming import value_text
from regreport.diagnostics.plots.probabilities import (
    MOST_PANELS,
    confusion_table,
    roc_chart,
)
from regreport.inference.effects import sigmoid_of
from regreport.inference.fit import Fit
from regreport.inference.held_out import held_out_calls
from regreport.inference.views.classification import class_scores, held_out_chances
from regreport.story.effects.boundary import boundary_chart
from regreport.story.effects.odds import (
    by_size,
    change_table,
    effect_sentences,
    odds_table,
    subject,
)
from regreport.story.effects.plots import effect_chart
from regreport.story.kinds.base import Narrator
from regreport.story.kinds.class_repairs import classes_before_after
from regreport.story.teaching.family import family_mathematics
from regreport.story.teaching.likelihood import mathematics
from regreport.story.voice import Voice

RARE = 0.25
LEAST_GAIN = 0.005  # of the log loss


def _sections(analysis: Analysis, audience: Audience) -> list[Section]:
    fit = analysis.fit
    sections = [_effects(analysis)]
    if not fit.stopped_short:
        sections += _accuracy(analysis)
    return (
        [
            *sections,
            (mathematics if fit.family.is_softmax and not fit.design.groups else family_mathematics)(fit),
        ]
        if audience == "student"
        else sections
    )


def _facts(analysis: Analysis) -> list[Fact]:
    fit = analysis.fit
    classes, sizes = fit.outcome.classes, fit.class_sizes
    if fit.outcome.event:
        facts = [
            Fact("Event", classes[1], f"{percent(sizes[1] / sizes.sum())} of rows; against {classes[0]}")
        ]
    else:
        facts = [
            Fact(
                "Classes",
                str(len(classes)),
                f"each against {classes[0]}" if fit.outcome.width > 1 else f"in order, from {classes[0]}",
            )
        ]
    held_out, baseline = fit.accuracy.cross_validated, fit.accuracy.baseline
    if fit.stopped_short or np.isnan(held_out.log_loss):
        return facts
    return [
        *facts,
        Fact("AUC on unseen rows", _fixed(held_out.auc), "0.5 is guessing, 1 is a perfect ranking"),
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
    detail = (
        f"of unseen rows where {subject(fit)}, calling it above a {percent(fit.options.cutoff or 0.5)} chance"
    )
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


def _fixed(value: float) -> str:
    return "–" if np.isnan(value) else f"{value:.3f}"


def _ranked(analysis: Analysis) -> list[str]:
    return [move.effects[0].variable for move in by_size(analysis.view, analysis.moves)]


def _effects(analysis: Analysis) -> Section:
    fit = analysis.view
    classes, sizes = fit.outcome.classes, fit.class_sizes
    if fit.outcome.event:
        opening = (
            f"The model gives the probability that {subject(fit)} (the event, in {sizes[1]:,} of "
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
        variables = [move.effects[0].variable for move in by_size(fit, found)][:MOST_PANELS]
        parts += [change_table(fit, found), *_sigmoid(fit)]
        parts.append(
            effect_chart(Voice(fit), variables, "probability_curves") if len(variables) > 1 else None
        )
        parts.append(odds_table(fit))
    return Section("probabilities", "Odds and probabilities", [part for part in parts if part])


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
    level = percent(fit.options.level)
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


def _accuracy(analysis: Analysis) -> list[Section]:
    fit, test = analysis.fit, analysis.test_rows
    accuracy, classes, sample, cutoff = (
        fit.accuracy,
        fit.outcome.classes,
        fit.problem.sample,
        fit.options.cutoff,
    )
    y, chances, cases = held_out_chances(fit)
    if not len(y):
        return []
    held_out, baseline = accuracy.cross_validated, accuracy.baseline
    gain = 1 - held_out.log_loss / baseline.log_loss
    verdict = (
        f"{percent(gain)} lower than with no predictors ({number(baseline.log_loss)})"
        if gain > LEAST_GAIN
        else f"hardly different from that with no predictors ({number(baseline.log_loss)})"
        if gain > -LEAST_GAIN
        else f"worse than with no predictors ({number(baseline.log_loss)})"
    )
    text = sentences(
        f"Each row here is predicted by a fit that left it out ({fit.dataset.folds.description}). The log "
        f"loss, which punishes confident mistakes most, is {number(held_out.log_loss)}: {verdict}.",
        fit.dataset.sampled
        and (
            "Those fits, the AUC, the curves and their confusion matrix rest on a sample of "
            f"{len(fit.sample):,} rows."
        ),
        (weights := fit.dataset.roles.weights) and f"Rows count in these scores by their {weights}.",
    )
    # The baseline's own AUC only measures how the folds differ, so guessing is shown in its place.
    columns = (held_out, accuracy.all_rows, replace(baseline, auc=0.5))
    measures = {"Log loss": "log_loss", "Brier score": "brier", "Error rate": "error_rate", "AUC": "auc"}
    values = [[getattr(scores, name) for scores in columns] for name in measures.values()]
    scores = Table(
        "classifier_scores",
        "Scores",
        ["Measure", "Unseen rows", "Rows fitted", "No predictors"],
        [[label, *cells(row)] for label, row in zip(measures, values, strict=True)],
        note=sentences(
            "Lower is better, except for the AUC.",
            not fit.outcome.event and "That is the mean over the classes, each against the rest.",
        ),
    )
    title = f"Confusion matrix, on {'the training rows, out of fold' if test else 'unseen rows'}"
    parts: list[Part | None] = [
        Paragraph(text),
        scores,
        _confusion_on(fit, test) if test else None,
        confusion_table(
            y, chances, classes, "confusion_folds" if test else "confusion", cases, cutoff, title
        ),
        confusion_table(
            sample.y,
            fit.means,
            classes,
            "confusion_fitted",
            sample.cases,
            cutoff,
            "Confusion matrix, on the rows fitted",
        )
        if cutoff
        else None,
        boundary_chart(fit),
        roc_chart(y, chances, classes, cases=cases),
        _per_class(fit) if len(classes) > 2 else None,
    ]
    return [Section("classification", "How well it classifies", [part for part in parts if part])]


def _confusion_on(fit: Fit, test: Dataset) -> Table:
    y, calls, cases = held_out_calls(fit, test)
    title = f"Confusion matrix, on the rows of {test.name}"
    return confusion_table(y, calls, fit.outcome.classes, "confusion", cases, fit.options.cutoff, title)


def _per_class(fit: Fit) -> Table:
    found = {name: class_scores(fit, k) for k, name in enumerate(fit.outcome.classes)}
    rows = [
        [name, percent(s.share), number(s.log_loss), _fixed(s.auc), _fixed(s.average_precision)]
        for name, s in found.items()
    ]
    return Table(
        "class_scores",
        "Each class against the rest",
        ["Class", "Share of rows", "Log loss", "AUC", "Average precision"],
        rows,
        note="On unseen rows. Guessing gives an average precision equal to the class's share.",
    )


def _plain_facts(shown: Analysis) -> list[Fact]:
    own, guess = shown.fit.accuracy.cross_validated.error_rate, shown.fit.accuracy.baseline.error_rate
    usual = f"{percent(1 - guess)} by always naming the commonest outcome"
    return (
        [Fact("Outcome predicted correctly", percent(1 - own), f"of new cases; {usual}"), *_caught(shown.fit)]
        if own >= 0
        else []
    )


CLASSES = Narrator(
    facts=_facts,
    plain_facts=_plain_facts,
    sentences=effect_sentences,
    headline=_headline_chart,
    sections=_sections,
    before_after=classes_before_after,
    compared={"log_loss": "Log loss", "brier": "Brier score", "auc": "AUC"},
    compared_note=lambda _: "Lower is better for the log loss and the Brier score, and higher for the AUC.",
)
