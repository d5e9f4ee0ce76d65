"""How well a model of classes calls rows that it has not seen."""

from dataclasses import replace

from regreport.analysis import Analysis
from regreport.core.document import Paragraph, Part, Section, Table, present
from regreport.core.words import cells, number, percent, sentences
from regreport.data.dataset import Dataset
from regreport.diagnostics.plots.probabilities import confusion_table, roc_chart
from regreport.inference.fit import Fit
from regreport.inference.held_out import held_out_calls
from regreport.inference.views.classification import class_scores, held_out_chances
from regreport.story.effects.boundary import boundary_chart
from regreport.story.kinds.base import ranking_text

LEAST_GAIN = 0.005  # of the log loss


def classification_sections(analysis: Analysis) -> list[Section]:
    fit, test = analysis.fit, analysis.test_rows
    accuracy, classes, cutoff = fit.accuracy, fit.outcome.classes, fit.options.cutoff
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
        _confusion_fitted(fit) if cutoff else None,
        boundary_chart(fit),
        roc_chart(y, chances, classes, cases=cases),
        _per_class(fit) if len(classes) > 2 else None,
    ]
    return [Section("classification", "How well it classifies", present(*parts))]


def _confusion_on(fit: Fit, test: Dataset) -> Table:
    y, calls, cases = held_out_calls(fit, test)
    title = f"Confusion matrix, on the rows of {test.name}"
    return confusion_table(y, calls, fit.outcome.classes, "confusion", cases, fit.options.cutoff, title)


def _confusion_fitted(fit: Fit) -> Table:
    sample, classes, title = fit.problem.sample, fit.outcome.classes, "Confusion matrix, on the rows fitted"
    return confusion_table(
        sample.y, fit.means, classes, "confusion_fitted", sample.cases, fit.options.cutoff, title
    )


def _per_class(fit: Fit) -> Table:
    found = {name: class_scores(fit, k) for k, name in enumerate(fit.outcome.classes)}
    rows = [
        [name, percent(s.share), number(s.log_loss), ranking_text(s.auc), ranking_text(s.average_precision)]
        for name, s in found.items()
    ]
    return Table(
        "class_scores",
        "Each class against the rest",
        ["Class", "Share of rows", "Log loss", "AUC", "Average precision"],
        rows,
        note="On unseen rows. Guessing gives an average precision equal to the class's share.",
    )
