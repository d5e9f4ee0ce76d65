"""What a competent user runs today: `python -m benchmarks.baselines JOB DATA [FORMULA OUTPUT]`."""

import sys


def read(path: str):
    import pandas as pd

    return pd.read_parquet(path) if path.endswith(".parquet") else pd.read_csv(path)


def least_squares(path: str, formula: str, output: str) -> None:
    import base64
    import io
    from pathlib import Path

    import matplotlib

    matplotlib.use("Agg")
    import matplotlib.pyplot as plt
    import numpy as np
    import statsmodels.api as sm
    import statsmodels.formula.api as smf
    from statsmodels.stats.diagnostic import het_breuschpagan, linear_reset
    from statsmodels.stats.outliers_influence import variance_inflation_factor
    from statsmodels.stats.stattools import durbin_watson, jarque_bera

    results = smf.ols(formula, read(path)).fit()
    influence, x = results.get_influence(), results.model.exog
    leverage, standardized = influence.hat_matrix_diag, influence.resid_studentized_internal
    tests = {
        "largest Cook's distance": influence.cooks_distance[0].max(),
        "RESET": linear_reset(results, power=3, use_f=True).pvalue,
        "Breusch-Pagan": het_breuschpagan(results.resid, x)[1],
        "Jarque-Bera": jarque_bera(results.resid)[1],
        "Durbin-Watson": durbin_watson(results.resid),
        "VIF": [variance_inflation_factor(x, j) for j in range(1, x.shape[1])],
        "HC1": results.HC1_se.tolist(),
    }
    figure, ((residuals, quantiles), (spread, levers)) = plt.subplots(2, 2, figsize=(10, 8))
    residuals.plot(results.fittedvalues, results.resid, ".")
    sm.qqplot(standardized, line="45", ax=quantiles)
    spread.plot(results.fittedvalues, np.sqrt(np.abs(standardized)), ".")
    levers.plot(leverage, standardized, ".")
    figure.savefig(picture := io.BytesIO(), format="png")
    image = f'<img src="data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}">'
    Path(output).write_text(f"{results.summary().as_html()}<pre>{tests}</pre>{image}")


def logistic(path: str, family: str = "Binomial") -> None:
    import statsmodels.api as sm

    frame = read(path)
    print(sm.GLM(frame.pop("y"), sm.add_constant(frame), getattr(sm.families, family)()).fit().params)


def lasso(path: str) -> None:
    from sklearn.linear_model import LassoCV

    frame = read(path)
    y = frame.pop("y")
    print(LassoCV(cv=10).fit(frame, y).alpha_)


if __name__ == "__main__":
    jobs = {"least_squares": least_squares, "logistic": logistic, "lasso": lasso}
    (jobs | {"poisson": lambda path: logistic(path, "Poisson")})[sys.argv[1]](*sys.argv[2:])
