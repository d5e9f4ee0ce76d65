"""Every derivative that a link or a family states, against central differences."""

import numpy as np
import pytest

from regreport.families.catalogue import FAMILIES
from regreport.families.links import LINKS
from tests.fitting import column, fitted, r_data

STEP = 1e-5


def derivative(function, at):
    """One column for each element of `at`."""
    return np.transpose([function(at + step) - function(at - step) for step in STEP * np.eye(len(at))]) / (
        2 * STEP
    )


@pytest.mark.parametrize("link", LINKS.values(), ids=LINKS)
def test_a_link_has_its_slope_and_its_inverse(link):
    predictor = np.array([-4, -1, -0.2, 0.3, 1, 2.5])
    mean = link.mean(predictor)
    assert link.slope(predictor, mean) == pytest.approx(np.diag(derivative(link.mean, predictor)), rel=1e-5)
    assert link.predictor(mean) == pytest.approx(predictor)


@pytest.mark.parametrize("link", FAMILIES["ordinal"].links)
def test_ordinal_errors_are_those_of_the_likelihoods_curvature(link):
    from scipy import stats

    housing = r_data("housing", "MASS")
    formula = "factor(Sat, levels=['Low', 'Medium', 'High']) ~ Infl + Cont"
    fit = fitted(housing, formula, family="ordinal", link=link, freq="Freq")
    below = {"logit": stats.logistic, "probit": stats.norm, "cloglog": stats.gumbel_l}[link].cdf
    x, y, weight = fit.sample.x[:, 1:], fit.sample.y.astype(int), fit.sample.weight

    def log_likelihood(values):
        cuts, predictor = np.array([-np.inf, *values[:2], np.inf]), x @ values[2:]
        return weight @ np.log(below(cuts[y + 1] - predictor) - below(cuts[y] - predictor))

    best = np.array([c.estimate for c in fit.reported])
    curvature = derivative(lambda at: derivative(log_likelihood, at), best)
    assert derivative(log_likelihood, best) == pytest.approx(0, abs=0.01)
    errors = np.sqrt(np.diag(np.linalg.inv(-curvature)))
    assert [c.std_error for c in fit.reported] == pytest.approx(errors, rel=1e-3)


@pytest.mark.parametrize(
    ("family", "link"),
    [(name, link) for name in ("binomial", "poisson", "negbin", "gamma") for link in FAMILIES[name].links],
)
def test_the_scores_are_the_slope_of_the_deviance(family, link):
    frame = r_data("warpbreaks").eval("many = 1 * (breaks > 25)")
    fit = fitted(frame, f"{'many' if family == 'binomial' else 'breaks'} ~ wool", family=family, link=link)
    block, best = fit.sample, column(fit, "estimate")
    scores = block.linearize(1.05 * best[:, None]).scores(block.x).sum(axis=0)
    slopes = derivative(lambda share: block.deviance((share * best)[:, None]), np.full(2, 1.05))
    assert -2 * scores * best == pytest.approx(slopes, rel=1e-4, abs=1e-7)
