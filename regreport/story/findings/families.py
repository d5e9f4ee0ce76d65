"""How a report speaks of each family. One with no entry gets plain words that suit any."""

from dataclasses import dataclass

from regreport.families.base import Family
from regreport.families.binomial import Binomial
from regreport.families.cox import Cox
from regreport.families.events.base import TimeToEvent
from regreport.families.gamma import Gamma
from regreport.families.gaussian import Gaussian, LinkedGaussian
from regreport.families.lognormal import Lognormal
from regreport.families.multinomial import Multinomial
from regreport.families.negbin import NegativeBinomial
from regreport.families.ordinal import Ordinal
from regreport.families.poisson import Poisson
from regreport.families.quantile import Quantile
from regreport.families.quasibinomial import QuasiBinomial
from regreport.families.quasipoisson import QuasiPoisson
from regreport.families.shares import GroupedBinomial
from regreport.families.tobit import Tobit
from regreport.families.two_part import TwoPart
from regreport.families.weibull import Weibull

UNLIKELY = "in a class that the rest of the data make next to impossible"


@dataclass(frozen=True)
class Words:
    """How a report speaks of a family. `{name}` is the response, `{classes}` its classes, and `{link}` the
    scale of its linear predictor."""

    subject: str = "{name}"  # what the model predicts
    estimates: str = "units of {link}"
    ratio_of: str = "{name}"  # whose mean, rate or hazard an exponentiated coefficient multiplies
    rises: str = "{name}"  # what goes up with the linear predictor
    odds_of: str = ""  # and whose odds, if that differs
    fitted: str = "Fitted"  # heads a column of what `Family.compare` gives
    response: str = "{name}"  # what the vector y holds
    # follows "With no intercept, the model is forced to"
    at_zero: str = "give a linear predictor of 0 where every term is zero"
    weights: str = "each row's part in the likelihood is multiplied by its weight"
    deviance: str = "Deviance"
    short_deviance: str = "Deviance"
    standardized: str = "{link}"  # the units of a standardized coefficient
    loss: str = "−log L"
    loss_tex: str = r"-\frac{1}{n} \log L"
    mean_tex: str = "y"
    statistics_note: str = ""
    as_repair: str = ""  # completes "Use ...", where its title will not do
    far: str = "far from the pattern of the rest"  # where an outlying row lies
    apart: str = "apart from the rest in the predictors, and far from their pattern"  # an isolated one
    outcome: str = "{name}"  # what a gap may depend on
    imputed_from: str = "the response"  # what of it an imputation uses
    blind_spot: str = ""  # what no check of such a fit can see
    density: str = ""  # LaTeX for a row's log-likelihood, or for a quasi-family its variance


# A family inherits the words of the classes that it comes from, and then those of its model of the zeros.
WORDS: dict[type | str, dict[str, str]] = {
    Gaussian: {
        "at_zero": "predict 0 for {name} where every term is zero. R² is then measured about zero, and "
        "cannot be compared with that of a model with an intercept",
        "weights": "a row with twice the weight is taken to have half the error variance",
        "deviance": "Residual sum of squares",
        "short_deviance": "RSS",
        "standardized": "standard deviations of {name}",
        "loss": "½RSS",
        "loss_tex": r"\frac{\mathrm{RSS}}{2n}",
        "statistics_note": "All are on the scale of {name}.",
    },
    Quantile: {
        "at_zero": "predict 0 for {name} where every term is zero",
        "weights": "each row's loss is multiplied by its weight",
        "deviance": "Summed pinball loss",
    },
    Multinomial: {
        "subject": "which of {size} classes {name} falls in",
        "estimates": "log-odds of the class in brackets against {classes[0]}",
        "odds_of": "the class against {classes[0]}",
        "fitted": "Its chance",
        "response": "the number of each row's class, with 0 for the reference",
        "at_zero": "give equal chances where every term is zero",
        "mean_tex": "p",
        "as_repair": "a multinomial model",
        "far": UNLIKELY,
        "apart": UNLIKELY,
    },
    Binomial: {
        "as_repair": "",
        "subject": "the chance that {name} is {classes[1]}",
        "estimates": "{link} of {name} = {classes[1]}",
        "ratio_of": "{classes[1]}",
        "odds_of": "{classes[1]} against {classes[0]}",
        "density": r"y_i \log \mu_i + (1 - y_i) \log (1 - \mu_i)",
        "fitted": "Chance of {classes[1]}",
    },
    Gamma: {
        "density": r"\nu \log \frac{\nu y_i}{\mu_i} - \frac{\nu y_i}{\mu_i} - \log y_i - \log \Gamma(\nu)",
        "mean_tex": r"\mu",
        "as_repair": "a log-link gamma model",
    },
    GroupedBinomial: {
        "response": "the share of events",
        "density": r"\log \binom{m_i}{m_i y_i} + m_i y_i \log \mu_i + m_i (1 - y_i) \log (1 - \mu_i)",
        "mean_tex": r"\mu",
    },
    LinkedGaussian: {
        "density": r"-\frac{(y_i - \mu_i)^2}{2 \phi} - \frac{1}{2} \log 2 \pi \phi",
        "mean_tex": r"\mu",
    },
    NegativeBinomial: {
        "density": r"\log \frac{\Gamma(y_i + \theta)}{\Gamma(\theta) \, y_i!} + \log \frac{\theta^\theta "
        r"\mu_i^{y_i}}{(\theta + \mu_i)^{\theta + y_i}}",
        "mean_tex": r"\mu",
    },
    Ordinal: {
        "as_repair": "an ordinal model",
        "subject": "which of {size} ordered classes {name} falls in",
        "estimates": "{link} of a higher class of {name}",
        "ratio_of": "a higher class of {name}",
        "odds_of": "",
        "response": "the number of each row's class, from 0 for the lowest",
        "density": r"\log \left[ F(\theta_{y_i} - \eta_i) - F(\theta_{y_i - 1} - \eta_i) \right]",
    },
    Poisson: {"density": r"y_i \log \mu_i - \mu_i - \log y_i!", "mean_tex": r"\mu"},
    QuasiBinomial: {"density": r"\mathrm{Var}(y_i) = \phi \mu_i (1 - \mu_i) / m_i", "mean_tex": r"\mu"},
    QuasiPoisson: {"density": r"\mathrm{Var}(y_i) = \phi \mu_i", "mean_tex": r"\mu"},
    TimeToEvent: {
        "subject": "the {name}",
        "estimates": "{link}",
        "ratio_of": "the event",
        "response": "each row's time, with a minus sign where it is censored",
        "fitted": "Expected events",
        "deviance": "−2 × log-likelihood",
        "far": "far from when the model expects the event",
        "weights": "each row counts as that many cases",
        "outcome": "the outcome",
        "imputed_from": "the event, the Nelson-Aalen cumulative hazard",
        "blind_spot": (
            "Why follow-up ended. If cases left because their risk had changed, the curves are biased."
        ),
    },
    Cox: {
        "rises": "the hazard",
        "response": (
            "each row's time, with a minus sign where it is censored. The intercept stands for the baseline"
        ),
        "deviance": "−2 × partial log-likelihood",
        "density": r"d_i \left( \eta_i - \log \sum_{j \in R(t_i)} e^{\eta_j} \right)",
        "statistics_note": "The likelihood is the partial one, and BIC counts the events.",
    },
    Lognormal: {
        "density": r"d_i \log \frac{\phi(z_i)}{\sigma t_i} + (1 - d_i) \log \Phi(-z_i)",
        "statistics_note": "σ is that of the logarithm of the time. AIC and BIC count it.",
    },
    Tobit: {
        "deviance": "−2 × log-likelihood",
        "density": r"\log \frac{\phi(z_i)}{\sigma} \text{ within the limits, else } \log \Phi(\pm z_i)",
        "statistics_note": "AIC and BIC count σ.",
    },
    TwoPart: {
        "standardized": "its part's linear predictor",
        "density": r"1_{y_i = 0} \log (1 - q_i) + 1_{y_i > 0} \log \frac{q_i f(y_i)}{1 - f(0)}",
        "mean_tex": r"\mu",
    },
    "hurdle": {"estimates": "the log of the first part's mean (in the zero part, log-odds of {name} > 0)"},
    "inflated": {
        "estimates": "the log of the first part's mean (in the zero part, log-odds of an extra zero)"
    },
    Weibull: {
        "density": r"d_i (z_i - \log \sigma t_i) - e^{z_i}",
        "statistics_note": "σ is that of the logarithm of the time. AIC and BIC count it.",
    },
}


def words_of(family: Family | type[Family]) -> Words:
    kinds = (getattr(family, "zeros", ""), *(family if isinstance(family, type) else type(family)).__mro__)
    return Words(**{name: text for kind in reversed(kinds) for name, text in WORDS.get(kind, {}).items()})
