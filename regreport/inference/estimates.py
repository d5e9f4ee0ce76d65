"""Values with their covariance and degrees of freedom, and Rubin's rules for those of several imputations."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import fdtrc

from regreport.core.arrays import Floats, Mask
from regreport.core.triangle import triangle
from regreport.inference.clusters import Reference
from regreport.inference.covariance import Covariance


@dataclass(frozen=True)
class Estimates:
    """A model's parameters: its flattened coefficients, then any others that its covariance has."""

    values: Floats
    covariance: Covariance


@dataclass(frozen=True)
class PooledCovariance(Covariance):
    """T = W + (1 + 1/M)·B, for the mean W of M covariances and the covariance B of the M estimates.

    The factor's last M columns are B's part. A margin also differs between the completed tables by itself,
    as a mean over their rows does. So its gradient may go on past the parameters, with what they leave
    unexplained of its deviation in each table, and Rubin's rules then hold for the margin itself.
    """

    complete: Covariance = field(kw_only=True)  # of one completed table, for its degrees of freedom
    size: int = field(kw_only=True)  # M

    def factor_of(self, contrasts: Floats) -> Floats:
        own, deviations = np.split(contrasts, [self.parameters], axis=-1)
        parts = super().factor_of(own)
        if deviations.shape[-1]:
            parts[..., -self.size :] += deviations * _between_scale(self.size)
        return parts

    def between_share(self, contrasts: Floats) -> Floats:
        """λ = (1 + 1/M)·B / T."""
        squares = self.factor_of(contrasts) ** 2
        total = squares.sum(axis=-1)
        return np.asarray(squares[..., -self.size :].sum(axis=-1) / np.where(total > 0, total, np.inf))

    def missing_information(self, contrasts: Floats) -> Floats:
        """γ = λ + 2(1 − λ)/(ν + 3), the share of the information on each contrast that the gaps cost."""
        share = self.between_share(contrasts)
        return np.asarray(share + 2 * (1 - share) / (self.degrees_of(contrasts) + 3))

    def reference(self, contrasts: Floats) -> Reference:
        """Barnard and Rubin's degrees of freedom."""
        share, own = self.between_share(contrasts), self.complete.reference(contrasts[..., : self.parameters])
        with np.errstate(divide="ignore"):
            degrees = _observed_degrees((self.size - 1) / share**2, own.degrees, share)
        return Reference(degrees, np.sqrt(1 + (1 - share) * (np.square(own.stretch) - 1)))

    def is_usual(self, reference: Reference) -> Mask:
        return np.asarray((reference.stretch == 1) | np.zeros(np.shape(reference.degrees), bool))

    def joint_factor(self, contrasts: Floats) -> Floats:
        """Of (1 + r)·W, since a few draws cannot estimate B in many directions."""
        return np.asarray(self.factor_of(contrasts)[:, : -self.size] * np.sqrt(1 + self._increase(contrasts)))

    def joint_test(self, contrasts: Floats, wald: float, df: int) -> tuple[str, float, float, float]:
        """Li, Raghunathan and Rubin's D₁. Its degrees of freedom are held below those of a completed table
        as Barnard and Rubin's are, and for one contrast are theirs."""
        rise, known = np.float64(self._increase(contrasts)), df * (self.size - 1)
        with np.errstate(divide="ignore"):
            large = known * (1 + 1 / df) * (1 + 1 / rise) ** 2 / 2
            if df > 1 and known > 4:
                large = 4 + (known - 4) * (1 + (1 - 2 / known) / rise) ** 2
        own = self.complete.joint_reference(contrasts[..., : self.parameters])
        degrees = min(float(_observed_degrees(large, own.degrees, rise / (1 + rise))), 1e9)
        statistic = float(wald / df * (1 + rise) / (rise + own.stretch**2))
        return "F", statistic, degrees, float(fdtrc(df, degrees, statistic))

    def _increase(self, contrasts: Floats) -> float:
        """r = (1 + 1/M)·tr(B·W⁻¹)/k, the mean relative increase in variance."""
        within, between = np.split(np.nan_to_num(self.factor_of(contrasts)), [-self.size], axis=1)
        lengths = np.linalg.norm(within, axis=1, keepdims=True)
        if not (used := lengths[:, 0] > 0).any():
            return 0.0
        within, between = within[used] / lengths[used], between[used] / lengths[used]
        solution, _, rank, _ = np.linalg.lstsq(within, between, rcond=1e-7)
        return float(np.sum(solution**2) / rank)


def _between_scale(size: int) -> float:
    return float(np.sqrt((1 + 1 / size) / (size - 1)))


def _observed_degrees(large: Floats | float, complete: Floats | float, share: Floats | float) -> Floats:
    """1/ν is 1/`large`, which holds for many rows, plus 1/ν_obs, where ν_obs = ν₀(1 − λ)(ν₀ + 1)/(ν₀ + 3)."""
    with np.errstate(divide="ignore"):
        observed = np.multiply(complete, 1 - share) * (1 - 2 / np.add(complete, 3))
        return np.asarray(1 / (1 / np.asarray(large) + 1 / observed))


def pool(each: Sequence[Estimates]) -> Estimates:
    """Rubin's rules. The one figure in `degrees` is the least that any coefficient has."""
    values, first, size = np.array([one.values for one in each]), each[0].covariance, len(each)
    factors = np.hstack([one.covariance.factor_of(np.eye(values.shape[1])) for one in each])
    within = triangle(np.nan_to_num(factors).T).T / np.sqrt(size)
    factor = np.hstack([within, (values - values.mean(axis=0)).T * _between_scale(size)])
    factor[np.isnan(factors).any(axis=1)] = np.nan
    own, further = np.split(factor, [len(first.factor)])
    alike = {name: getattr(first, name) for name in ("lags", "clusters", "remark", "ways")}
    pooled = PooledCovariance(
        first.kind, own, first.degrees, further=further, **alike, complete=first, size=size
    )
    shares = np.nan_to_num(pooled.between_share(np.eye(len(own)))).max()
    least = _observed_degrees((size - 1) / max(shares, 1e-4) ** 2, first.degrees, shares)
    return Estimates(values.mean(axis=0), replace(pooled, degrees=float(least)))
