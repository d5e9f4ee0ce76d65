"""The lines of a script that fit a generalized mixed model, which statsmodels cannot do by likelihood."""

from functools import singledispatch
from typing import Any

from regreport.estimators.groups.generalized import search_point
from regreport.families.base import Family
from regreport.families.gamma import Gamma
from regreport.families.negbin import NegativeBinomial
from regreport.families.ordinal import Ordinal
from regreport.families.poisson import Poisson
from regreport.inference.fit import Fit
from regreport.story.script.design import column_sources

MIXED_IMPORTS = "from scipy import optimize, sparse, special, stats\nfrom scipy.sparse.linalg import splu"
LAWS = {"logit": "stats.logistic", "probit": "stats.norm", "cloglog": "stats.gumbel_l"}
MODES = """def loss(point):
    beta, *factors, own = np.split(point, np.cumsum([X.shape[1], *(z.shape[1] ** 2 for z, _ in terms)]))
    parts = []
    for (z, group), factor in zip(terms, factors):
        dummies = sparse.csr_array((np.ones(len(y)), (np.arange(len(y)), group)))
        parts += [dummies * column[:, None] for column in (z @ np.tril(factor.reshape(z.shape[1], -1))).T]
    A, fixed = sparse.hstack(parts, format='csr'), X.to_numpy() @ beta + (0 if offset is None else offset)
    u, step = np.zeros(A.shape[1]), np.ones(1)
    while np.abs(step).max() > 1e-7:  # Newton's method for the likeliest effects, which are standard normal
        low, at, high = (log_density(fixed + A @ u + shift, own) for shift in (-1e-3, 0, 1e-3))
        curvature = A.T @ (A * ((2 * at - low - high) / 1e-6)[:, None]) + sparse.eye_array(len(u))
        solver = splu(curvature.tocsc())
        step = solver.solve(A.T @ (high - low) / 2e-3 - u)
        u = u + step / max(np.abs(A @ step).max(), 1)"""
LAPLACE = (
    "    return u @ u / 2 + np.log(np.abs(solver.U.diagonal())).sum() / 2 - at.sum()  # Laplace's "
    "approximation"
)
QUADRATURE = """    nodes, shares = np.polynomial.hermite_e.hermegauss({nodes})  # adaptive quadrature
    spread = curvature.diagonal() ** -0.5
    effects = u + nodes[:, None] * spread
    logs = [np.bincount(group, log_density(fixed + A @ each, own)) - each**2 / 2 for each in effects]
    logs = logs + (np.log(shares) + nodes**2 / 2)[:, None] + np.log(spread)
    return -special.logsumexp(logs, axis=0).sum()"""


def generalized_mixed(fit: Fit) -> list[str]:
    record: Any = fit.solution.detail
    terms = [
        f"    (np.column_stack([{', '.join(column_sources(fit.design.within(found.term)))}]).astype(float), "
        f"data.groupby({list(found.term.by)!r}).ngroup().to_numpy()),"
        for found in fit.design.groups
    ]
    point = search_point(fit.solution, fit.family, fit.statistics.dispersion)
    return [
        "# statsmodels has no such model, so its likelihood is written out.",
        "terms = [",
        *terms,
        "]\n\n",
        "def log_density(eta, own):",
        f"    {_density(fit.family)}\n\n",
        MODES,
        QUADRATURE.format(nodes=record.nodes) if record.nodes > 1 else LAPLACE,
        "\n\n# The search is slow, so it starts near the report's maximum.",
        f"start = {[float(f'{value:.3g}') for value in point]!r}",
        "units = np.append(1 / np.sqrt((X**2).sum()), np.full(len(start) - X.shape[1], len(y) ** -0.5))",
        "steps = {'gtol': 1e-5, 'finite_diff_rel_step': 1e-2}",
        "found = optimize.minimize(lambda at: loss(start + units * (at - 1)), np.ones(len(start)), "
        "jac='3-point', options=steps)",
        "estimates = pd.Series((start + units * (found.x - 1))[: X.shape[1]], X.columns)"
        + (".iloc[1:]" if fit.family.threshold_names else ""),
        "print(estimates)",
    ]


@singledispatch
def _density(family: Family) -> str:
    """Of each row, short of a constant. `own` holds the logarithms of the family's own parameters."""
    law = LAWS[family.link_name]
    return f"return weight * (y * {law}.logcdf(eta) + (1 - y) * {law}.logsf(eta))"


@_density.register
def _counts(_: Poisson) -> str:
    return "return weight * (y * eta - np.exp(eta))"


@_density.register
def _spread_counts(_: NegativeBinomial) -> str:
    return "return weight * stats.nbinom.logpmf(y, np.exp(own), special.expit(own - eta))"


@_density.register
def _amounts(_: Gamma) -> str:
    return "return stats.gamma.logpdf(y, weight / np.exp(own), scale=np.exp(eta + own) / weight)"


@_density.register
def _ratings(family: Ordinal) -> str:
    law = LAWS[family.link_name]
    return (
        "cuts = np.array([-np.inf, 0, *np.cumsum(np.exp(own)), np.inf])\n"
        f"    return weight * np.log({law}.cdf(cuts[y + 1] - eta) - {law}.cdf(cuts[y] - eta))"
    )
