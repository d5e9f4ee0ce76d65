"""What an imputation filled in, what the gaps cost each coefficient, and how many draws that calls for."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from regreport.inference.estimates import PooledCovariance
from regreport.inference.fit import Fit

ERROR_NOISE = 0.05  # the share by which another seed may typically move a standard error
LEAST_DRAWS = 5  # with fewer, the missing information itself is hardly known


@dataclass(frozen=True)
class Information:
    term: str
    class_: str | None
    share: float  # that is missing
    degrees: float  # of the coefficient's t


@dataclass(frozen=True)
class Imputed:
    draws: int
    rows: int  # that had a gap
    columns: Mapping[str, int]  # the gaps in each
    auxiliary: tuple[str, ...]
    missing_information: tuple[Information, ...]
    most_missing: float  # of any coefficient but the intercept
    draws_needed: int  # 1 + (γ / noise)² / 2, by von Hippel's rule
    too_few: bool  # under half of those: the rule's γ is itself an estimate


def imputed_of(fit: Fit) -> Imputed | None:
    imputation, covariance = fit.dataset.imputation, fit.covariance
    if imputation is None or not isinstance(covariance, PooledCovariance):
        return None
    each = np.eye(len(fit.coefficients))
    rows = zip(
        fit.coefficients, covariance.missing_information(each), np.ravel(fit.reference.degrees), strict=True
    )
    shown = {coefficient.term for coefficient in fit.reported}
    found = tuple(
        Information(own.term, own.class_, float(share), float(degrees))
        for own, share, degrees in rows
        if own.term in shown and own.std_error > 0
    )
    most = max((row.share for row in found if row.term != "Intercept"), default=0.0)
    draws, needed = len(imputation.draws), max(math.ceil(1 + (most / ERROR_NOISE) ** 2 / 2), LEAST_DRAWS)
    return Imputed(
        draws,
        len(imputation.rows),
        {name: len(cells) for name, cells in imputation.draws[0].items()},
        imputation.auxiliary,
        found,
        most,
        needed,
        draws < max(needed // 2, LEAST_DRAWS),
    )
