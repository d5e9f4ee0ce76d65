"""What imputing did to the answer, what it assumes, and how wrong that would have to be."""

from regreport.core.words import count, listing, number, percent
from regreport.data.dataset import Dataset
from regreport.diagnostics.measures.imputing import Change
from regreport.diagnostics.measures.readings import Reading
from regreport.diagnostics.measures.tipping import Departure, Tipping
from regreport.diagnostics.naming import in_units, response_name, value_text
from regreport.inference.fit import Fit
from regreport.inference.missing_information import imputed_of
from regreport.story.findings.families import words_of

SAME_WIDTH, LEAST_SHIFT = 0.05, 0.1
MOST_TIMES = 10
CLARITY = {1: "clearly positive", -1: "clearly negative", 0: "no longer clear"}


def imputed_clause(dataset: Dataset) -> str:
    assert dataset.imputation
    draws, rows = dataset.imputation.draws, len(dataset.imputed_rows)
    each = [f"{name} ({len(cells):,})" if len(draws[0]) > 1 else name for name, cells in draws[0].items()]
    where = f"{count(rows, 'row')} ({percent(rows / dataset.rows_used)})"
    return f"Missing values of {listing(each, 12)} in {where} were imputed {len(draws)} times"


def too_few_draws(fit: Fit) -> list[str]:
    if (found := imputed_of(fit)) is None or not found.too_few:
        return []
    return [
        f"With up to {percent(found.most_missing)} of the information missing, {found.draws} draws are too "
        f"few for steady standard errors and p-values. Use --impute {found.draws_needed} or more."
    ]


def change_clause(dataset: Dataset, change: Change) -> str:
    """Completes "Imputation ..."."""
    shift, narrower = f"{max(change.shift, LEAST_SHIFT):.1f} standard errors", 1 - 1 / change.narrowing
    rows = count(len(dataset.imputed_rows), "row")
    text = f"brings back {rows}, which moves the estimate for {change.name} by"
    little = "under" if change.shift < LEAST_SHIFT else "only"
    if change.moves:
        text = f"{text} {shift}"
    elif abs(narrower) >= SAME_WIDTH:
        width = f"{percent(abs(narrower))} {'narrower' if narrower > 0 else 'wider'}"
        text = f"{text} {little} {shift} and makes its interval {width}"
    else:
        text = f"{text} {little} {shift} and leaves its interval about as wide"
    before, after = change.signs
    return text if before == after else f"{text}, so that it is {CLARITY[after]}"


def _turned(answer: Reading) -> str:
    if answer.sign:
        return f"the effect of {answer.name} would no longer be {CLARITY[answer.sign]}"
    return f"an effect of {answer.name} would become clear"


def at_random_sentence(fit: Fit, tipping: Tipping | None, plain: bool = False) -> str:
    """Where `fit` itself is not imputed, it follows the sentence on what imputing does."""
    rows = len(fit.dataset.imputed_rows)
    subject = f"Filling the gaps of {count(rows, 'row')}" if rows else "That"
    given = f"given {_outcome(fit)} and the other columns"
    assumed = f"{subject} assumes that, {given}, missing values are like known ones"
    if tipping is None:
        return f"{assumed}."
    if tipping.departure:
        return f"{assumed}; {_turned(tipping.answer)} if {_departure(fit, tipping.departure, plain)}."
    shifted, moved = (
        [d for d in tipping.tried if (d.level is None) == is_shift] for is_shift in (True, False)
    )
    extremes = (
        [
            f"the missing values of {listing((d.column for d in shifted), 3, 'or')} were "
            f"{'far' if plain else _deviations(shifted[0].size)} higher or lower"
        ]
        if shifted
        else []
    )
    if moved:
        extremes.append(f"every gap in {listing((d.column for d in moved), 3, 'or')} held one common value")
    return (
        f"{assumed}; the conclusion on {tipping.answer.name} would stand even if {', or if '.join(extremes)}."
    )


def _outcome(fit: Fit) -> str:
    return fit.outcome.say(words_of(fit.family).outcome, response_name(fit))


def _deviations(size: float) -> str:
    return f"{abs(size):g} standard {'deviation' if abs(size) == 1 else 'deviations'}"


def _departure(fit: Fit, departure: Departure, plain: bool) -> str:
    name, column = departure.column, fit.dataset.columns[departure.column]
    if departure.level is not None:
        which = "all" if departure.size == 1 else f"a random {percent(departure.size)}"
        return f"{which} of the gaps in {name} were set to {value_name(fit.dataset, name, departure.level)}"
    amount = (
        f"{number(departure.amount, 2)} days" if column.kind == "date" else in_units(departure.amount, column)
    )
    size = amount if plain else f"{amount} ({_deviations(departure.size)})"
    return (
        f"the missing values of {name} were {size} {'higher' if departure.size > 0 else 'lower'} than assumed"
    )


def value_name(dataset: Dataset, name: str, value: object) -> str:
    return value_text(value, dataset.columns[name]) if isinstance(value, float) else f'"{value}"'


def left_out_sentence(fit: Fit, needed: tuple[Reading, float] | None) -> str:
    assumed = (
        f"Leaving rows out assumes that being left out does not depend on {_outcome(fit)} itself, given "
        "the predictors"
    )
    if needed is None:
        return f"{assumed}."
    answer, ratio = needed
    times = f"over {MOST_TIMES}" if abs(ratio) > MOST_TIMES else f"about {number(abs(ratio), 2)}"
    size = f"{'reversed, and ' if ratio < 0 else ''}{times} times as large as in the rest"
    return f"{assumed}; {_turned(answer)} if in those rows it were {size}."
