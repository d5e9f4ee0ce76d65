"""The checks of a fit, run on predictions alone."""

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
from regreport.core.words import count, listing
from regreport.data.subsets import sample_only
from regreport.design.expressions import Expression, Variable, parse_expression, quote
from regreport.design.formula import parse_formula
from regreport.diagnostics.checks.calibration import judge_probabilities
from regreport.diagnostics.checks.catalogue import judge
from regreport.diagnostics.checks.judgement import Judgement, fact, plainly
from regreport.diagnostics.checks.outliers import judge_strays
from regreport.diagnostics.checks.unused_columns import judge_unused_columns
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import Check
from regreport.diagnostics.measures.leaks import leaking_columns
from regreport.estimators.problem import make_problem
from regreport.inference.fit import Fit, solve
from regreport.story.findings.checks import checks_of, worded_check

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
            found = judge(self.evidence)
            own = {name: self._of_predictions(name, found.get(name)) for name in names} | self._unused()
            rest = [self.check_regions(), *checks_of(self.evidence, own).values()]
        return {check.name: check for check in (self.check_calibration(), *rest)}

    def check_calibration(self) -> Check:
        predictions, sample = self.predictions, self.predictions.fit.problem.sample
        if self.bias:
            return judge_bias(predictions, self.bias)
        if not predictions.has_probabilities:
            return Check("calibration", "skipped", str(self.obstacle))
        classes = predictions.outcome.classes
        check = worded_check(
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

    def _unused(self) -> dict[str, Judgement]:
        if not self.others:
            return {}
        if not self._followed:
            return {"unused_columns": plainly("pass", "no_gain")}
        return {"unused_columns": Judgement("note", [fact("gain", names=self._followed)], self._followed)}

    def _of_predictions(self, name: str, found: Judgement | None) -> Judgement:
        """Less what concerns the coefficients of the recalibration, which say nothing of the model. A check
        of least squares is not `found` for counts and amounts."""
        predictions = self.predictions
        if found is None:
            return plainly("pass" if name == "constant_variance" else "skipped", "natural")
        if found.verdict == "explained":
            return found
        is_natural = predictions.natural_family and set(found.terms) <= set(predictions.columns)
        match name:
            case "constant_variance" if is_natural:
                return plainly("pass", "natural")
            case "normality" if found.verdict == "fail":
                return replace(found, verdict="note", facts=[*found.facts, fact("ranges")], harms=("ranges",))
            case "linearity":
                facts = [
                    fact("missed", **seen.details, predicted=predictions.columns)
                    if seen.what == "missed"
                    else seen
                    for seen in found.facts
                    if seen.what != "category"
                ]
                return replace(found, facts=facts, harms=("predictions",) if found.harms else ())
            case "outliers":
                return self._outliers()
        return found

    def _outliers(self) -> Judgement:
        strays, found, predictions = self.evidence.strays, judge_strays(self.evidence), self.predictions
        if not (strays and found):
            return plainly("pass", "no_miss")
        facts = [seen for seen in found.facts if seen.what in ("strays", "look")]
        if self.bias and strays.in_sample and not predictions.dataset.sampled:
            squares = (predictions.y - predictions.given) ** 2
            share = squares[np.isin(predictions.fit.problem.sample.row, strays.rows)].sum() / squares.sum()
            facts.insert(1, fact("share", share=share, one=not strays.rows[1:]))
        return replace(found, facts=facts, terms=(), harms=("predictions",) if found.harms else ())


def _without_inference(fit: Fit) -> Fit:
    return Fit(fit.problem, replace(fit.solution, inference=False))


def _period(region: Region) -> Expression:
    name = quote(region.column)
    return parse_expression(f"I(({name} >= {region.low!r}) & ({name} <= {region.high!r}))", str)
