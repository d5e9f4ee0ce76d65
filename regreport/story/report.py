"""An analysis told as a document, for one of three readers."""

from regreport.analysis import Analysis
from regreport.document import Audience, Document, Section
from regreport.story.coefficients import coefficients_section
from regreport.story.data import data_section
from regreport.story.methods import methods_section
from regreport.story.naming import response_name
from regreport.story.summary import summary_section
from regreport.words import listing

LONGEST_SUBTITLE_FORMULA = 200


def tell(analysis: Analysis, audience: Audience = "analyst", title: str | None = None) -> Document:
    sections = [
        summary_section(analysis),
        data_section(analysis.fit.dataset),
        coefficients_section(analysis),
        *_sections_of_its_kind(analysis, audience),
        methods_section(analysis),
    ]
    return _document(analysis, sections, audience, title)


def tell_summary(analysis: Analysis, title: str | None = None) -> Document:
    """The first section alone, without its chart."""
    return _document(analysis, [summary_section(analysis, with_chart=False)], "analyst", title)


def _sections_of_its_kind(analysis: Analysis, audience: Audience) -> list[Section]:
    fit, sections = analysis.fit, []
    if fit.outcome.is_classifier:
        from regreport.story.classifier import classifier_sections

        sections += classifier_sections(analysis, audience)
    if fit.options.penalty:
        from regreport.story.penalty import penalty_sections

        sections += penalty_sections(analysis, audience)
    if fit.options.solver == "gd" or fit.options.loss == "mse":
        from regreport.story.descent import descent_sections

        sections += descent_sections(analysis, audience)
    return sections


def _document(analysis: Analysis, sections: list[Section], audience: Audience, title: str | None) -> Document:
    fit = analysis.fit
    predictors, formula = fit.design.formula.predictors, fit.design.formula.text
    if len(formula) > LONGEST_SUBTITLE_FORMULA:
        formula = formula[:LONGEST_SUBTITLE_FORMULA] + "…"
    named = listing(predictors) if len(predictors) <= 3 else f"{len(predictors):,} predictors"
    usual = (
        f"How {response_name(fit)} relates to {named}" if predictors else f"A model of {response_name(fit)}"
    )
    subtitle = fit.dataset.name if audience == "client" else f"{formula} · {fit.dataset.name}"
    return Document(title or usual, subtitle, sections, audience)
