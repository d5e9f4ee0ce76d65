"""Every family, by the name that `--family` takes."""

from collections.abc import Mapping

from regreport.families.base import Family
from regreport.families.binomial import Binomial
from regreport.families.gamma import Gamma
from regreport.families.gaussian import Gaussian, LinkedGaussian
from regreport.families.multinomial import Multinomial
from regreport.families.negative_binomial import NegativeBinomial
from regreport.families.ordinal import Ordinal
from regreport.families.poisson import Poisson, QuasiPoisson
from regreport.families.shares import GroupedBinomial, QuasiBinomial

FAMILIES: Mapping[str, type[Family]] = {
    family.name: family
    for family in (
        Gaussian,
        Binomial,
        Multinomial,
        Ordinal,
        Poisson,
        QuasiPoisson,
        NegativeBinomial,
        Gamma,
        QuasiBinomial,
    )
}


def family_of(classes: tuple[str, ...]) -> Family:
    """The usual one for these classes, or with none for numbers."""
    return Gaussian() if not classes else Binomial(classes) if len(classes) == 2 else Multinomial(classes)


def family_type(name: str, link: str | None, has_classes: bool) -> type[Family]:
    """Two names each stand for two families."""
    if name == "gaussian" and link not in (None, "identity"):
        return LinkedGaussian
    return GroupedBinomial if name == "binomial" and not has_classes else FAMILIES[name]
