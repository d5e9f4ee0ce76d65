"""Ridge, lasso, elastic net, Lq and Bayesian fits."""
