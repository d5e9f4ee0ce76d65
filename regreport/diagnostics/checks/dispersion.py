"""Do counts, shares or amounts vary as much as their family says?"""

from __future__ import annotations

import numpy as np
from scipy.special import chdtr, chdtrc, ndtri

from regreport.core.document import Axis, Chart, Intervals, Line, Mark, Panel, Rule
from regreport.core.words import count, number, percent
from regreport.diagnostics.checks.base import Checker
from regreport.diagnostics.checks.normality import quantile_chart
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import Check
from regreport.diagnostics.measures.consequences import ERROR_RATIO
from regreport.diagnostics.naming import response_name, sample_note
from regreport.diagnostics.wording import errors_sentence, times
from regreport.families.distributions import Distribution
from regreport.families.exponential import Exponential
from regreport.inference.fit import Fit

NAME = "dispersion"
ALPHA, SUGGESTIVE, ZEROS_ALPHA = 0.005, 0.025, 0.001
# Of the variance: standard errors are then off by about 15%, or are half as large again as they need be.
TOO_MUCH, TOO_LITTLE = 1.3, 0.5
# Zeros beyond those expected matter from this share of the rows.
EXTRA_ZEROS = 0.05
MOST_COUNTS = 30


def check_dispersion(evidence: Evidence) -> Check:
    fit = evidence.fit
    if evidence.obstacle:
        return Check(NAME, "skipped", evidence.obstacle)
    found = [
        check for check in (_too_much_or_little(evidence), _wrong_variance(evidence), _zeros(fit)) if check
    ]
    if not found:
        return Check(
            NAME,
            "pass",
            f"{fit.outcome.name} varies about as much as a {fit.family.title} model allows.",
        )
    return Check(
        NAME,
        "fail" if any(check.verdict == "fail" for check in found) else "note",
        " ".join(check.summary for check in found),
        harms=tuple(dict.fromkeys(harm for check in found for harm in check.harms)),
    )


def _too_much_or_little(evidence: Evidence) -> Check | None:
    """Pearson's, with an error from the rows' own squares, since small counts make it far from χ²."""
    fit, best = evidence.fit, evidence.diagnosis.best
    block, ratio = best.space.block, fit.statistics.dispersion
    if fit.family.estimates_spread or np.isin(block.y, (0, 1)).all():
        return None
    squares = fit.sample.linearize(fit.solution.coefficients).residual ** 2
    spare = len(squares) - fit.solution.parameters
    chance = chdtrc(spare, spare * ratio) if ratio > 1 else chdtr(spare, spare * ratio)
    is_sure = chance < ALPHA and (
        ratio > 2 or abs(np.log(ratio)) * squares.mean() * np.sqrt(spare) > -ndtri(10 * ALPHA) * squares.std()
    )
    if not (is_sure or (chance < SUGGESTIVE and ratio >= TOO_MUCH and fit.covariance.kind == "classical")):
        return None
    way = f"{times(ratio)} as much as" if ratio > 1 else f"only {percent(ratio)} as much as"
    what = f"About its predictions, {fit.outcome.name} varies {way} a {fit.family.title} model allows."
    if not is_sure:
        doubt = f"The evidence is only suggestive, but standard errors may be {times(ratio**0.5)} too small."
        return Check(NAME, "note", f"{what} {doubt}", harms=("uncertainty",))
    if TOO_LITTLE < ratio < TOO_MUCH:
        return Check(NAME, "note", f"{what} That is too little to call for a repair.")
    # A missed curve adds spread too.
    left = (
        np.sum(block.family.linearize(block.y, block.weight * max(ratio, 1), best.predictor).residual ** 2)
        / best.space.spare_rows
    )
    if left < TOO_MUCH <= ratio and evidence.diagnosis.mean and evidence.diagnosis.mean.matters:
        return Check(
            NAME, "explained", f"{what} That goes away once the shape is repaired.", explained_by="linearity"
        )
    if fit.covariance.kind != "classical":
        allowed = " The standard errors that were chosen allow for this." * (fit.covariance.kind != "none")
        return Check(NAME, "note", f"{what}{allowed} Prediction ranges do not.", harms=("ranges",))
    return Check(
        NAME, "fail", f"{what} {errors_sentence(ratio**0.5, ratio**0.5)}", harms=("uncertainty", "ranges")
    )


def _wrong_variance(evidence: Evidence) -> Check | None:
    """Where the dispersion is estimated, it can still differ between rows in a way that matters."""
    fit, (low, high) = evidence.fit, evidence.error_ratios
    spare = fit.statistics.df_residual / max(fit.solution.parameters, 1)
    if not fit.family.estimates_spread or high < ERROR_RATIO + 2 / np.sqrt(spare):
        return None
    what = f"The variance does not follow the mean as a {fit.family.title} model has it."
    return Check(NAME, "fail", f"{what} {errors_sentence(max(low, 1), high)}", harms=("uncertainty",))


def _law(fit: Fit) -> Distribution:
    assert isinstance(fit.family, Exponential)
    return fit.family.distribution(fit.means, fit.problem.sample.precision, fit.scale**2)


def _zeros(fit: Fit) -> Check | None:
    law, y = _law(fit), fit.problem.sample.y
    if not law.is_discrete or fit.family.has_scale:
        return None
    chances = np.exp(law.log_density(0 * y))
    seen, expected = float(np.mean(y == 0)), float(chances.mean())
    if seen - expected < max(EXTRA_ZEROS, -ndtri(ZEROS_ALPHA) * np.sqrt(chances @ (1 - chances)) / len(y)):
        return None
    return Check(
        NAME,
        "fail",
        f"It is zero in {percent(seen)} of the rows, where the model expects {percent(expected)}.",
        harms=("ranges",),
    )


def _rootogram(fit: Fit) -> Chart | None:
    """Tukey's hanging rootogram."""
    law, y = _law(fit), fit.problem.sample.y
    if (
        not law.is_discrete
        or np.any(y % 1)
        or np.ptp(fit.problem.sample.precision)
        or np.median(y) > MOST_COUNTS
    ):
        return None
    counts = np.arange(min(float(np.quantile(y, 0.99)) + 1, 2 * MOST_COUNTS) + 1)
    expected = np.array([np.exp(law.log_density(np.full(len(y), k))).sum() for k in counts])
    observed = np.array([np.sum(y == k) for k in counts])
    top, bottom = np.sqrt(expected), np.sqrt(expected) - np.sqrt(observed)
    worst = int(np.abs(bottom).argmax())
    marks: list[Mark] = [
        Rule("y", 0.0),
        Intervals(counts, bottom, bottom, top, "data", "Observed", horizontal=False),
        Line(counts, top, legend="Expected"),
    ]
    return Chart(
        "rootogram",
        "Counts observed and expected (rootogram)",
        [Panel(Axis(fit.outcome.name, style="integer"), Axis("√rows"), marks)],
        "Each bar hangs from the curve of expected rows. If the model is right, it ends near zero; below "
        "zero, there are more such rows than expected.",
        f"The largest gap is at {worst}, with {count(int(observed[worst]), 'row')} where "
        f"{number(expected[worst], 2)} are expected.{sample_note(fit)}",
    )


DISPERSION = Checker(
    name=NAME,
    title="Dispersion",
    cause="a spread that the family does not allow for",
    plain=(
        "The outcome varies more, or less, than this kind of model assumes, so its margins of error mislead."
    ),
    brief=lambda evidence, _: f"the spread of {response_name(evidence.fit)} is not what its family assumes",
    judge=check_dispersion,
    figures=lambda evidence, *found: [_rootogram(evidence.fit), quantile_chart(evidence, *found)],
    suits=lambda fit: isinstance(fit.family, Exponential),
)
