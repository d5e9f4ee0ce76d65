"""Dates and durations in Stata, SPSS and SAS files: numbers that only their display format marks as such."""

from __future__ import annotations

import re

import numpy as np
import pandas as pd

_DAY = 86_400
# For each program: a pattern of formats, then the epoch (None for a duration) and seconds or months a unit.
_FORMATS: dict[str, list[tuple[str, str | None, float, int]]] = {
    "Stata": [
        (r"%-?t[cC][Hh][HhMmSsAaPp:._]*$", None, 1e-3, 0),
        (r"%-?t[cC]", "1960-01-01", 1e-3, 0),
        (r"%-?t?d", "1960-01-01", _DAY, 0),
        (r"%-?tw", "1960-01-01", 365.25 * _DAY / 52, 0),
        (r"%-?tm", "1960-01", 0, 1),
        (r"%-?tq", "1960-01", 0, 3),
        (r"%-?th", "1960-01", 0, 6),
    ],
    "SPSS": [
        (r"[DM]?TIME", None, 1, 0),
        (r"[AEJS]?DATE|MOYR|QYR|WKYR|YMDHMS", "1582-10-14", 1, 0),
    ],
    # Users name formats of their own, such as DTHFL, so the whole name must match, up to its width.
    "SAS": [
        (r"(TIME(AMPM)?|NLTIM(E|AP)|HHMM|TOD|MMSS|HOUR|([EB]|IS)8601(TM|TZ|LZ))[\d.]*$", None, 1, 0),
        (
            r"(DATETIME|DATEAMPM|MDYAMPM|NLDATM\w*|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|([EB]|IS)8601D[TZNX])[\d.]*$",
            "1960-01-01",
            1,
            0,
        ),
        (
            r"(DATE|(DDMMYY|MMDDYY|YYMMDD|YYMM|MMYY|YYQR?)[BCDNPS]?|MONYY|YYMON|(WEEK|WORD)DAT[EX]|JULIAN"
            r"|NLDATE\w*|([EB]|IS)8601DA)[\d.]*$",
            "1960-01-01",
            _DAY,
            0,
        ),
    ],
}


def as_times(values: pd.Series, program: str, format: str) -> pd.Series:
    """The same values, if the format is that of a plain number."""
    for pattern, epoch, seconds, months in _FORMATS[program]:
        if values.dtype.kind in "if" and re.match(pattern, format):
            known = values.fillna(0).to_numpy(float)
            steps = (
                np.round(known * (months or 1e6 * seconds))
                .astype(np.int64)
                .astype("m8[M]" if months else "m8[us]")
            )
            times = steps if epoch is None else (np.datetime64(epoch) + steps).astype("M8[us]")
            return pd.Series(times, values.index).where(values.notna())
    return values
