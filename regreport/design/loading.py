"""From a source and the user's words to a dataset, a formula and options that use its own names."""

from collections.abc import Sequence
from dataclasses import replace

from regreport.core.errors import OptionError
from regreport.core.options import Options, variance_option
from regreport.core.words import listing
from regreport.data.dataset import Dataset, Dropped, Roles
from regreport.data.loading import load_dataset, subset
from regreport.data.source import Source
from regreport.design.expressions import variables_of
from regreport.design.formula import Formula, names_in, parse_formula

ROLES = ("weights", "time", "cluster", "id")


def mentioned(formulas: Sequence[str], options: Options) -> tuple[str, ...]:
    """The names that the header row should hold."""
    roles = filter(None, (getattr(options, role) for role in ROLES))
    return (*(name for text in formulas for name in names_in(text)), *roles)


def load_for(
    source: Source, texts: Sequence[str], options: Options
) -> tuple[Dataset, list[Formula], Options]:
    """The rows that are complete for all these formulas."""
    columns = {role: source.resolve(name) for role in ROLES if (name := getattr(options, role))}
    others = [name for name in source.columns if name not in columns.values()]
    formulas = [parse_formula(text, others, source.resolve) for text in texts]
    response = variables_of(*(formula.response for formula in formulas))
    predictors = [name for formula in formulas for name in formula.predictors]
    if options.variance_column:
        predictors.append(source.resolve(options.variance_column))
        columns["variance"] = variance_option(predictors[-1])
    options = replace(options, **columns)  # type: ignore[arg-type]
    names = tuple(dict.fromkeys(predictors))
    factors = tuple(dict.fromkeys(name for formula in formulas for name in formula.factored))
    roles = Roles(response, names, options.weights, options.time, options.cluster, options.id, factors)
    dataset = load_dataset(source, roles, options.seed)
    return without_rows(dataset, options.drop_rows), formulas, options


def without_rows(dataset: Dataset, rows: Sequence[int]) -> Dataset:
    if not rows:
        return dataset
    if unknown := [row for row in rows if not 1 <= row <= dataset.rows_read]:
        raise OptionError(
            f"--drop-rows names {listing(unknown)}, but the rows run from 1 to {dataset.rows_read}."
        )
    kept = subset(dataset, lambda frame: ~frame.index.isin(rows))
    dropped = Dropped("they are named in --drop-rows", dataset.rows_used - kept.rows_used, tuple(rows))
    return replace(kept, dropped=(*dataset.dropped, dropped))
