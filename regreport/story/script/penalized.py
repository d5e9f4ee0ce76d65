"""The lines of a script that fit a penalized model."""

from importlib.metadata import version

from regreport.estimators.penalties.record import PenaltyRecord
from regreport.inference.fit import Fit
from regreport.story.script.calls import statsmodels_call


def penalized_lines(fit: Fit, record: PenaltyRecord) -> tuple[str, list[str]]:
    assert record.optimum is not None
    scaling, penalty, intercept = record.optimum.scaling, record.penalty, fit.design.formula.intercept
    kept, free = fit.solution.estimable, bool(scaling.free)
    lines = [
        "# The columns as the penalty sees them, and the λ that the report used.",
        f"centre = np.array({scaling.centre[kept].tolist()!r})",
        f"scale = np.array({scaling.scale[kept].tolist()!r})",
        f"Z = ((X.to_numpy() - centre) / scale){'[:, 1:]' if free else ''}",
        f"lam = {float(record.lambda_)!r}",
    ]
    if record.precisions:
        lines.append("# The posterior mean is ridge at this λ. The credible intervals are not repeated here.")
    if penalty.q != 2:
        lines.append(
            "# Neither library has the Lq penalty. This is ridge at the same λ, so the estimates differ."
        )
    if (kept & ~scaling.used).any():
        lines.append(
            "# Some columns are identical, and scikit-learn may share their coefficient out differently."
        )
    if not (record.solver.is_quadratic or fit.family.is_softmax) or (
        fit.design.offsets and not record.solver.is_quadratic
    ):
        model = statsmodels_call(fit.family).replace("(y, X,", "(y, Z,").partition(".fit(")[0]
        return "import statsmodels.api as sm", [
            *lines,
            *(["Z = np.column_stack([np.ones(len(Z)), Z])"] if free else []),
            f"alpha = lam * weight.mean() * (np.arange(Z.shape[1]) >= {int(free)})",
            f"w = np.asarray({model}.fit_regularized(alpha=alpha, L1_wt={penalty.r!r}, "
            "maxiter=1000).params) / scale",
            *(["w[0] -= w @ centre"] if intercept else []),
            "estimates = pd.Series(w, index=X.columns)",
            "print(estimates)",
        ]
    if not record.solver.is_quadratic:
        solver = "solver='saga'" if penalty.r else "solver='newton-cholesky'"
        if penalty.r and tuple(map(int, version("scikit-learn").split(".")[:2])) < (1, 8):
            solver += ", penalty='elasticnet'"  # later versions go by l1_ratio, and drop this argument
        name = "LogisticRegression"
        settings = f"C=1 / (lam * weight.sum()), {solver}, tol=1e-10, max_iter=100_000"
        settings += f", l1_ratio={penalty.r!r}" if penalty.r else ""
    elif penalty.r:
        name, settings = "ElasticNet", f"alpha=lam, l1_ratio={penalty.r!r}, tol=1e-12, max_iter=1_000_000"
    else:
        name, settings = "Ridge", "alpha=lam * weight.sum()"
    lines += [
        f"model = {name}({settings}, fit_intercept={free})",
        "model.fit(Z, y, sample_weight=weight)",
        "w = np.atleast_2d(model.coef_)",
        "w = np.column_stack([model.intercept_, w]) / scale" if free else "w = w / scale",
        *(["w = w[1:] - w[0]  # each class against the reference"] if fit.outcome.width > 1 else []),
        *(["w[:, 0] -= w @ centre"] if intercept else []),
        "estimates = pd.DataFrame(w.T, index=X.columns)",
        "print(estimates)",
    ]
    return f"from sklearn.linear_model import {name}", lines
