"""An analysis told as a document, for one of three readers."""

from regreport.analysis import Analysis
from regreport.core.document import Audience, Document, Section
from regreport.core.words import listing
from regreport.diagnostics.naming import response_name
from regreport.story.client import client_sections
from regreport.story.kinds.catalogue import narrator_of
from regreport.story.sections.checks import checks_section, unchecked_section
from regreport.story.sections.coefficients import coefficients_section
from regreport.story.sections.curves import curves_section
from regreport.story.sections.data import data_section
from regreport.story.sections.methods import methods_section
from regreport.story.sections.publishing import publishing_section
from regreport.story.sections.question import question_sections
from regreport.story.sections.repairs import repairs_sections
from regreport.story.sections.selection import own_test_section, selection_section
from regreport.story.sections.summary import summary_section
from regreport.story.sections.unusual import unusual_section
from regreport.story.teaching.least_squares import mathematics_section

LONGEST_SUBTITLE_FORMULA = 200


def tell(analysis: Analysis, audience: Audience = "analyst", title: str | None = None) -> Document:
    if audience == "client":
        return _document(analysis, client_sections(analysis), audience, title)
    sections = [
        summary_section(analysis),
        *question_sections(analysis),
        data_section(analysis.fit.dataset),
        mathematics_section(analysis) if audience == "student" else None,
        selection_section(analysis),
        own_test_section(analysis),
        coefficients_section(analysis),
        curves_section(analysis),
        *_sections_of_its_kind(analysis, audience),
        checks_section(analysis, audience),
        *repairs_sections(analysis),
        unusual_section(analysis),
        unchecked_section(analysis),
        publishing_section(analysis),
        methods_section(analysis),
    ]
    return _document(analysis, [section for section in sections if section], audience, title)


def tell_summary(analysis: Analysis, title: str | None = None) -> Document:
    """The first section alone, without its chart."""
    return _document(analysis, [summary_section(analysis, with_chart=False)], "analyst", title)


def _sections_of_its_kind(analysis: Analysis, audience: Audience) -> list[Section]:
    fit, sections = analysis.fit, narrator_of(analysis.fit).sections(analysis, audience)
    if fit.options.penalty:
        from regreport.story.penalty.section import penalty_sections

        sections += penalty_sections(analysis, audience)
    if fit.options.solver == "gd" or fit.options.loss == "mse":
        from regreport.story.sections.descent import descent_sections

        sections += descent_sections(analysis, audience)
    return sections


def _document(analysis: Analysis, sections: list[Section], audience: Audience, title: str | None) -> Document:
    fit = analysis.fit
    predictors, formula = fit.design.formula.predictors, fit.design.formula.text
    if len(formula) > LONGEST_SUBTITLE_FORMULA:
        formula = formula[:LONGEST_SUBTITLE_FORMULA] + "…"
    named = (
        listing(predictors)
        if len(predictors) <= 3
        else f"{len(predictors):,} {'inputs' if audience == 'client' else 'predictors'}"
    )
    usual = (
        f"How {response_name(fit)} relates to {named}" if predictors else f"A model of {response_name(fit)}"
    )
    subtitle = fit.dataset.name if audience == "client" else f"{formula} · {fit.dataset.name}"
    return Document(title or usual, subtitle, sections, audience)
