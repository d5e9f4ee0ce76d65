"""Groups that the user names and that the model's own standard errors may ignore."""

from dataclasses import replace

import numpy as np
from scipy.special import chdtrc

from regreport.core.words import number
from regreport.diagnostics.findings import Check
from regreport.diagnostics.thresholds import ERROR_RATIO
from regreport.inference.fit import Fit
from regreport.story.findings.wording import times

ALPHA = 0.01
REFIT = 'Refit the model with cov_type="cluster".'


def with_clusters(check: Check, fit: Fit) -> Check:
    """The `independence` check, with what clustering would do to the errors that the model states."""
    own, name = fit.given_covariance, fit.options.cluster
    if own is None or name is None:
        return check
    clustered = fit.covariance_as("cluster")
    # Unequal spread widens a clustered error too, and that is another check's finding.
    alone = np.fmax(own.errors, fit.covariance_as("HC1").errors)
    ratios = np.nan_to_num(clustered.errors / np.where(alone > 0, alone, np.nan))
    if fit.statistics.perfect_fit or ratios.max() < ERROR_RATIO:
        return check
    # A variance from G groups has G − 1 degrees of freedom, so with few groups it is often large by chance.
    degrees = clustered.clusters - 1
    sure = (ratios >= ERROR_RATIO) & (chdtrc(degrees, degrees * ratios**2) * len(ratios) < ALPHA)
    slopes = np.tile(np.ptp(fit.problem.sample.x, axis=0) > 0, fit.outcome.width)
    failing = sure & slopes if slopes.any() else sure
    worst = int(np.argmax(ratios * failing if failing.any() else ratios))
    term, stated, due = fit.coefficients[worst], own.errors[worst], clustered.errors[worst]
    summary = (
        f"The model's standard errors do not allow for groups of {name}. That of "
        f"{term.label.replace('Intercept', 'the intercept')} is {number(stated)}, and clustered it is "
        f"{number(due)}, about {times(due / stated)} as large."
    )
    if not sure[worst]:
        summary += f" With {clustered.clusters} groups, that could be chance."
    if check.verdict in ("fail", "explained"):
        summary += f" {check.summary}"
        if not failing.any():
            return replace(check, summary=summary)
    return Check(check.name, "fail" if failing.any() else "note", summary, (name,), harms=("uncertainty",))
