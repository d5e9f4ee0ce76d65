"""Sentences on what in the data may mislead."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from regreport.core import words
from regreport.core.errors import DataError
from regreport.data.dataset import Column, Dataset
from regreport.data.hashing import row_hashes, value_bits
from regreport.data.parse.cells import Parser, distinct_texts
from regreport.data.parse.dates import ORDERS, date_text
from regreport.data.parse.meaning import is_top_coded
from regreport.data.parse.numbers import SECONDS, plain_text, read_number
from regreport.data.read.contents import Habits, quoted
from regreport.data.scan import Scan
from regreport.data.screen.codes import apart_codes
from regreport.data.screen.sums import Sum

_SPREADSHEET_EPOCH = 25_569  # the serial number of 1970-01-01
PEEKED_ROWS = 2_000
_PACKED_DATES = {6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
NOTED_REPEATS, WEIGHTY_REPEATS = 0.001, 0.05  # of the rows; copies narrow an interval by about their share
MANY_REPEATS = 10  # fewer must be all the less likely by chance


def _rows(rows: Sequence[int]) -> str:
    return f"{'row' if len(rows) == 1 else 'rows'} {words.listing(rows)}"


def missing_codes(dataset: Dataset) -> Iterator[str]:
    """Values such as −1 or 98 that stand apart from the rest of their column."""
    roles = dataset.roles
    numbers = [name for name in dataset.ranges if dataset.columns[name].kind == "number"]
    for name in dict.fromkeys((*roles.response, *roles.predictors, *roles.amounts, roles.weights)):
        if name not in numbers or name in roles.factors:
            continue
        sample = dataset.sample[name].to_numpy()
        values = np.append(sample, [end for end in dataset.ranges[name] if end not in sample])
        if not (codes := apart_codes(values)):
            continue
        rest, rows = values[~np.isin(values, codes)], int(np.isin(sample, codes).sum())
        where = f"about {words.percent(rows / len(sample))} of the rows" if rows else "a few rows"
        # --na applies to every column.
        is_shared = any(dataset.sample[other].isin(codes).any() for other in numbers if other != name)
        option = " ".join(f"--na={plain_text(code)}" for code in codes)
        also = (
            ", which empties that value in the other columns too, or blank those cells" if is_shared else ""
        )
        yield words.Caution(
            f"{name} holds {words.listing(plain_text(code).replace('-', '−') for code in codes)} in "
            f"{where if dataset.sampled else words.count(rows, 'row')}, apart from its other values "
            f"({words.number(rest.min())} to {words.number(rest.max())}). It was used as a number, though "
            "it may be a code for a missing value.",
            f"If so, pass {option}{also}.",
        )


def serial_dates(dataset: Dataset, scan: Scan) -> Iterator[str]:
    """Spreadsheets export an unformatted date as days since 1899. These bounds are 1954 and 2064."""
    for name, (low, high) in scan.ranges.items():
        named_as_date = re.search(r"(?<![a-z])(date|datum|day)(?![a-z])", name.lower())
        if named_as_date and dataset.columns[name].kind == "number" and 20_000 < low <= high < 60_000:
            yield (
                f"{name} was used as a number, though it looks like spreadsheet dates from "
                f"{date_text(math.floor(low) - _SPREADSHEET_EPOCH)} on. A slope is then per day."
            )


def packed_dates(dataset: Dataset, scan: Scan) -> Iterator[str]:
    """Predictors such as 20190131, which leap at the end of each month and year."""
    for name in dataset.roles.predictors:
        if dataset.columns[name].kind != "number" or name in dataset.roles.factors:
            continue
        low, high = map(plain_text, scan.ranges[name])
        form = _PACKED_DATES.get(len(low))
        if not (form and len(high) == len(low) and "1900" <= low <= high < "2100"):
            continue
        texts = [plain_text(value) for value in dataset.sample[name].unique()]
        dates = pd.to_datetime(texts, format=form, errors="coerce")
        if len(texts) > 2 and list(dates.strftime(form)) == texts:
            spelled = "-".join(filter(None, [low[:4], low[4:6], low[6:8]]))
            yield (
                f"{name} was used as a number, though values such as {low} look like dates. As numbers they "
                f"leap at each new year, which distorts a slope. Write them as {spelled}."
            )


def numbers_as_categories(dataset: Dataset, parsers: Mapping[str, Parser]) -> Iterator[str]:
    """Text whose levels are mostly numbers, bare or with one unit or a bound, as in 5 mg and <1."""
    for name in dict.fromkeys((*dataset.roles.response, *dataset.roles.predictors)):
        levels = dataset.columns[name].levels
        if name in dataset.roles.factors or parsers[name].stored_as_categories or not levels:
            continue
        start = f"{name} was used as {len(levels):,} categories because"
        units = [re.fullmatch(r"-?\d[\d.,]* ?([^\d.,+-][^\d]{0,7})", level) for level in levels]
        odd = [level for level in levels if not read_number(level)]
        amounts = sum(bool(read_number(level.lstrip("<>≤≥=~ "))) for level in levels)
        if len(levels) > 2 and len({unit and unit[1] for unit in units}) == 1 and units[0]:
            if name in dataset.roles.predictors:
                yield (
                    f"{start} its values carry a unit, as in {quoted(levels[0])}. Remove the unit to use it "
                    "as a number."
                )
        elif 0 < len(odd) < len(levels) <= 2 * amounts and not is_top_coded(levels):
            yield words.Caution(
                f"{start} it mixes numbers with {words.listing(map(quoted, odd), 3)}.",
                "To use it as a number, give those cells a value. If they are categories, write it inside "
                "factor().",
            )


def doubtful_totals(rows: Sequence[int]) -> Iterator[str]:
    if rows:
        yield (
            f"A label such as Total or Average is on {_rows(rows)}, but the numbers there do not add up "
            "the other rows, so they were used. If they are summaries, remove them."
        )


def doubtful_sum(total: Sum | None) -> Iterator[str]:
    if total and not total.certain:
        yield (
            f"In {words.listing(total.columns)}, row {total.row} is the sum of the rows above it. That may "
            "be chance, so the row was not left out as a total. If it is one, remove it."
        )


def text_markers(
    markers: Counter[tuple[str, str]], parsers: Mapping[str, Parser], names: Iterable[str]
) -> Iterator[str]:
    for name in names:
        found = {cell: count for (column, cell), count in sorted(markers.items()) if column == name}
        if missing := [cell for cell in found if cell in parsers[name].markers]:
            cells = words.listing(map(quoted, missing), conjunction="or")
            yield words.Caution(
                f"In the text column {name}, {cells} was read "
                f"as missing ({words.count(sum(found[cell] for cell in missing), 'row')}).",
                'If it is a real value, list the true markers with --na, or pass --na "" for none.',
            )
        if "NA" in found and "NA" not in missing:
            yield words.Caution(
                f'In the text column {name}, "NA" was read as a level ({words.count(found["NA"], "row")}).',
                "If it means missing, pass --na NA.",
            )


def _varied(sample: pd.DataFrame, pairs: float) -> bool:
    """Whether the columns allow so many different rows that a repeat is unlikely to be chance."""
    possible = 1.0
    for _, cells in sample.items():
        # The reciprocal of the chance that two rows agree in this column.
        counts = cells.value_counts(dropna=False).to_numpy()
        possible *= len(sample) ** 2 / max(np.sum(counts * (counts - 1.0)), 1)
        if possible >= pairs:
            return True
    return False


def duplicates_in_memory(dataset: Dataset, table: pa.Table, scan: Scan) -> Iterator[str]:
    """Rows that are equal in every column of the table."""
    if dataset.rows_used == len(scan.lowest_hashes) == len(np.unique(scan.lowest_hashes)):
        return
    required = list(dataset.roles.required)
    varied = dataset.sample[required].head(PEEKED_ROWS).nunique().idxmax()
    if np.diff(np.sort(np.concatenate([value_bits(block[varied]) for block in dataset.rows]))).all():
        return  # one column with no repeats settles it, at a fraction of the cost
    hashes = pd.concat([pd.Series(row_hashes(block[required]), block.index) for block in dataset.rows])
    rows = np.sort(hashes.index[hashes.duplicated(keep=False)])
    groups = np.zeros(len(rows), np.int64)
    for name in table.column_names:
        try:
            codes = distinct_texts(table[name].take(rows - 1), name)[1] + 1 if len(rows) else groups
        except DataError:
            continue
        groups = pd.factorize(groups * (codes.max(initial=0) + 1) + codes)[0]
        shared = np.bincount(groups)[groups] > 1
        rows, groups = rows[shared], groups[shared]
    copies = rows[pd.Series(groups).duplicated().to_numpy()]
    # Discrete columns go together, so their rows coincide far more often than independence would have it.
    sample = dataset.sample[list(dataset.columns)]
    measured = len(copies) and sample.nunique().max() > (len(sample) - len(copies)) / 2
    by_chance = min(len(copies) / MANY_REPEATS, 1) ** 2  # the most that independent columns may give
    if measured and _varied(sample, dataset.rows_used**2 / 2 / by_chance):
        yield _repeats(
            f"{words.count(len(copies), 'row repeats', 'rows repeat')} an earlier row in every column "
            f"({_rows(copies.tolist())}).",
            len(copies) / dataset.rows_used,
        )


def _repeats(finding: str, share: float) -> str:
    if share < WEIGHTY_REPEATS:
        return words.Aside(f"{finding} Repeats were kept, and are too few to narrow the results much.")
    return f"{finding} Repeats were kept; if they are copies, the results look surer than they are."


def duplicates_in_stream(dataset: Dataset, scan: Scan) -> Iterator[str]:
    share = np.count_nonzero(np.diff(np.sort(scan.lowest_hashes)) == 0) / len(scan.lowest_hashes)
    distinct = dataset.sample[list(dataset.roles.required)]
    if share >= NOTED_REPEATS and _varied(distinct, 100 * dataset.rows_used / share):
        yield _repeats(
            f"About {words.percent(share)} of the rows repeat another row in the columns used.", share
        )


def conventions(columns: Iterable[Column]) -> Iterator[str]:
    """How numbers and dates were spelled, where there was more than one way to read them."""
    columns = list(columns)
    for phrase, names in (
        ("with decimal commas", [c.name for c in columns if c.decimal == ","]),
        ("as durations, in seconds", [c.name for c in columns if c.unit == SECONDS]),
        ("as percentages, so 5% is 5", [c.name for c in columns if c.unit == "%"]),
        *(
            (f"as dates with the {first} first", [c.name for c in columns if c.dates == order])
            for order, first in ORDERS.items()
        ),
    ):
        if names:
            yield f"{words.listing(names)} {'was' if len(names) == 1 else 'were'} read {phrase}."


def readings(dataset: Dataset, parsers: Mapping[str, Parser], habits: Habits) -> Iterator[str]:
    """Choices that depend on the kind of file."""
    for name in dataset.roles.required:
        parser, column = parsers[name], dataset.columns[name]
        if parser.stored_as_categories and column.levels and name in dataset.roles.predictors:
            why = (
                "the first of its stored categories"
                if parser.order
                else "the first when sorted, as its type gives no other order"
            )
            yield (
                f"The reference level of {name} is {quoted(column.levels[0])}, {why}. C() with ref= "
                "chooses another."
            )
        low, high = dataset.ranges.get(name, (0, 0))
        if (
            habits.hides_percent
            and column.kind == "number"
            and -1 <= low < high <= 1
            and (low % 1 or high % 1)
        ):
            yield f"If the workbook shows {name} as percentages, they were read as shares: 50% is 0.5."
