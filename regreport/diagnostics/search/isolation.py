"""Groups of rows that lie apart from the rest in the predictors, whatever the response."""

import numpy as np

from regreport.core.arrays import Floats, Mask

LARGEST_SHARE = 0.3
LEAST_GAP = 0.6  # between isolated rows and the rest, in robust standard deviations
LEAST_HUDDLE = 4
MOST_GROUPS, MOST_DIMENSIONS = 4, 60
LEAST_DISTANCE = 1.2  # from the middle, in robust standard deviations


def isolated_groups(values: Floats) -> list[Mask]:
    """Rows beyond a gap: in one numeric predictor, in distance from the medians, or in robust
    Mahalanobis distance. The widest gaps around the most rows come first. `values` is predictors × rows."""
    low, middle, high = np.quantile(values, [0.25, 0.5, 0.75], axis=1)
    z = ((values.T - middle) / np.where(high > low, (high - low) / 1.349, np.inf)).T[high > low]
    if not len(z):
        return []
    distances = [*z, *-z]
    if 1 < len(z) <= MOST_DIMENSIONS and z.shape[1] > 4 * len(z):
        distances.append(radius := np.sqrt(np.sum(z * z, axis=0)))
        for _ in range(3):
            core = z[:, radius <= np.quantile(radius, 1 - LARGEST_SHARE)]
            centred = z - core.mean(axis=1, keepdims=True)
            precision = np.linalg.inv(np.cov(core) + 1e-6 * np.eye(len(z)))
            radius = np.sqrt(np.einsum("ij,ij->j", centred, precision @ centred))
        distances.append(radius)
    return _beyond_gaps(np.array(distances))


def _beyond_gaps(distances: Floats) -> list[Mask]:
    most = int(LARGEST_SHARE * distances.shape[1])
    if not most:
        return []
    falling = -np.sort(-distances, axis=1)[:, : most + 1]
    gaps = falling[:, :-1] - falling[:, 1:]
    # Far out in a long tail, wide gaps are natural.
    counts = np.arange(1, most + 1)
    # Between many rows and the rest, even a narrow gap is no accident.
    apart = (gaps > LEAST_GAP) & (falling[:, :-1] > 2) | (counts >= LEAST_HUDDLE) & (gaps > LEAST_GAP / 2)
    merits = np.where(
        apart & (falling[:, :-1] > LEAST_DISTANCE), gaps / np.maximum(falling[:, 1:], 2) * counts, 0
    )
    groups: dict[bytes, Mask] = {}
    for place in np.argsort(-merits, axis=None, kind="stable")[: 8 * MOST_GROUPS]:
        which, count = divmod(int(place), most)
        if merits[which, count] > 0 and len(groups) < MOST_GROUPS:
            group = distances[which] >= falling[which, count]
            groups.setdefault(group.tobytes(), group)
    return list(groups.values())
