"""The lines of a script that fit instruments, differences in differences or a quantile."""

from regreport.diagnostics.measures.cross_check import in_statsmodels
from regreport.inference.fit import Fit
from regreport.story.script.calls import absorbed_dummies
from regreport.story.script.design import column_sources
from regreport.story.script.results import covariance_settings, result_lines


def instruments_lines(fit: Fit) -> list[str]:
    design = fit.design
    is_same = in_statsmodels(fit) and not (fit.options.absorb or fit.covariance.kind in ("HC2", "HC3"))
    names = [
        name for name, on in zip(design.names, design.endogenous & fit.solution.estimable, strict=True) if on
    ]
    effects = absorbed_dummies(fit)
    return [
        f"Z = np.column_stack([{', '.join(column_sources(design.first_stage))}]).astype(float)",
        "terms = list(X.columns)",
        *(
            [f"effects = {effects}", "X, Z = pd.concat([X, effects], axis=1), np.hstack([Z, effects])"]
            if fit.options.absorb
            else []
        ),
        f"fitted = X.assign(**{{name: sm.WLS(X[name], Z, weight).fit().fittedvalues for name in {names!r}}})",
        "b = sm.WLS(y, fitted, weight).fit(method='qr').params",
        "# With this response the residuals are those of X itself, as the standard errors need.",
        "second = sm.WLS(y - (X - fitted) @ b, fitted, weight)",
        f"result = second.fit(method='qr', use_t=True, {covariance_settings(fit) if is_same else ''})",
        *(
            result_lines(fit)
            if is_same
            else [
                "# Its errors would not be the report's.",
                "estimates = result.params[terms]",
                "print(estimates)",
            ]
        ),
    ]


def differences_lines(fit: Fit) -> list[str]:
    assert fit.panel
    name = fit.design.names[fit.panel.column]
    return [
        f"treated = X[{name!r}].to_numpy() > 0",
        f"effects = {absorbed_dummies(fit, fit.design.formula.intercept)}",
        f"wide = pd.concat([X.drop(columns={name!r}), effects], axis=1)",
        "first = sm.WLS(y[~treated], wide[~treated], weight[~treated]).fit()",
        "effect = np.average((y - first.predict(wide))[treated], weights=weight[treated])",
        "# statsmodels has no standard errors that allow for both stages.",
        f"estimates = pd.Series({{**first.params, {name!r}: effect}})[X.columns.drop('Intercept', "
        "errors='ignore')]",
        "print(estimates)",
    ]


def quantile_lines(fit: Fit) -> list[str]:
    return [
        "# statsmodels' QuantReg only nears the solution, so this solves the linear program. Its dual values",
        "# are the coefficients. The standard errors are not repeated.",
        "from scipy.optimize import linprog",
        "",
        f"tau = {fit.options.quantile!r}",
        "bounds = np.column_stack([(tau - 1) * weight, tau * weight])",
        "result = linprog(-y, A_eq=X.T, b_eq=np.zeros(X.shape[1]), bounds=bounds)",
        "estimates = pd.Series(-result.eqlin.marginals, X.columns)",
        "print(estimates)",
    ]
