"""Numbers that are codes, for a missing value or for categories, found by how they lie in their column."""

import numpy as np

from regreport.core.arrays import Floats, Ints

_MOST_CODES = 5  # at one end of a column
_NEIGHBOURS = 5  # the values next to a gap, whose spacing it is measured against
_SCALE_POINTS = 11  # a column with more values than this is no rating scale or list of doses
_PILE = 5  # rows; fewer may agree by chance
_MOST_CATEGORIES = 7
_WHOLES = (1, 100)  # where shares and percentages end, however far the rest lie below


def apart_codes(values: Floats) -> tuple[float, ...]:
    """The repeated values that stand apart from the rest of a column, in ascending order.

    They lie at one of its ends, and either beyond a gap that the spacing of the other values does not
    explain, or below zero when nothing else does.
    """
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    with np.errstate(all="ignore"):
        high = _at_top(distinct, counts)
        kept = len(distinct) - high
        low = _at_top(-distinct[:kept][::-1], counts[:kept][::-1], sign=-1)
        # Codes below may have hidden those above.
        high = high or _at_top(distinct[low:], counts[low:])
    return tuple(np.concatenate([distinct[:low], distinct[len(distinct) - high :]]).tolist())


def _at_top(distinct: Floats, counts: Ints, sign: int = 1) -> int:
    """How many of the highest values are codes. With `sign` −1 the column has been negated."""
    for size in range(min(_MOST_CODES, len(distinct) - 2), 0, -1):
        codes, piles, rest, rows = distinct[-size:], counts[-size:], distinct[:-size], counts[:-size]
        # A code that was converted to other units is no whole number. A top dose has a few rows too.
        is_lone_pile = size == 1 and piles[0] >= _PILE
        if not (is_lone_pile or all(code % 1 == 0 or _fills_field(code) for code in codes)):
            continue
        if sign > 0 and size == 1 and codes[0] in _WHOLES and rest[0] >= 0:
            continue
        # A tail thins out as it goes, so only a value that is spelled like a code may be alone in it.
        if any(pile < 2 and not _fills_field(code) for code, pile in zip(codes, piles, strict=True)):
            continue
        below_zero = sign < 0 and rest[-1] <= 0 < codes[0] and np.all(codes % 1 == 0)
        if (below_zero and _ends_at_zero(codes, piles, -rest[::-1], rows[::-1])) or _beyond_gap(
            codes, piles, rest, rows
        ):
            return size
    return 0


def _fills_field(value: float) -> bool:
    """Whether it is among the last numbers that its digits can spell, as 9, 98, 997 and −99.9 are."""
    digits = f"{abs(value):.12g}".replace(".", "")
    return abs(value) >= 7 and digits[:-1].strip("9") == "" and digits[-1] in "789"


def _ends_at_zero(codes: Floats, piles: Ints, rest: Floats, rows: Ints) -> bool:
    """Whether the rest, ascending from zero or above, is an amount or a scale that cannot be negative."""
    if len(rest) <= _SCALE_POINTS and np.isin(codes, rest).all() and rest[-1] <= codes[-1] + (0 in rest):
        return False  # a scale with two poles
    step = min(np.diff(rest[: _NEIGHBOURS + 1]).max(), 1)
    if np.diff([-rest[0], *codes]).max() > 1.5 * step:
        return bool(piles.max() >= 3)
    # A tail that crosses zero takes its values in turn and thins out, where codes end in a pile.
    towers = piles[-1] > 2 * rows[:_NEIGHBOURS].mean()
    ends_sharply = len(codes) == 1 and piles[-1] >= 2 * _PILE and len(rest) > _SCALE_POINTS
    return bool(piles[-1] >= _PILE and len(rest) > _NEIGHBOURS and (towers or ends_sharply))


def _beyond_gap(codes: Floats, piles: Ints, rest: Floats, rows: Ints) -> bool:
    gap, span, pile = codes[0] - rest[-1], rest[-1] - rest[0], piles.max()
    near = rest[-_NEIGHBOURS - 1 :]
    spacings = gap / np.diff(near).max()
    if 0 in codes:
        # Zero is an ordinary amount, unless the others are measurements that never come near it.
        low, high = rest[np.searchsorted(np.cumsum(rows), rows.sum() * np.array([0.25, 0.75]))]
        measured = len(rest) > 2 * _SCALE_POINTS and gap > 2 * (high - low)
        return bool(measured and len(codes) == 1 and spacings >= 2 and 3 <= pile <= rows.sum() / 20)
    if pile == 1:
        return bool(abs(codes[0]) >= 99 and gap > span and spacings >= 5 and len(rest) > 2)
    if codes[0] > 0 and all(map(_fills_field, codes)):  # nines lie away from zero
        if 0 < codes[0] < 10:  # only beside a scale
            is_scale = rest[0] in (0, 1) and np.all(np.diff(rest) == 1)
            if not is_scale or (codes[-1] != 9 and len(rest) < 4):
                return False
        is_piled = pile >= np.clip(rows[-1], _PILE, 2 * _PILE)
        return bool(spacings >= 2 if is_piled else spacings >= 3 and gap > 0.7 * span)
    if codes[-1] - codes[0] > gap or pile < 3 or spacings < 3:
        return False
    # Amounts and doses spread out as they grow, so the gap must be wide in ratios too.
    steps = rest[rest > 0][-3 if len(rest) > _SCALE_POINTS else 0 :]
    if codes[0] > 0 and len(ratios := np.diff(np.log([*steps, codes[0]]))):
        if len(ratios) < 2 or ratios[-1] < 2 * ratios[:-1].max():
            return False
    elif codes[0] < 0 and codes[0] / rest[-1] > 0.5:
        return False  # as near zero as the rest
    if len(rest) <= _SCALE_POINTS:
        return bool(len(rest) > 2 and gap > 3 * span)
    return bool(gap > span or (gap > 0.7 * span and pile >= _PILE and len(codes) == 1 and codes[0] % 1 == 0))


def may_number_categories(values: Floats) -> bool:
    """Whether a few whole values run from 0 or 1, and do not thin out at the top as a count does."""
    distinct, counts = np.unique(values, return_counts=True)
    if not 3 <= len(distinct) <= min(_MOST_CATEGORIES, len(values) / _PILE) or np.any(distinct % 1):
        return False
    if distinct[0] not in (0, 1) or distinct[-1] - distinct[0] > len(distinct):
        return False
    if distinct[0] == 1 and len(distinct) <= 4 and counts.min() >= _PILE:
        return True  # categories are often listed from the commonest, and few counts are so short
    # A count has one peak, to within twice the error of a difference between its frequencies.
    steps, peak = np.diff(counts) / np.sqrt(counts[1:] + counts[:-1]), counts.argmax()
    has_one_peak = np.all(steps[:peak] > -2) and np.all(steps[peak:] < 2)
    return not (has_one_peak and counts[-1] <= 0.4 * counts[peak])
