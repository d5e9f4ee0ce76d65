"""The checks of a fit, run on predictions alone and worded for them."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from regreport.auditing.bias import Bias, judge_bias, measure_bias
from regreport.auditing.phrases import region_sentence
from regreport.auditing.predictions import Predictions
from regreport.auditing.regions import Region, find_regions, widest_miss
from regreport.core.errors import RegreportError
from regreport.core.words import capitalized, count, listing, number, percent
from regreport.data.loading import sample_only
from regreport.design.expressions import Expression, Variable, parse_expression, quote
from regreport.design.formula import parse_formula
from regreport.diagnostics.checks.calibration import judge_probabilities
from regreport.diagnostics.checks.unused_columns import judge_unused_columns
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import Check
from regreport.diagnostics.measures.leaks import leaking_columns
from regreport.estimators.problem import make_problem
from regreport.families.softmax import probabilities
from regreport.inference.fit import Fit, solve
from regreport.story.findings.checks import checks_of, told
from regreport.story.findings.wording import rows_phrase

OF_ERRORS = ("linearity", "constant_variance", "outliers", "normality", "independence")
MOST_LEVELS, MOST_OFFERED = 25, 4
REVERSED_AUC = 0.4  # so far below guessing that the other class was probably meant


@dataclass(frozen=True)
class Examination:
    predictions: Predictions

    @cached_property
    def leaking(self) -> tuple[str, ...]:
        return leaking_columns(self.predictions.dataset, self.predictions.y, self.predictions.given)

    @cached_property
    def others(self) -> tuple[str, ...]:
        return tuple(name for name in self.predictions.dataset.spare if name not in self.leaking)

    @cached_property
    def searched(self) -> tuple[str, ...]:
        return (*filter(None, [self.predictions.fit.options.time]), *self.others)

    @cached_property
    def bias(self) -> Bias | None:
        return None if self.predictions.outcome.classes else measure_bias(self.predictions)

    @cached_property
    def regions(self) -> tuple[Region, ...]:
        return () if self.obstacle else find_regions(self.predictions.scattered, self.searched)

    @cached_property
    def obstacle(self) -> str | None:
        """Why the errors cannot be examined, if they cannot."""
        fit = self.predictions.fit
        if self.predictions.direction:
            return "This needs probabilities, and a score only ranks the rows."
        if self.predictions.called:
            return "This needs probabilities, and only the predicted class was given."
        if fit.solution.infinite is not None or not fit.solution.converged:
            return "The predictions tell the classes apart without error, which leaves no errors to examine."
        if fit.statistics.perfect_fit:
            return (
                f"{fit.outcome.name} follows exactly from the predictions, so there are no errors to examine."
            )
        if Evidence(fit).obstacle:
            return f"With only {count(len(fit.sample), 'row')}, the errors show too little."
        return None

    @cached_property
    def _alone(self) -> Evidence:
        fit = self.predictions.fit
        if family := self.predictions.natural_family:
            with suppress(RegreportError):
                formula = parse_formula(
                    f"{quote(fit.outcome.name)} ~ log({quote(self.predictions.columns[0])})"
                )
                own = solve(
                    make_problem(sample_only(fit.dataset), formula, replace(fit.options, family=family))
                )
                fit = own if own.solution.converged else fit
        problem = replace(fit.problem, dataset=replace(fit.dataset, spare=self.others))
        return Evidence(_without_inference(replace(fit, problem=problem)))

    @cached_property
    def _followed(self) -> tuple[str, ...]:
        """The other columns that the errors follow."""
        return judge_unused_columns(self._alone).terms

    @cached_property
    def evidence(self) -> Evidence:
        """A missed group or trend would pass for outliers or odd errors, so it gets a term first."""
        fit = self._alone.fit
        dataset, formula = fit.dataset, fit.design.formula
        usable = tuple(
            name
            for name in self.others
            if dataset.sample[name].notna().all() and len(dataset.columns[name].levels) <= MOST_LEVELS
        )
        groups = [region.column for region in self.regions if region.level is not None]
        offered = [name for name in dict.fromkeys([*groups, *self._followed]) if name in usable][
            :MOST_OFFERED
        ]
        terms: list[Expression] = [Variable(name) for name in offered]
        terms += [_period(region) for region in self.regions if region.column == fit.options.time]
        if terms:
            wider = formula.with_terms([*formula.terms, *((term,) for term in terms)])
            extended = _without_inference(solve(make_problem(sample_only(dataset), wider, fit.options)))
            rest = tuple(name for name in usable if name not in offered)
            if not (evidence := Evidence(extended, rest, large=dataset.sampled)).obstacle:
                return evidence
        return Evidence(fit, usable) if usable else self._alone

    @cached_property
    def checks(self) -> Mapping[str, Check]:
        names = [name for name in OF_ERRORS if self.bias or name not in ("constant_variance", "normality")]
        if self.obstacle:
            rest = [Check(name, "skipped", self.obstacle) for name in ("regions", *names)]
        else:
            found = checks_of(self.evidence)
            rest = [
                self.check_regions(),
                *(self._reworded(found.get(name) or _by_own_variance(name)) for name in names),
                *self._unused(),
            ]
        return {check.name: check for check in (self.check_calibration(), *rest)}

    def check_calibration(self) -> Check:
        predictions, sample = self.predictions, self.predictions.fit.problem.sample
        if self.bias:
            return judge_bias(predictions, self.bias)
        if not predictions.has_probabilities:
            return Check("calibration", "skipped", str(self.obstacle))
        classes = predictions.outcome.classes
        check = told(
            "calibration",
            judge_probabilities(sample.y, predictions.given, sample.weight, classes, clusters=sample.cluster),
        )
        if check.verdict == "fail" and len(classes) == 2 and predictions.scores.auc < REVERSED_AUC:
            summary = (
                f"The probabilities run backwards: they are lower where {predictions.outcome.name} is "
                f"{classes[1]}. If they are those of {classes[0]}, say so with --event {classes[0]}."
            )
            return replace(check, summary=summary)
        return check

    def check_regions(self) -> Check:
        if not self.searched:
            return Check(
                "regions", "skipped", "No other usable column was given, so there is nowhere to look."
            )
        if not self.regions:
            where = listing(self.searched, 5, "or")
            summary = f"No group or range of {where} stands out from the other rows."
            if widest := widest_miss(self.predictions.scattered, self.searched):
                why = (
                    "That is mostly the overall bias, which the other groups share."
                    if widest[1]
                    else "Among all the groups searched, chance alone could put one of that size so far off."
                )
                summary += f" {region_sentence(self.predictions, widest[0])} {why}"
            return Check("regions", "pass", summary)
        large = [region for region in self.regions if region.matters]
        summary = " ".join(
            region_sentence(self.predictions, region) for region in (large or self.regions)[:2]
        )
        terms = tuple(dict.fromkeys(region.column for region in large or self.regions))
        if not large:
            return Check("regions", "note", f"{summary} That is sure, but small.", terms)
        more = f" The search found {len(large) - 2} more." if large[2:] else ""
        return Check("regions", "fail", summary + more, terms, harms=("predictions",))

    def _unused(self) -> list[Check]:
        if not self.others:
            return []
        if not self._followed:
            return [Check("unused_columns", "pass", "No other column would clearly improve the predictions.")]
        summary = f"The errors follow {listing(self._followed, 4)}, which could improve the predictions."
        return [Check("unused_columns", "note", summary, self._followed)]

    def _reworded(self, check: Check) -> Check:
        if check.verdict == "explained":
            return check
        if (
            check.name == "constant_variance"
            and self.predictions.natural_family
            and set(check.terms) <= set(self.predictions.columns)
        ):
            return _by_own_variance(check.name)
        if check.name == "linearity":
            return self._linearity(check)
        if check.name == "outliers":
            return self._outliers(check)

        if check.name == "normality" and check.verdict == "fail":
            summary = (
                f"{check.summary} This does not bias the predictions, but ranges should not assume a "
                "bell curve."
            )
            return replace(check, verdict="note", summary=summary, harms=("ranges",))
        return check

    def _linearity(self, check: Check) -> Check:
        fault = self.evidence.diagnosis.mean
        if fault is None:
            return replace(check, summary="No clear curve shows in the errors, beyond any overall bias.")
        own, best = self.predictions.columns, self.evidence.diagnosis.best
        places = [
            " and ".join("the predictions" if name in own else name for name in term.split(":"))
            + " together" * (":" in term)
            for term in check.terms
        ]
        summary = (
            f"The errors follow a curve along {listing(dict.fromkeys(places or ['the predictions']), 4)}."
        )
        columns = self.predictions.dataset.columns
        if groups := [
            name
            for term in check.terms
            for name in term.split(":")
            if name in columns and columns[name].kind == "text"
        ]:
            summary = f"The errors follow a different pattern for each {listing(dict.fromkeys(groups), 4)}."
        if fault.missed.any() and self.bias:
            mean = self.evidence.fit.family.mean
            size = number(
                float(np.abs(mean(best.predictor) - mean(best.predictor - fault.missed))[best.kept].mean()), 2
            )
            summary += f" It puts the predictions off by {size} on average, beyond any overall bias."
        elif fault.missed.any():
            moved = np.abs(probabilities(best.predictor) - probabilities(best.predictor - fault.missed))
            size = number(100 * float(moved.max(axis=1).mean()), 2)
            summary += (
                f" It puts the probabilities off by {size} percentage points on average, beyond any "
                "overall bias."
            )
        if check.verdict == "fail":
            return replace(check, summary=summary, harms=("predictions",))
        return replace(check, summary=f"{summary} That is small beside the noise.")

    def _outliers(self, check: Check) -> Check:
        """Leverage is left aside: it belongs to the recalibration, and says nothing of the model."""
        strays, predictions = self.evidence.strays, self.predictions
        if strays is None:
            return Check("outliers", "pass", "No row is missed by far more than the rest.")
        rows, several = strays.rows, len(strays.rows) > 1
        who = capitalized(rows_phrase(rows))
        if strays.in_sample and len(self.evidence.search.start.space) < predictions.dataset.rows_used:
            who = f"Among the {len(self.evidence.search.start.space):,} rows searched, {rows_phrase(rows)}"
        what = f"{who} {'lie' if several else 'lies'} far from how the rest follow the predictions."
        if self.bias and strays.in_sample:
            squares = (predictions.y - predictions.given) ** 2
            share = squares[np.isin(predictions.fit.problem.sample.row, rows)].sum() / squares.sum()
            if not predictions.dataset.sampled:
                what += f" {'They make' if several else 'It makes'} up {percent(share)} of the squared error."
        if not self.evidence.strays_matter:
            return Check("outliers", "note", what, rows=check.rows or rows)
        advice = (
            f"Check {'them' if several else 'it'} for errors of entry, or for a kind of case that is missed."
        )
        return Check("outliers", "fail", f"{what} {advice}", rows=check.rows, harms=("predictions",))


def _by_own_variance(name: str) -> Check:
    if name == "constant_variance":
        return Check(
            name,
            "pass",
            "The errors are judged by a spread that grows with the prediction, as counts and amounts have.",
        )
    return Check(name, "skipped", "Counts and amounts are not expected to follow a bell curve.")


def _without_inference(fit: Fit) -> Fit:
    return Fit(fit.problem, replace(fit.solution, inference=False))


def _period(region: Region) -> Expression:
    name = quote(region.column)
    return parse_expression(f"I(({name} >= {region.low!r}) & ({name} <= {region.high!r}))", str)
