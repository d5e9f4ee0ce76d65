"""Every family, by the name that `--family` takes, which is also that of its file."""

from collections.abc import Mapping
from importlib import import_module

from regreport.core.errors import OptionError
from regreport.core.options import CHOICES
from regreport.families.base import Family
from regreport.families.binomial import Binomial
from regreport.families.gaussian import Gaussian, LinkedGaussian
from regreport.families.multinomial import Multinomial
from regreport.families.quantile import Quantile
from regreport.families.shares import GroupedBinomial
from regreport.families.two_part import TWO_PARTS

# The names stand in `CHOICES` so that `--help` can list them without importing NumPy.
FAMILIES: Mapping[str, type[Family]] = {
    name: import_module(f"regreport.families.{name}").FAMILY for name in CHOICES["family"]
}


def family_of(classes: tuple[str, ...]) -> Family:
    """The usual one for these classes, or with none for numbers."""
    return Gaussian() if not classes else Binomial(classes) if len(classes) == 2 else Multinomial(classes)


def family_type(name: str, link: str | None, has_classes: bool, zeros: str | None = None) -> type[Family]:
    """Two names each stand for two families, and three more do with `zeros`."""
    if zeros:
        if name not in TWO_PARTS or not (TWO_PARTS[name].is_count or zeros == "hurdle"):
            raise OptionError(
                f"--zeros {zeros} needs --family poisson or negbin for counts. For amounts such as spending, "
                "use --family gamma --zeros hurdle."
            )
        return TWO_PARTS[name]
    if name == Quantile.name:
        return Quantile
    if name == "gaussian" and link not in (None, "identity"):
        return LinkedGaussian
    return GroupedBinomial if name == "binomial" and not has_classes else FAMILIES[name]
