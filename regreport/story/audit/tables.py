"""An audit's tables: scores, bias, regions, the recalibration, held-out rows and stated coefficients."""

from collections.abc import Mapping

import numpy as np

from regreport.auditing.bias import Bias
from regreport.auditing.case import Case
from regreport.auditing.examination import Examination
from regreport.auditing.phrases import region_name
from regreport.auditing.predictions import Predictions
from regreport.core.document import Axis, Bars, Chart, Code, Panel, Paragraph, Part, Section, Table
from regreport.core.words import cells, count, listing, number, p_value, percent, sentences
from regreport.diagnostics.naming import level_text
from regreport.diagnostics.plots.probabilities import with_range
from regreport.families.scoring import Scores

MEASURES = {
    "rmse": "RMSE", "mae": "Average miss (MAE)", "log_loss": "Log loss", "brier": "Brier score",
    "error_rate": "Error rate", "auc": "AUC",
}  # fmt: skip
FOLDED_FROM, MOST_SHIFTS = 21, 12
LEAST_GAIN = 0.005


def _scores(key: str, title: str, columns: Mapping[str, Scores], note: str = "") -> Table:
    first = next(iter(columns.values()))
    names = [name for name in MEASURES if not np.isnan(getattr(first, name))]
    values = [[getattr(scores, name) for scores in columns.values()] for name in names]
    rows = [[MEASURES[name], *cells(row, 4)] for name, row in zip(names, values, strict=True)]
    note = f"Lower is better{', except for the AUC' if 'auc' in names else ''}. {note}".strip()
    return Table(key, title, ["Measure", *columns], rows, note=note)


def scores_table(case: Case) -> Table:
    predictions = case.predictions
    columns = {"Training rows" if case.tested else "As given": predictions.scores}
    columns["Guessing"] = predictions.baseline
    note = (
        f"Guessing gives every row {predictions.fit.family.scoring.guess} of these rows. Every row "
        "counts alike."
    )
    return _scores("accuracy", "Scores of the predictions", columns, note)


def bias_table(predictions: Predictions, bias: Bias) -> Table:
    rows = [
        ["Average of observed − predicted", with_range(bias.mean_error), "0"],
        ["Slope of observed on predicted", with_range(bias.slope), "1"],
    ]
    header = ["Measure", f"Value ({level_text(predictions.fit)} range)", "Ideal"]
    return Table(
        "bias", "Bias", header, rows, note="A slope under 1 means that the predictions are too extreme."
    )


def regions_table(examination: Examination) -> Table | None:
    predictions, rows = examination.predictions, []
    shown = number if predictions.fit.family.scoring.has_units else percent
    for region in examination.regions:
        where = region_name(predictions, region) + (f" (for {region.class_})" if region.class_ else "")
        rows.append([where, f"{region.rows:,}", shown(region.predicted), shown(region.observed)])
        rows[-1].append(p_value(region.p_value))
    note = (
        f"Groups and ranges of {count(len(examination.searched), 'column')} were tried, and p allows for "
        "that. A range's edges are rough, and its gap is somewhat overstated by having been chosen."
    )
    header = ["Where", "Rows", "Mean predicted", "Mean observed", "p"]
    return Table("regions", "Where the predictions are off", header, rows, note=note) if rows else None


def recalibration_sentence(case: Case) -> str:
    found = (predictions := case.examination.predictions).recalibration
    assert found is not None
    before, after = number(found.before.error), number(found.after.error)
    tested, name = int(predictions.recalibrated_rows.sum()), predictions.fit.family.scoring.name
    if tested < predictions.dataset.rows_used:
        name = f"{name} on the {count(tested, 'row')} that tested it"
    if not found.gain >= LEAST_GAIN:
        return f"A recalibration gains next to nothing or worse: the {name} goes from {before} to {after}."
    return f"A recalibration lowers the {name} by {percent(found.gain)}, from {before} to {after}."


def recalibration_parts(case: Case) -> list[Part]:
    predictions = case.examination.predictions
    if (found := predictions.recalibration) is None:
        return []
    fit = predictions.fit
    text = sentences(
        f"{recalibration_sentence(case)} Each row was predicted by a recalibration that left it out "
        f"({fit.dataset.folds.description}). It mends an overall bias, not a curve or a fault in one group.",
        case.foreign
        and not case.foreign.linear
        and not case.tested
        and "If the model was fitted to these rows, the gain will not carry over to new ones.",
    )
    columns = {"As given": found.before, "Recalibrated": found.after}
    parts: list[Part] = [Paragraph(text), _scores("recalibration", "Before and after", columns)]
    if case.recalibrates:
        parts.append(Code("\n".join(_rule(predictions)), "The recalibration, in Python"))
    return parts


def _rule(predictions: Predictions) -> list[str]:
    coefficients, classes = predictions.fit.solution.coefficients, predictions.outcome.classes
    first, second = (f"{value:.6g}" for value in coefficients[:2, 0])
    if not classes:
        return ["def recalibrated(predicted):", f"    return {first} + {second} * predicted"]
    lines = [
        "import numpy as np",
        "",
        "",
        "def recalibrated(probability):",
        "    p = np.clip(np.asarray(probability, float), 1e-9, 1 - 1e-9)",
    ]
    if len(predictions.columns) == 1:
        return [*lines, f"    return 1 / (1 + np.exp(-({first} + {second} * np.log(p / (1 - p)))))"]
    return [
        *lines,
        "    x = np.column_stack([np.ones(len(p)), np.log(p[:, 1:] / p[:, :1])])",
        "    odds = np.exp(x @ "
        f"np.array({np.round(np.c_[np.zeros(len(coefficients)), coefficients], 6).tolist()}))",
        "    return odds / odds.sum(axis=1, keepdims=True)",
    ]


def held_out_parts(case: Case, check: str) -> list[Part]:
    found = case.held_out
    if found and check == "held_out":
        columns = {"Training": found.training, "Held out": found.scores, "Guessing, held out": found.baseline}
        return [_scores("held_out", "Training and held-out rows", columns)]
    if not (found and check == "shift"):
        return []
    shifts = found.shifts[:MOST_SHIFTS]
    at, lengths = np.arange(float(len(shifts))), np.array([shift.distance for shift in shifts])
    real = np.array([shift.is_real for shift in shifts])
    marks = [Bars(at[~real], lengths[~real], "data"), Bars(at[real], lengths[real], "alert", "Beyond chance")]
    axes = Axis("Distance", limits=(0, max(0.3, 1.05 * lengths.max())), style="percent")
    panel = Panel(axes, Axis(categories=[s.column for s in shifts]), [m for m in marks if len(m.at)])
    moved = listing(shift.column for shift in shifts if shift.is_real)
    rows = [[s.column, s.training, s.held_out, percent(s.distance), p_value(s.p_value)] for s in shifts]
    header = ["Predictor", "Training", "Held out", "Distance", "p"]
    return [
        Chart(
            "shift",
            "How far each predictor has moved",
            [panel],
            "The distance is the share of rows that would have to move, at least, for the two sets to match.",
            f"Beyond chance: {moved}." if moved else "None is both beyond chance and large.",
        ),
        Table(
            "shift",
            "Predictors in the two sets",
            header,
            rows,
            (0, 1, 2),
            "p allows for the number of columns.",
        ),
    ]


def stated_part(case: Case) -> Part:
    stated, rebuilt = case.coefficients, case.rebuilt if case.analysis else None
    columns = {"Estimate": [c.estimate for c in stated]}
    own_errors = bool(case.foreign and case.foreign.linear and case.foreign.linear.covariance)
    if own_errors:
        columns["Std. error"] = [c.std_error for c in stated]
    if rebuilt and rebuilt.refit.solution.infinite is None and rebuilt.refit.solution.estimable.all():
        is_gee = case.foreign and case.foreign.linear and case.foreign.linear.correlation
        columns["Refit, rows independent" if is_gee else "Refit by regreport"] = rebuilt.refitted.tolist()
    values = list(zip(*columns.values(), strict=True))
    names = [f"[{c.class_}] {c.term}" if c.class_ else c.term for c in stated]
    rows = [[name, *cells(row, 4)] for name, row in zip(names, values, strict=True)]
    note = sentences(
        "Under the model's own names, and on its own columns after any transforming steps.",
        stated[0].class_ and "Each class is set against the first.",
    )
    table = Table(
        "stated",
        "Coefficients as stated",
        ["Term", *columns],
        rows,
        note=note,
    )
    if len(rows) < FOLDED_FROM:
        return table
    return Section("all-stated", f"All {len(rows):,} coefficients as stated", [table], folded=True)
