"""The table that describes the sample in a paper."""

from __future__ import annotations

import numpy as np

from regreport.analysis import Analysis
from regreport.core.arrays import Floats
from regreport.core.document import Cell, Table
from regreport.core.words import cell, number, sentences
from regreport.data.dataset import Column
from regreport.design.matrix import MANY_LEVELS
from regreport.diagnostics.naming import sample_note, value_text
from regreport.inference.questions import levels_of
from regreport.inference.views.description import moments_of

MOST_ROWS, MOST_GROUPS = 60, 6


def sample_table(analysis: Analysis) -> Table:
    """What is constant within a person, or any other unit, is counted once for each."""
    fit, unit = analysis.view, _unit(analysis)
    frame, dataset, focus = fit.dataset.sample, fit.dataset, analysis.focus and analysis.focus.variable
    levels = levels_of(fit, focus) if focus else {}
    cases = fit.problem.sample.counts
    by_row = {"All": cases}
    if len(levels) <= MOST_GROUPS:
        by_row |= {
            f"{focus} = {name}": cases * (frame[focus] == value).to_numpy() * ~dataset.is_imputed(str(focus))
            for name, value in levels.items()
        }
    rows: list[list[str]] = [["Observations", *(cell(own.sum()) for own in by_row.values())]]
    keys = frame.groupby(unit, observed=True).ngroup() if unit else None
    by_unit = by_row
    if keys is not None:
        by_unit = {
            name: 1.0 * ((own > 0) & ~keys.where(own > 0).duplicated().to_numpy())
            for name, own in by_row.items()
        }
        rows.append([f"Distinct {':'.join(unit)}", *(cell(own.sum()) for own in by_unit.values())])
    for name in dict.fromkeys((*dataset.roles.response, *fit.design.formula.predictors)):
        column, values = dataset.columns[name], frame[name]
        is_units = keys is not None and values.groupby(keys).nunique().max() == 1
        groups, title = (by_unit, f"{name} (per {':'.join(unit)})") if is_units else (by_row, name)
        if [name] == unit:
            continue
        if (name == focus and len(groups) > 1) or len(rows) > MOST_ROWS or column.kind == "date":
            continue
        if (drawn := dataset.is_imputed(name)).any() and not is_units:
            rows.append([f"{title}: missing, n", *(cell(own[drawn].sum()) for own in groups.values())])
            groups = {key: own * ~drawn for key, own in groups.items()}
        is_factor = (
            column.kind == "text"
            or values.nunique() <= 2
            or bool(fit.design.factors_of(name) and fit.design.is_categorical(name))
        )
        if not is_factor:
            rows.append(
                [
                    f"{title}, mean (SD)",
                    *(_mean_cell(column, values.to_numpy(float), own) for own in groups.values()),
                ]
            )
        elif values.nunique() <= MANY_LEVELS:
            for level in column.levels or np.unique(values):
                sizes = [(own[(values == level).to_numpy()].sum(), own.sum()) for own in groups.values()]
                label = level if column.levels else value_text(float(level), column)
                rows.append(
                    [
                        f"{title}: {label}, n (%)",
                        *(
                            Cell(f"{size:,.0f} ({100 * size / (total or 1):.1f})", size)
                            for size, total in sizes
                        ),
                    ]
                )
    is_weighted = fit.options.weights or fit.options.sampling_weights
    note = sentences(
        f"The rows used in the model{', unweighted' if is_weighted else ''}.",
        sample_note(fit),
        dataset.imputation
        and f"Imputed values are left out{', but for those of a whole group' if unit else ''}.",
    )
    return Table("sample", "Description of the sample", ["", *by_row], rows, note=note)


def _unit(analysis: Analysis) -> list[str]:
    """The columns that name the finest groups which were declared or, failing those, found."""
    fit, found = analysis.fit, analysis.evidence.structure.unit
    frame = fit.dataset.sample
    declared = [[name] for name in (fit.dataset.roles.cluster, *fit.options.absorb[:1]) if name]
    declared += [list(term.by) for term in fit.design.formula.random]
    known = declared or ([list(found.by)] if found and found.kind == "groups" else [])
    sizes = {tuple(names): len(frame[names].drop_duplicates()) for names in known if set(names) <= set(frame)}
    return list(
        max((names for names in sizes if sizes[names] < len(frame)), key=sizes.__getitem__, default=())
    )


def _mean_cell(column: Column, values: Floats, cases: Floats) -> Cell:
    found = moments_of(values, cases)
    return Cell(
        f"{value_text(float(found.mean), column, 3)} ({number(float(found.deviation))})", float(found.mean)
    )
