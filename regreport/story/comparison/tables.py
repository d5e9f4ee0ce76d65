"""The tables of a comparison. Models are numbered from 1 in the order given."""

import math
from collections.abc import Sequence

from regreport.comparison.contest import Candidate, Contest
from regreport.core.document import Table
from regreport.core.words import cell, number, p_cell
from regreport.diagnostics.naming import response_amount, response_name
from regreport.inference.fit import Fit
from regreport.inference.smearing import is_curved

MOST_SIDE_BY_SIDE, MOST_TERMS, MOST_RANKED = 6, 150, 12


def error_text(error: float, fit: Fit) -> str:
    return response_amount(error, fit) if fit.family.scoring.has_units else number(error)


def model_name(contest: Contest, place: int) -> str:
    return f"model {place + 1}, {contest.candidates[place].name}"


def standing(contest: Contest, place: int) -> str:
    candidate = contest.candidates[place]
    if place == contest.winner:
        return "winner"
    if candidate.clearly_worse:
        return "worse"
    return "unknown" if math.isnan(candidate.gap.low) else "within noise" if candidate.gap.size else "equal"


def ranking_table(contest: Contest, plain_words: bool = False) -> Table:
    """The best few, with no more columns than a terminal has room for."""
    candidates = contest.candidates
    errors = [candidate.validation.error for candidate in candidates]
    order = sorted(range(len(errors)), key=lambda place: (place != contest.winner, errors[place]))
    shown = sorted(order[:MOST_RANKED])
    measure = "Error" if plain_words else f"Validation {candidates[0].fit.family.scoring.name}"
    return Table(
        "ranking",
        "The models" if len(shown) == len(order) else f"The best {len(shown)} of {len(order)} models",
        ["No.", "Model", measure, "Standing"],
        [[str(p + 1), candidates[p].name, number(errors[p], 4), standing(contest, p)] for p in shown],
        (0, 1, 3),
        highlight=shown.index(contest.winner),
    )


def candidates_table(contest: Contest) -> Table:
    fit, rows, values = contest.candidates[0].fit, [], []
    for place, candidate in enumerate(contest.candidates):
        errors = [candidate.training.error, candidate.validation.error]
        criteria = [candidate.aic, candidate.bic]
        cells = [number(candidate.parameters), *(number(e, 4) for e in errors), *map(_criterion, criteria)]
        rows.append([str(place + 1), candidate.name, *cells, standing(contest, place)])
        values.append([None, None, candidate.parameters, *errors, *criteria, None])
    measure = fit.family.scoring.name
    return Table(
        "comparison",
        "Every model",
        [
            "No.",
            "Model",
            "Parameters",
            f"Training {measure}",
            f"Validation {measure}",
            "AIC",
            "BIC",
            "Standing",
        ],
        rows,
        (0, 1, 7),
        " ".join(_notes(contest.candidates)),
        contest.winner,
        values,
    )


def _criterion(value: float) -> str:
    return f"{value:,.1f}".replace("-", "−") if math.isfinite(value) else "–"


def _notes(candidates: Sequence[Candidate]) -> list[str]:
    fits = [candidate.fit for candidate in candidates]
    notes = ["Lower is better throughout. AIC and BIC come from the training rows alone."]
    if any(fit.outcome.scale and fit.outcome.scale.steps for fit in fits):
        notes.append(
            f"Errors, AIC and BIC all refer to {response_name(fits[0])} itself, so they can be compared "
            "across transforms of it."
        )
    if any(map(is_curved, fits)):
        notes.append("A prediction taken back from a transform is a median, which RMSE does not favour.")
    if any(fit.options.penalty for fit in fits):
        notes.append("A penalized model counts its effective parameters, so its AIC and BIC are approximate.")
    if any(math.isnan(candidate.aic) for candidate in candidates):
        notes.append("A dash marks a fit that has no finite likelihood.")
    return notes


def nested_table(contest: Contest) -> Table | None:
    tests = contest.nested_tests
    if not tests:
        return None
    return Table(
        "nested-tests",
        "Does the larger model add anything?",
        ["Models", "Test", "Statistic", "Parameters added", "p"],
        [
            [
                f"{t.larger + 1} against {t.smaller + 1}",
                t.kind,
                cell(t.statistic),
                cell(t.df),
                p_cell(t.p_value),
            ]
            for t in tests
        ],
        (0, 1),
        "Each model against the largest one that it contains, on the training rows. A small p says that the "
        "extra terms are real, if the larger model's assumptions hold; it does not say that they matter. The "
        "p-values are not adjusted for their number.",
    )


def estimates_table(contest: Contest) -> Table:
    candidates = contest.candidates
    order = sorted(
        range(len(candidates)),
        key=lambda p: (p not in (contest.winner, contest.simplest), candidates[p].validation.error),
    )
    shown = sorted(order[:MOST_SIDE_BY_SIDE])
    columns = [
        {f"{c.class_}: {c.label}" if c.class_ else c.label: c for c in candidates[place].fit.without_baseline}
        for place in shown
    ]
    labels = list(dict.fromkeys(label for column in columns for label in column))
    rows, values = [], []
    for label in labels[:MOST_TERMS]:
        found = [column.get(label) for column in columns]
        rows.append([label, *(_cell(c.estimate, c.std_error) if c else "" for c in found)])
        values.append([None, *(c.estimate if c else None for c in found)])
    fits = [candidates[place].fit for place in shown]
    if len({fit.outcome.name for fit in fits}) > 1:
        rows.insert(0, ["Response", *(fit.outcome.name for fit in fits)])
        values.insert(0, [None] * (len(fits) + 1))
    notes = ["Estimates on the training rows, with standard errors in brackets where there are any."]
    if any(fit.design.evaluator.bases for fit in fits):
        notes.append(
            "A basis's columns are each model's own, so one row may mean different things across models."
        )
    if len(shown) < len(candidates):
        notes.append(f"These are {len(shown)} of the {len(candidates)} models; the JSON result has them all.")
    if len(labels) > MOST_TERMS:
        notes.append(f"Only the first {MOST_TERMS} of {len(labels):,} terms are listed.")
    header = ["Term", *(f"Model {place + 1}" for place in shown)]
    return Table("side-by-side", "Estimates", header, rows, note=" ".join(notes), values=values)


def _cell(estimate: float, error: float) -> str:
    return f"{number(estimate)} ({number(error, 2)})" if math.isfinite(error) else number(estimate)
