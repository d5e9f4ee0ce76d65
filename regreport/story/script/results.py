"""The lines of a script that ask statsmodels for errors, and print what it gives."""

from regreport.inference.fit import Fit


def covariance_settings(fit: Fit) -> str:
    kind = fit.covariance.kind
    if kind == "cluster":
        roles = fit.dataset.roles
        codes = [f"pd.factorize(data[{name!r}])[0]" for name in (roles.cluster, roles.second_cluster) if name]
        groups = f"np.column_stack([{', '.join(codes)}])" if codes[1:] else codes[0]
        return f"cov_type='cluster', cov_kwds={{'groups': {groups}}}"
    if kind == "HAC":
        return f"cov_type='HAC', cov_kwds={{'maxlags': {fit.covariance.lags}}}"
    return f"cov_type={kind if kind.startswith('HC') else 'nonrobust'!r}"


def result_lines(fit: Fit, with_errors: bool = True) -> list[str]:
    if not with_errors:
        return ["estimates = result.params", "print(estimates)"]
    return [
        "estimates, errors = result.params, result.bse",
        f"print(result.summary(alpha={fit.options.alpha:.6g}))",
    ]
