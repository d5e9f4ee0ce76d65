"""A treatment that units take up over time: noticed from its values, or declared by --did."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations
from operator import add

import numpy as np
import pandas as pd

from regreport.core.arrays import Floats, Ints, Mask, is_constant_within
from regreport.core.errors import DataError, OptionError
from regreport.core.options import Options
from regreport.core.words import count
from regreport.data.dataset import Dataset
from regreport.data.frequencies import row_numbers
from regreport.data.hashing import value_bits
from regreport.design.loading import kept_rows
from regreport.design.matrix import Design, Term

# Of the units that take a treatment up, how many may take it twice or only drop it, as in a crossover trial.
IRREGULAR = 0.2
YEARS = (1800, 2100)
NUMBER = re.compile(r"-?\d+(\.\d+|,\d\d?)?", re.ASCII)
YEAR_LAST = re.compile(r"(0?[1-9]|1[0-2]|\d{3,4})[.,]?(19[5-9]|20[0-4])\d")  # 03.2020, or 15032020


@dataclass(frozen=True)
class Timing:
    """Of each row."""

    units: Ints
    times: Floats
    treated: Mask

    @cached_property
    def periods(self) -> Ints:
        return np.unique(self.times, return_inverse=True)[1]

    @cached_property
    def starts(self) -> Floats:
        """The period in which its unit is first treated; infinite if it never is."""
        return self._first(self.treated)

    @cached_property
    def lapsed(self) -> Mask:
        """From the period in which its unit's treatment first stops."""
        return np.asarray(self.periods >= self._first(~self.treated & (self.periods > self.starts)))

    @cached_property
    def untreated(self) -> Mask:
        return np.asarray(self.periods < self.starts)

    @property
    def is_by_cell(self) -> bool:
        """Whether all of a unit's rows in one period are treated alike."""
        return is_constant_within(self.treated, self.units * (self.periods.max() + 1) + self.periods)

    def has_untreated(self, codes: Ints) -> Mask:
        return np.asarray(np.bincount(codes, self.untreated)[codes] > 0)

    def count_units(self, rows: Mask) -> int:
        return len(np.unique(self.units[rows]))

    def _first(self, rows: Mask) -> Floats:
        first = np.full(self.units.max() + 1, np.inf)
        np.minimum.at(first, self.units[rows], self.periods[rows].astype(float))
        return first[self.units]


@dataclass(frozen=True)
class Panel:
    unit: str
    time: str
    term: Term  # the treatment's, with one column
    order: tuple[str, ...] = ()  # of periods that are text
    is_staggered: bool = False

    @property
    def column(self) -> int:
        return self.term.columns.start

    def timing(self, design: Design, frames: list[pd.DataFrame]) -> Timing:
        def times(frame: pd.DataFrame) -> Floats:
            cells = frame[self.time]
            return np.asarray(pd.Index(self.order).get_indexer(cells) if self.order else cells, float)

        parts = [(value_bits(f[self.unit]), times(f), design.term_matrix(self.term, f)[:, 0]) for f in frames]
        keys, values, treated = map(np.concatenate, zip(*parts, strict=True))
        return Timing(pd.factorize(keys)[0], values, treated > 0)

    def frames(self, dataset: Dataset) -> list[pd.DataFrame]:
        """One pass: its own columns of every row."""
        names = list(dict.fromkeys((self.unit, self.time, *self.term.variables)))
        return dataset.rows.reduce(lambda frame: [frame[names]], add)


def fixed_effects(design: Design, options: Options) -> dict[str, Term | None]:
    """The absorbed columns, and the factors that are terms by themselves."""
    alone = (t for t in design.terms if len(t.factors) == len(t.variables) == 1)
    factors = {t.variables[0]: t for t in alone if design.evaluator.is_factor(t.factors[0])}
    return {**factors, **dict.fromkeys(options.absorb)}


def panel_of(dataset: Dataset, design: Design, options: Options) -> Panel | None:
    """On the sample. With no focus, only the first term can be the treatment."""
    if options.did:
        return declared_panel(dataset, design, options)
    names = list(fixed_effects(design, options))
    if len(names) < 2:
        return None
    for term in _treatments(dataset, design, options.focus):
        others = [name for name in names if name not in term.variables]
        pairs = sorted(permutations(others[:6], 2), key=lambda pair: _as_time(dataset, options, *pair))
        for unit, time in pairs:
            if (order := _order(dataset, design, term, time)) is None:
                continue
            panel = Panel(unit, time, term, order)
            if _is_taken_up(timing := panel.timing(design, [dataset.sample])):
                starts = np.unique(timing.starts[timing.treated])
                return replace(panel, is_staggered=len(starts) > 1 or bool(timing.lapsed.any()))
    return None


def declared_panel(dataset: Dataset, design: Design, options: Options) -> Panel:
    unit, time = options.did
    term = next(_treatments(dataset, design, options.focus), None)
    if term is None or len(term.factors) > 1:
        raise OptionError(
            f"--did needs a --focus that is 0 before treatment and 1 under it, and is in no other term. "
            f"{options.focus} is not. For an amount, write a term such as I(dose > 0)."
        )
    if (order := _order(dataset, design, term, time)) is None:
        raise DataError(
            f"--did cannot tell the order of the periods in {time}. Give them as numbers or dates."
        )
    return Panel(unit, time, term, order)


def without_uncompared(dataset: Dataset, design: Design, options: Options) -> Dataset:
    """Less the rows that have no untreated ones to be compared with."""
    if not options.did:
        return dataset
    panel, name = declared_panel(dataset, design, options), options.focus
    unit, time = options.did
    timing = panel.timing(design, frames := panel.frames(dataset))
    if not timing.is_by_cell:
        raise DataError(
            f"--did needs all the rows of one {unit} in one {time} to be treated alike, and {name} differs "
            "among some. Name the units that take it up as wholes."
        )
    if not (timing.treated & timing.has_untreated(timing.units)).any():
        raise DataError(
            f"In no {unit} does {name} switch on as {time} goes by. --did takes the unit and then the time, "
            "and the untreated level must be 0 or come first, as factor(x, ref=...) can make it."
        )
    always, alone = (~timing.has_untreated(codes) for codes in (timing.units, timing.periods))
    if not (timing.treated & ~(always | alone | timing.lapsed)).any():
        raise DataError(
            f"Whenever {name} is on, no {unit} is left untreated, so its effect cannot be told from that of "
            f"{time}. Add units that are treated later, or never."
        )
    periods = len(np.unique(timing.periods[alone & ~always & ~timing.lapsed]))
    for rows, reason, why in (
        (
            always,
            f"their {unit} is treated from the start",
            f"{_of(timing, always, unit)} no period before treatment",
        ),
        (
            timing.lapsed,
            f"{name} had switched off",
            f"{_of(timing, timing.lapsed, unit)} a spell of treatment that ends, and its effect may linger",
        ),
        (
            alone,
            f"no {unit} is untreated in their {time}",
            f"No {unit} is untreated in {count(periods, 'period')}",
        ),
    ):
        if rows.any():
            return _set_aside(dataset, np.concatenate([row_numbers(f) for f in frames])[rows], reason, why)
    return dataset


def _of(timing: Timing, rows: Mask, unit: str) -> str:
    size = timing.count_units(rows)
    return f"{count(size, 'value')} of {unit} {'have' if size > 1 else 'has'}"


def _set_aside(dataset: Dataset, rows: Ints, reason: str, why: str) -> Dataset:
    dataset = replace(dataset, incomplete=None)
    kept = kept_rows(dataset, lambda frame: ~np.isin(row_numbers(frame), rows), reason)
    warning = (
        f"{why}, so {count(kept.dropped[-1].count, 'row')} could not be used. The effect is that on the "
        "other treated rows."
    )
    return replace(kept, warnings=(warning, *kept.warnings))


def _treatments(dataset: Dataset, design: Design, focus: str | None) -> Iterator[Term]:
    terms = [term for term in design.terms if term.factors]
    if focus:
        terms = [term for term in terms if focus in (term.name, *term.variables)]
        terms = terms if len(terms) == 1 else []
    else:
        terms = [term for term in terms if len(term.columns) == 1][:1]
    for term in terms:
        if len(term.columns) == 1 and np.isin(design.term_matrix(term, dataset.sample), (0, 1)).all():
            yield term


def _order(dataset: Dataset, design: Design, term: Term, time: str) -> tuple[str, ...] | None:
    """Empty for numbers and dates. Text has the order of its type, of the numbers in it or, for two
    periods, of the share that is treated."""
    column = dataset.columns[time]
    if column.kind != "text" or column.ordered:
        return column.levels
    if values := _as_numbers(column.levels):
        return tuple(sorted(values, key=values.__getitem__))
    if len(column.levels) == 2:
        shares = pd.Series(design.term_matrix(term, dataset.sample)[:, 0]).groupby(
            dataset.sample[time].to_numpy()
        )
        return tuple(shares.mean().sort_values(kind="stable").index)
    numbers = {level: re.findall(r"\d+", level) for level in column.levels}
    is_alike = len({re.sub(r"\d+", "0", level) for level in column.levels}) == 1
    # Of several numbers, only a year that comes first is surely the largest unit. A long one may be several.
    if is_alike and all(own and len(own[0]) in ((4,) if own[1:] else range(5)) for own in numbers.values()):
        return tuple(sorted(numbers, key=lambda level: list(map(int, numbers[level]))))
    return None


def _as_numbers(levels: tuple[str, ...]) -> dict[str, float]:
    """A file's absorbed columns are read as text. Empty unless each level is a number of its own."""
    if not all(map(NUMBER.fullmatch, levels)) or all(map(YEAR_LAST.fullmatch, levels)):
        return {}
    values = {level: float(level.replace(",", ".")) for level in levels}
    return values if len(set(values.values())) == len(values) else {}  # 2020.1 and 2020.10 are two months


def _as_time(dataset: Dataset, options: Options, unit: str, time: str) -> tuple[bool, bool, bool, int]:
    """Least for the likeliest. Where the higher-numbered units are the treated, either could be the time."""
    column, values = dataset.columns[time], dataset.sample[time]
    is_calendar = column.kind == "date" or (column.kind == "number" and values.between(*YEARS).all())
    is_declared = time == options.time or unit == dataset.roles.cluster
    return not is_calendar, not is_declared, column.kind == "text", values.nunique()


def _is_taken_up(timing: Timing) -> bool:
    is_old = ~timing.has_untreated(timing.units)
    takers = timing.count_units(timing.treated & ~is_old)
    irregular = timing.count_units(timing.lapsed & (timing.treated | is_old))
    has_controls = (timing.treated & ~is_old & timing.has_untreated(timing.periods)).any()
    return bool(has_controls and irregular <= IRREGULAR * takers and timing.is_by_cell)
