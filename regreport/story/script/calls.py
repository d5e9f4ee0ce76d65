"""The statsmodels call that fits each family."""

from functools import singledispatch

from regreport.families.base import Family
from regreport.families.binomial import Binomial
from regreport.families.exponential import Exponential
from regreport.families.gaussian import Gaussian
from regreport.families.multinomial import Multinomial
from regreport.families.ordinal import Ordinal
from regreport.inference.fit import Fit

WEIGHTED_MODEL = """import scipy.stats
from statsmodels.miscmodels.ordinal_model import OrderedModel


class Ordered(OrderedModel):
    def loglikeobs(self, params):  # statsmodels takes no weights of its own
        return weight * super().loglikeobs(params)"""


def statsmodels_import(family: Family) -> str:
    return WEIGHTED_MODEL if family.threshold_names else "import statsmodels.api as sm"


@singledispatch
def statsmodels_call(family: Family) -> str:
    """It is left unfinished, for further settings."""
    raise NotImplementedError(family.name)


@statsmodels_call.register
def _least_squares(family: Gaussian) -> str:
    return "sm.WLS(y, X, weight).fit(method='qr'"


@statsmodels_call.register
def _generalized(family: Exponential) -> str:
    settings = "".join(f", {name}={value!r}" for name, value in family.statsmodels_settings.items())
    settings += ", check_link=False" if family.link_name == "inverse" else ""
    law = f"sm.families.{family.in_statsmodels}(sm.families.links.{family.link.in_statsmodels}(){settings})"
    scale = ", scale='X2'" if family.has_scale else ""
    return f"sm.GLM(y, X, {law}, offset, var_weights=weight).fit(tol=1e-12{scale}"


@statsmodels_call.register
def _binary(family: Binomial) -> str:
    return statsmodels_call(family.share)


@statsmodels_call.register
def _classes(family: Multinomial) -> str:
    return "sm.MNLogit(y, X).fit(maxiter=100"


@statsmodels_call.register
def _ordered(family: Ordinal) -> str:
    distribution = "scipy.stats.gumbel_l" if family.link_name == "cloglog" else repr(family.link_name)
    return f"Ordered(y, X.iloc[:, 1:], offset, distr={distribution}).fit(method='newton', maxiter=100"


def absorbed_dummies(fit: Fit, drop_first: bool = True) -> str:
    groups = f"data[{list(fit.options.absorb)!r}].astype(str)"
    return f"pd.get_dummies({groups}, drop_first={drop_first}, dtype=float)"
