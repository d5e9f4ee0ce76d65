"""The levels of text columns: their spellings, their order and their number."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from regreport.core import words
from regreport.core.errors import DataError
from regreport.core.limits import MAX_CLASSES, MAX_FACTOR_LEVELS
from regreport.data.dataset import Roles
from regreport.data.parse.cells import categorical, typed_frame
from regreport.data.read.contents import loose, quoted

_CODE = re.compile(r"-?\d+([.,]\d+)?", re.ASCII)
FEW_LEVELS, FEW_ROWS, ID_SHARE = 20, 5, 0.6


@dataclass(frozen=True)
class Spellings:
    merged: Mapping[str, str]  # each rarer spelling's commonest form
    apart: tuple[list[str], ...]  # spellings that look alike but are kept as separate levels


def spelling_key(level: str) -> str:
    return loose(level).removesuffix(".")


def find_spellings(counts: Mapping[str, int]) -> Spellings:
    groups = defaultdict(list)
    for level in counts:
        groups[spelling_key(level)].append(level)
    merged, apart = {}, []
    for key, group in groups.items():
        if len(group) == 1:
            continue
        group.sort(key=lambda level: (-counts[level], level))
        # Case carries the meaning of short codes, such as the genotypes AA, Aa and aa.
        if (
            len(key) <= 2
            and key != "no"
            and (len(group) > 2 or counts[group[1]] > max(2, counts[group[0]] / 5))
        ):
            apart.append(group)
        else:
            merged.update(dict.fromkeys(group[1:], group[0]))
    return Spellings(merged, (*apart, *_equal_numbers(counts, Decimal)))


def spelled_as(counts: Mapping[str, int], levels: Sequence[str]) -> Spellings:
    """With each spelling of a known level read as that level."""
    known = known_spellings(counts, levels)
    others = find_spellings({cell: count for cell, count in counts.items() if cell not in known})
    return Spellings(
        {cell: level for cell, level in known.items() if cell != level} | {**others.merged}, others.apart
    )


def known_spellings(cells: Iterable[str], levels: Sequence[str]) -> dict[str, str]:
    """The level that each cell means, where it can mean only one."""
    known, exact = defaultdict(list), set(levels)
    for level in levels:
        known[spelling_key(level)].append(level)
    matches = {cell: [cell] if cell in exact else known[spelling_key(cell)] for cell in cells}
    return {cell: found[0] for cell, found in matches.items() if len(found) == 1}


def _equal_numbers(texts: Iterable[str], value: Callable[[str], object] = float) -> list[list[str]]:
    groups = defaultdict(set)
    for text in filter(_CODE.fullmatch, texts):
        groups[value(text.replace(",", "."))].add(text)
    return [sorted(group) for group in groups.values() if len(group) > 1]


def has_lookalike_codes(texts: Iterable[str]) -> bool:
    """Whether reading codes as numbers would merge some. 1 and 1.0 are one code, as floats are exported."""
    return any(len({re.sub(r"[.,]0+$", "", text) for text in group}) > 1 for group in _equal_numbers(texts))


def describe_spellings(name: str, spellings: Spellings) -> list[str]:
    sentences = []
    if spellings.merged:
        changes = (f"{quoted(old)} as {quoted(new)}" for old, new in sorted(spellings.merged.items()))
        sentences.append(f"In {name}, spellings were merged by reading {words.listing(changes, 4)}.")
    for group in sorted(spellings.apart)[:2]:
        sentences.append(
            f"In {name}, {words.listing(map(quoted, group))} were kept as separate levels. If they mean the "
            "same, spell them alike."
        )
    return sentences


def respell(frame: pd.DataFrame, merged: Mapping[str, Mapping[str, str]]) -> pd.DataFrame:
    changes = {}
    for name, forms in merged.items():
        if forms and name in frame.columns:
            cells, known = frame[name].array, dict[str, int]()
            codes = [known.setdefault(forms.get(level, level), len(known)) for level in cells.categories]
            changes[name] = categorical(np.array([*codes, -1])[cells.codes], list(known))
    if not changes:
        return frame
    columns = {name: changes.get(name, cells.array) for name, cells in frame.items()}
    return typed_frame(columns, frame.index)


def order_levels(levels: Iterable[str], order: Sequence[str]) -> tuple[str, ...]:
    """In the type's own order; else as numbers, if all are; else by character."""
    levels = sorted(set(levels))
    if all(level.removeprefix("-").replace(".", "", 1).isdecimal() for level in levels):
        levels.sort(key=float)
    places = {level: place for place, level in enumerate(order)}
    return tuple(sorted(levels, key=lambda level: places.get(level, len(places))))


def looks_like_id(levels: int, rows: int) -> bool:
    """Pairs of rows give half as many levels as rows, and are a real design."""
    return (levels > FEW_LEVELS and levels > ID_SHARE * rows) or levels == rows >= FEW_ROWS


def check_levels(name: str, levels: Sequence[str] | None, rows: int, roles: Roles) -> None:
    """`levels` is None when there were too many to keep."""
    many = f"more than {MAX_FACTOR_LEVELS:,}" if levels is None else f"{len(levels):,}"
    count = np.inf if levels is None else len(levels)
    examples = f", such as {words.listing(map(quoted, levels[:2]))}" if levels else ""
    if name in roles.response and count > MAX_CLASSES:
        raise DataError(
            f"The response {name} is text with {many} different values{examples}. A response must be numbers "
            f"or at most {MAX_CLASSES} classes. Choose another column, or group its values."
        )
    if name not in roles.predictors:
        return
    leave_out = f"Leave it out of the formula (after a dot, write - `{name}`)"
    if levels and name not in roles.factors and looks_like_id(len(levels), rows):
        raise DataError(
            f"{name} has {many} different values in {rows:,} rows{examples}, so it looks like an id or free "
            f"text, not a set of categories. {leave_out}; --id can still use it to label the rows."
        )
    if count > MAX_FACTOR_LEVELS:
        raise DataError(
            f"{name} has {many} different values{examples}, and a factor may have at most "
            f"{MAX_FACTOR_LEVELS:,} levels. {leave_out}, or group its values."
        )


def text_counts(values: Mapping[str, Counter[Any]], name: str) -> dict[str, int]:
    return {str(level): count for level, count in values.get(name, Counter[str]()).items()}
