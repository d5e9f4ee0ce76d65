"""Every family, by the name that `--family` takes."""

from collections.abc import Mapping

from regreport.families.base import Family
from regreport.families.binomial import Binomial
from regreport.families.gaussian import Gaussian
from regreport.families.multinomial import Multinomial

FAMILIES: Mapping[str, type[Family]] = {
    family.name: family
    for family in (
        Gaussian,
        Binomial,
        Multinomial,
    )
}


def family_of(classes: tuple[str, ...]) -> Family:
    """The usual one for these classes, or with none for numbers."""
    return Gaussian() if not classes else Binomial(classes) if len(classes) == 2 else Multinomial(classes)
