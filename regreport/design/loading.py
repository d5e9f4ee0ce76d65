"""From a source and the user's words to a dataset, a formula and options that use its own names."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from regreport.core.arrays import Mask
from regreport.core.errors import DataError, FormulaError, OptionError
from regreport.core.options import RATING_FAMILIES, ROLES, Options, variance_option
from regreport.core.words import count, listing
from regreport.data.dataset import Dataset, Dropped, Roles, Survey
from regreport.data.folds import FOLDS
from regreport.data.frequencies import expand, row_numbers
from regreport.data.loading import load_dataset
from regreport.data.read.contents import loose, quoted
from regreport.data.sampling import pick
from regreport.data.source import Source
from regreport.data.subsets import sampled_by_group, subset
from regreport.design.composites import term_asked
from regreport.design.evaluation import Evaluator
from regreport.design.expressions import Call, Expression, Variable, name_of, spell, variables_of
from regreport.design.formula import Formula, names_in, parse_formula
from regreport.design.instruments import variables_in
from regreport.design.ratings import non_answers, scored, text_column, with_order_stated
from regreport.design.subgroups import at_level, split_where


def mentioned(formulas: Sequence[str], options: Options) -> tuple[str, ...]:
    """The names that the header row should hold."""
    roles = filter(None, (getattr(options, role) for role in ROLES))
    return (*(name for text in (*formulas, options.zero_terms or "") for name in names_in(text)), *roles)


def named_columns(source: Source, texts: Iterable[str]) -> tuple[str, ...]:
    """Each text is a column or, if none has that whole name, several joined by commas."""
    whole = set(map(loose, source.contents.names))
    parts = (part for text in texts for part in ([text] if loose(text) in whole else text.split(",")))
    return tuple(dict.fromkeys(map(source.resolve, parts)))


def load_for(
    source: Source, texts: Sequence[str], options: Options
) -> tuple[Dataset, list[Formula], Options]:
    """The rows that are complete for all these formulas."""
    roles, formulas, options = roles_for(source, texts, options)
    return prepared(load_dataset(source, roles, options.seed), formulas, options), formulas, options


def roles_for(source: Source, texts: Sequence[str], options: Options) -> tuple[Roles, list[Formula], Options]:
    """The columns to read, and the formulas and options in the source's own spelling."""
    if options.did:
        if len(panel := named_columns(source, options.did)) != 2:
            raise OptionError("--did takes two columns, the unit and then the time, as in --did state,year.")
        options = replace(options, did=panel)
    named = {role: name for role in ROLES if (name := getattr(options, role))}
    clusters = named_columns(source, filter(None, [named.pop("cluster", None)]))
    if len(clusters) > 2:
        raise OptionError("--cluster takes one column or two.")
    columns: dict[str, Any] = {role: source.resolve(name) for role, name in named.items()}
    absorbed = named_columns(source, options.absorb)
    part, level = split_where(source, options.where) if options.where is not None else (None, "")
    taken = (*columns.values(), *clusters, *absorbed, part)
    others = [name for name in source.columns if name not in taken]
    columns["where"] = part and f"{part}={level}"
    formulas = [parse_formula(text, others, source.resolve) for text in texts]
    if options.zero_terms is not None:
        formulas = [_with_second(formula, options.zero_terms, others, source) for formula in formulas]
    predictors = [
        name for formula in formulas for name in (*formula.predictors, *variables_of(*formula.varying))
    ]
    if options.did and not options.focus:
        if len(set(predictors)) != 1:
            raise OptionError("--did needs --focus, the column that is 1 under treatment.")
        options = replace(options, focus=predictors[0])
    instruments = variables_in(tuple(term for formula in formulas for term in formula.instruments))
    if options.variance_column:
        predictors.append(source.resolve(options.variance_column))
        columns["variance"] = variance_option(predictors[-1])
    by = options.by
    if options.focus and _is_term(source, options.focus):
        columns["focus"], *partner = term_asked(options.focus, formulas, source.resolve)
        if partner and by:
            raise OptionError(f"--focus {options.focus} is already split by {partner[0]}, so leave out --by.")
        by = next(iter(partner), by)
    elif options.focus:
        columns["focus"] = source.resolve(options.focus)
        if columns["focus"] not in predictors:
            raise OptionError(
                f"--focus names {columns['focus']}, which is no predictor. Add it to the formula."
            )
    if by:
        columns["by"] = source.resolve(by)
        if columns["by"] == columns["focus"]:
            raise OptionError("--by must name another column than --focus.")
        predictors.append(columns["by"])
    options = replace(options, **columns, cluster=",".join(clusters) or None, absorb=absorbed)
    offsets = variables_of(*(offset for formula in formulas for offset in formula.offsets))
    roles = Roles(
        response=variables_of(*(formula.response for formula in formulas)),
        predictors=tuple(dict.fromkeys((*predictors, *instruments))),
        weights=options.weights or options.sampling_weights,
        time=options.time,
        cluster=clusters[0] if clusters else None,
        id=options.id,
        factors=tuple(dict.fromkeys(name for formula in formulas for name in formula.factored)),
        amounts=(*offsets, *filter(None, (options.exposure, options.trials))),
        groups=(
            *filter(None, [options.strata]),
            *absorbed,
            *(name for formula in formulas for name in formula.grouped_by),
        ),
        freq=options.freq,
        folds=options.folds if isinstance(options.folds, int) else FOLDS,
        second_cluster=clusters[1] if clusters[1:] else None,
        survey=Survey(options.strata, next(iter(clusters), None)) if options.sampling_weights else None,
        part=part,
    )
    return roles, formulas, options


def prepared(dataset: Dataset, formulas: Sequence[Formula], options: Options) -> Dataset:
    """Less the rows that the options leave out, or that these formulas cannot use."""
    if unknown := [row for row in options.drop_rows if not 1 <= row <= dataset.rows_read]:
        raise OptionError(
            f"--drop-rows names {listing(unknown)}, but the rows run from 1 to {dataset.rows_read}."
        )
    if options.where and (part := dataset.roles.part):
        dataset = at_level(dataset, part, options.where.removeprefix(f"{part}="))
    dataset = _without_unobserved(without_rows(dataset, options.drop_rows), formulas[0], options)
    dataset = _without_empty_spells(dataset, formulas[0].response)
    for formula in formulas:
        ratings = scored([formula.response, *formula.factors])
        for rating in (*ratings, *([formula.response] if options.family in RATING_FAMILIES else [])):
            dataset = with_order_stated(_without_non_answers(dataset, rating), rating)
    if by := next(iter((*options.absorb, *formulas[0].grouped_by)), None):
        dataset = sampled_by_group(dataset, by)
    return expand(dataset)


def _is_term(source: Source, text: str) -> bool:
    return loose(text) not in map(loose, source.contents.names) and ("(" in text or ":" in text)


def _with_second(formula: Formula, terms: str, others: Sequence[str], source: Source) -> Formula:
    text = f"{spell(formula.response)} ~ {str(terms).strip().removeprefix('~').strip() or 1}"
    try:
        second = parse_formula(text, others, source.resolve)
    except FormulaError as error:
        raise FormulaError(f'--zero-terms takes terms such as "a + b". {error}') from None
    if second.random or second.offsets or second.instruments:
        raise OptionError("--zero-terms takes no offset, random term or instrument. Give it ordinary terms.")
    return replace(formula, second=second)


def trials_of(formula: Formula, options: Options) -> Expression | None:
    response = formula.response
    if isinstance(response, Call) and response.function == "cbind":
        return Call("+", response.arguments, (), " + ".join(map(spell, response.arguments)))
    return Variable(options.trials) if options.trials else None


def _without_unobserved(dataset: Dataset, formula: Formula, options: Options) -> Dataset:
    """A row with no exposure or no trials says nothing, and can hold no events."""
    size = Variable(options.exposure) if options.exposure else trials_of(formula, options)
    if size is None or any(dataset.columns[name].kind == "text" for name in dataset.roles.response):
        return dataset
    evaluator, response = Evaluator(dataset.columns, {}, {}), formula.response

    def is_observed(frame: pd.DataFrame) -> Mask:
        sizes = evaluator.numbers(size, frame)
        if (wrong := (sizes < 0) | ((sizes == 0) & (np.abs(evaluator.numbers(response, frame)) > 0))).any():
            what = "negative" if sizes[wrong][0] else f"zero, and yet {name_of(response)} is not"
            raise DataError(
                f"In row {frame.index[wrong][0]}, {name_of(size)} is {what}. Correct or remove that row."
            )
        return np.asarray(sizes > 0)

    return _kept_if_any_go(dataset, is_observed, f"{name_of(size)} is zero")


def _without_empty_spells(dataset: Dataset, response: Expression) -> Dataset:
    """A row that stops as it starts is never at risk."""
    if not (isinstance(response, Call) and response.function == "Surv" and response.arguments[2:]):
        return dataset
    evaluator, (start, stop, _) = Evaluator(dataset.columns, {}, {}), response.arguments

    def lasts(frame: pd.DataFrame) -> Mask:
        return np.asarray(evaluator.numbers(start, frame) != evaluator.numbers(stop, frame))

    return _kept_if_any_go(dataset, lasts, f"{name_of(stop)} is the same as {name_of(start)}")


def _without_non_answers(dataset: Dataset, rating: Expression) -> Dataset:
    column = text_column(dataset, rating)
    if column is None or not (levels := non_answers(column, rating)):
        return dataset
    name = column.name
    reason = f"{name} is {listing(map(quoted, levels), conjunction='or')}"
    kept = kept_rows(dataset, lambda frame: ~frame[name].isin(levels).to_numpy(), reason)
    rows = count(kept.dropped[-1].count, "row")
    warning = f"Where {reason}, which is no point on its scale, the row was left out ({rows})."
    return replace(kept, warnings=(warning, *kept.warnings))


def kept_rows(dataset: Dataset, keep: Callable[[pd.DataFrame], Mask], reason: str) -> Dataset:
    kept, rows = subset(dataset, keep, True), np.unique(row_numbers(dataset.sample)[~keep(dataset.sample)])
    return replace(
        kept,
        dropped=(*dataset.dropped, Dropped(reason, dataset.rows_used - kept.rows_used, tuple(rows.tolist()))),
    )


def _kept_if_any_go(dataset: Dataset, keep: Callable[[pd.DataFrame], Mask], reason: str) -> Dataset:
    """Rows with gaps are judged too, should they be imputed."""
    if not dataset.rows.reduce(lambda frame: bool(keep(frame).all()), min):
        if not dataset.rows.reduce(lambda frame: bool(keep(frame).any()), max):
            raise DataError(f"No rows are left: {reason} in every one.")
        return kept_rows(dataset, keep, reason)
    return replace(
        dataset, incomplete=dataset.incomplete and dataset.incomplete.map(lambda f: pick(f, keep(f)))
    )


def without_rows(dataset: Dataset, rows: Sequence[int]) -> Dataset:
    reason = "they are named in --drop-rows"
    return kept_rows(dataset, lambda frame: ~np.isin(row_numbers(frame), rows), reason) if rows else dataset
