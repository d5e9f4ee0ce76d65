"""The lines of a script that fit a two-part model."""

import numpy as np

from regreport.core.words import only_if
from regreport.families.two_part import TwoPart
from regreport.inference.fit import Fit


def two_parts(fit: Fit) -> list[str]:
    family, kept = fit.family, fit.design.uses(2) & fit.solution.estimable[:, None]
    assert isinstance(family, TwoPart)
    first, second = (np.array(fit.design.names)[own].tolist() for own in kept.T)
    own, zero = (
        values[used].tolist() for values, used in zip(fit.solution.coefficients.T, kept.T, strict=True)
    )
    alpha = [1 / family.shape[0]] if family.shape and family.is_count else []
    kind = "NegativeBinomialP" if alpha else "Poisson"
    near = [float(f"{value:.4g}") for value in (*([] if family.is_hurdle else zero), *own, *alpha)]
    settings = f"start_params={near!r}, method='bfgs', gtol=1e-9, maxiter=1000, disp=False"
    lines = [
        f"X, Z = X[{first!r}], X[{second!r}].add_prefix('zero_')",
        "offset = np.zeros(len(y)) if offset is None else np.asarray(offset)",
    ]
    if family.is_count:
        lines.append(
            "# From its own start statsmodels can miss this maximum, so it starts near the report's."
        )
        lines += only_if(fit.dataset.roles.weights, "# It takes no weights here, so the estimates differ.")
    if not family.is_hurdle:
        lines += [
            f"result = sm.ZeroInflated{kind}(y, X, Z, offset).fit({settings})",
            "estimates = pd.Series(np.asarray(result.params)[: Z.shape[1] + X.shape[1]], [*Z, *X])",
        ]
        return [*lines, "print(estimates)"]
    amounts = (
        f"sm.TruncatedLF{kind}(y[above], X[above], offset=offset[above]).fit({settings})"
        if family.is_count
        else "sm.GLM(y[above], X[above], sm.families.Gamma(sm.families.links.Log()), offset[above], "
        "var_weights=weight[above]).fit(tol=1e-12)"
    )
    return [
        *lines,
        "above = np.asarray(y > 0)",
        "zeros = sm.GLM(1.0 * above, Z, sm.families.Binomial(), var_weights=weight).fit(tol=1e-12)",
        f"amounts = {amounts}",
        "estimates = pd.concat([amounts.params[X.columns], zeros.params])",
        "print(estimates)",
    ]
