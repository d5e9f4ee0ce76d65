"""On real tables, a figure that seems to contradict its verdict says why."""

import pytest

from regreport.diagnostics.checking import figures_of
from regreport.diagnostics.topics import topic
from tests.fitting import analysed, r_data


@pytest.mark.parametrize(
    ("package", "name", "formula"),
    [
        ("datasets", "cars", "dist ~ speed"),
        ("datasets", "mtcars", "mpg ~ wt + hp"),
        ("datasets", "faithful", "eruptions ~ waiting"),
        ("MASS", "Boston", "medv ~ lstat + rm"),
        ("MASS", "birthwt", "low ~ age + lwt"),
        ("MASS", "Pima.tr", "type ~ glu + bmi + age"),
        ("carData", "Mroz", "lfp ~ k5 + age + lwg + inc"),
        ("carData", "Prestige", "prestige ~ income + education"),
    ],
)
def test_a_caption_is_reconciled_with_its_verdict(package, name, formula):
    analysis, judged = analysed(r_data(name, package), formula), 0
    for key, check in analysis.checks.items():
        if check.verdict in ("pass", "fail"):
            drawn = filter(None, topic(key).figures(analysis.evidence, check, analysis.checks))
            for before, after in zip(drawn, figures_of(analysis.evidence, key, analysis.checks), strict=True):
                if getattr(before, "departs", None) is not None:
                    judged += 1
                    assert (after.shows != before.shows) == (before.departs != (check.verdict == "fail"))
    assert judged
