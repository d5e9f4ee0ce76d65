"""The pipeline: fit, check, repair. Each stage runs when it is first asked for."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from regreport.data.dataset import Dataset
from regreport.diagnostics.advice.choice import Advice, advise
from regreport.diagnostics.advice.robustness import Variant, variants_of
from regreport.diagnostics.checks.catalogue import judge
from regreport.diagnostics.checks.judgement import Judgements
from regreport.diagnostics.checks.unused_columns import noted_sign_change
from regreport.diagnostics.evidence import Evidence, evidence_for
from regreport.diagnostics.findings import Check, Repairs, Trust
from regreport.diagnostics.measures.box_cox import BoxCox, box_cox
from regreport.diagnostics.measures.confounding import Confounding, confounding_of
from regreport.diagnostics.measures.cross_check import CrossCheck, cross_check
from regreport.diagnostics.measures.influence import Influence
from regreport.diagnostics.measures.sign_change import SignChange
from regreport.diagnostics.measures.textbook import Test, textbook_tests
from regreport.estimators.selection import Selection
from regreport.inference.effects import Effect, Move, effects, mean_moves
from regreport.inference.fit import Fit
from regreport.inference.focus import Answer, answer_of
from regreport.inference.held_out import FinalTest, final_test
from regreport.inference.hypotheses import Hypothesis, hypothesis_tests
from regreport.inference.term_tests import AnovaRow, TermTest, anova, term_tests
from regreport.story.findings.checks import checks_of
from regreport.story.findings.repairs import repairs_of
from regreport.story.findings.trust import about_answer, rate_trust


@dataclass(frozen=True)
class Analysis:
    fit: Fit
    path: str | None = None  # of the data, as a command must give it; None for a table in memory
    reading: tuple[str, ...] = ()  # the command's options for reading it
    selection: Selection | None = field(default=None, kw_only=True)
    test_rows: Dataset | None = field(default=None, kw_only=True)

    @cached_property
    def test(self) -> FinalTest | None:
        return None if self.test_rows is None else final_test(self.fit, self.test_rows)

    @cached_property
    def anova(self) -> tuple[AnovaRow, ...]:
        return anova(self.fit)

    @cached_property
    def evidence(self) -> Evidence:
        return evidence_for(self.fit)

    @cached_property
    def judgements(self) -> Judgements:
        return judge(self.evidence)

    @cached_property
    def checks(self) -> Mapping[str, Check]:
        return checks_of(self.evidence, self.judgements)

    @property
    def failed(self) -> tuple[str, ...]:
        return tuple(name for name, check in self.checks.items() if check.verdict == "fail")

    @cached_property
    def trust(self) -> tuple[Trust, ...]:
        ratings = rate_trust(self.fit, self.checks)
        return (
            about_answer(ratings, self.checks, self.variants, self.answer.variable)
            if self.answer
            else ratings
        )

    @cached_property
    def answer(self) -> Answer | None:
        focus = self.fit.options.focus
        return answer_of(self.fit, focus) if focus in self.fit.design.formula.predictors else None

    @cached_property
    def sign_change(self) -> SignChange | None:
        """In the model that gives the answer."""
        chosen = self.advice.chosen if self.advice and self.repairs.recommended else None
        return noted_sign_change(chosen.judgements if chosen else self.judgements)

    @cached_property
    def variants(self) -> list[Variant]:
        return (
            variants_of(
                self.evidence, self.checks, self.repairs, self.answer, noted_sign_change(self.judgements)
            )
            if self.answer
            else []
        )

    @cached_property
    def confounding(self) -> Confounding:
        return confounding_of(self.fit, self.answer) if self.answer else Confounding()

    @cached_property
    def hypotheses(self) -> tuple[Hypothesis, ...]:
        return hypothesis_tests(self.fit)

    @cached_property
    def best(self) -> "Analysis":
        """Of the best-supported model: the recommended one, if there is one."""
        recommended = self.repairs.recommended
        return Analysis(recommended.fit, self.path, self.reading) if recommended else self

    @cached_property
    def advice(self) -> Advice | None:
        return advise(self.evidence, self.judgements)

    @cached_property
    def repairs(self) -> Repairs:
        return repairs_of(self.advice)

    @property
    def influence(self) -> Influence:
        return self.evidence.influence

    @cached_property
    def effects(self) -> tuple[Effect, ...]:
        return effects(self.fit)

    @cached_property
    def moves(self) -> list[Move]:
        return mean_moves(self.fit, self.effects)

    @cached_property
    def term_tests(self) -> tuple[TermTest, ...]:
        return term_tests(self.fit)

    @cached_property
    def tests(self) -> Mapping[str, Test]:
        return textbook_tests(self.fit.single, self.influence)

    @cached_property
    def box_cox(self) -> BoxCox | None:
        return box_cox(self.fit.single)

    @property
    def inflation(self) -> Mapping[str, float]:
        return self.evidence.inflation

    @cached_property
    def cross_check(self) -> CrossCheck:
        return cross_check(self.fit.single)
