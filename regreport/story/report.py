"""An analysis told as a document, for one of three readers."""

from regreport.analysis import Analysis
from regreport.core.document import Audience, Document, Paragraph, Part, Section, present
from regreport.core.options import as_arguments
from regreport.core.words import listing
from regreport.design.instruments import variables_in
from regreport.story.answer.breakdown import breakdown_section
from regreport.story.client import client_sections
from regreport.story.designs.catalogue import teller_of
from regreport.story.kinds.catalogue import narrator_of
from regreport.story.length import shortened
from regreport.story.sections.checks import checks_section, unchecked_section
from regreport.story.sections.coefficients import coefficients_section
from regreport.story.sections.curves import curves_section
from regreport.story.sections.data import data_section
from regreport.story.sections.methods import methods_section
from regreport.story.sections.publishing import publishing_section
from regreport.story.sections.question import hypotheses_section, question_section
from regreport.story.sections.repairs import origin_section, repairs_sections
from regreport.story.sections.selection import own_test_section, selection_section
from regreport.story.sections.summary import summary_section
from regreport.story.sections.unusual import unusual_section
from regreport.story.tables import AS_TYPED, RECOMMENDED, of_model
from regreport.story.teaching.least_squares import mathematics_section
from regreport.story.voice import Voice

LONGEST_SUBTITLE_FORMULA = 200


def tell(analysis: Analysis, audience: Audience = "analyst", title: str | None = None) -> Document:
    """The report, which is about the model that gives the answer."""
    return tell_model(analysis.best, audience, title)


def tell_summary(analysis: Analysis, title: str | None = None) -> Document:
    """Its first section alone, without the chart."""
    return _document(analysis.best, [summary_section(analysis.best, with_chart=False)], "analyst", title)


def tell_model(analysis: Analysis, audience: Audience = "analyst", title: str | None = None) -> Document:
    """A report about this very model, whatever is recommended."""
    if audience == "client":
        sections = of_model(client_sections(analysis), RECOMMENDED if analysis.origin else "")
        return _document(analysis, sections, audience, title)
    name = RECOMMENDED if analysis.origin else AS_TYPED if analysis.repairs.remedies else ""
    sections = [*of_model([summary_section(analysis)], name), *model_sections(analysis, audience, name)]
    return _document(analysis, shortened(sections) if audience == "analyst" else sections, audience, title)


def model_sections(analysis: Analysis, audience: Audience, name: str) -> list[Section]:
    """All but the summary. `name` is what titles call the model, where the page has others."""
    typed = analysis.typed
    # A student was set the model as typed, so that is the one derived.
    teaches: Audience = "analyst" if analysis.origin else audience

    has_lost_descent = (
        typed.fit.options.descends and not analysis.fit.options.descends and teaches == audience
    )

    formula = analysis.fit.design.formula

    def own(*sections: Section | None) -> list[Section]:
        return of_model([section for section in sections if section], name)

    sections = [
        *own(
            teller_of(analysis.fit).section(analysis), question_section(analysis), breakdown_section(analysis)
        ),
        hypotheses_section(analysis),
        data_section(
            analysis.fit.dataset, instruments=set(variables_in(formula.instruments)) - set(formula.predictors)
        ),
        *own(_mathematics(analysis) if teaches == "student" else None),
        selection_section(typed),
        own_test_section(typed),
        *own(coefficients_section(analysis), curves_section(analysis)),
        *own(*_sections_of_its_kind(analysis, teaches), checks_section(analysis, audience)),
        *([origin_section(analysis, audience)] if analysis.origin else repairs_sections(analysis)),
        _lesson(typed) if teaches != audience else None,
        *(of_model(_descent(typed, audience), AS_TYPED) if has_lost_descent else []),
        *own(unusual_section(analysis)),
        unchecked_section(analysis),
        publishing_section(analysis),
        *own(methods_section(analysis)),
    ]
    return [section for section in sections if section]


def _mathematics(analysis: Analysis) -> Section:
    return mathematics_section(analysis, f"This derives the model as typed, {_formula(analysis)}.")


def _lesson(typed: Analysis) -> Section:
    parts: list[Part] = present(
        _mathematics(typed), curves_section(typed), *_sections_of_its_kind(typed, "student")
    )
    note = Paragraph(
        "The answer above is from the recommended model. What follows is about the one that you typed."
    )
    return Section(
        "lesson", "The model as typed, step by step", [note, *of_model(parts, AS_TYPED, "lesson-")]
    )


def _sections_of_its_kind(analysis: Analysis, audience: Audience) -> list[Section]:
    fit, narrator = analysis.fit, narrator_of(analysis.fit)
    sections = narrator.sections(analysis)
    if audience == "student" and (likelihood := narrator.mathematics(fit)):
        sections.append(likelihood)
    if fit.options.penalty:
        from regreport.story.penalty.section import penalty_sections

        sections += penalty_sections(analysis, audience)
    return [*sections, *_descent(analysis, audience)] if fit.options.descends else sections


def _descent(analysis: Analysis, audience: Audience) -> list[Section]:
    from regreport.story.sections.descent import descent_sections

    return descent_sections(analysis, audience)


def _formula(analysis: Analysis) -> str:
    text = analysis.fit.design.formula.text
    return text if len(text) <= LONGEST_SUBTITLE_FORMULA else f"{text[:LONGEST_SUBTITLE_FORMULA]}…"


def _recommended(analysis: Analysis) -> str:
    """With the options that the repair sets, since it may leave the formula as it was."""
    typed, own = (model.fit.options.given() for model in (analysis.typed, analysis))
    added = {name: value for name, value in own.items() if typed.get(name) != value}
    return " ".join(["Recommended model:", _formula(analysis), *as_arguments(added)])


def _document(analysis: Analysis, sections: list[Section], audience: Audience, title: str | None) -> Document:
    voice, data = Voice(analysis.typed.view), analysis.fit.dataset.name
    predictors = [analysis.focus.variable] if analysis.focus else voice.fit.design.formula.predictors
    many = f"{len(predictors):,} {'inputs' if audience == 'client' else 'predictors'}"
    named = many if predictors[3:] else listing(map(voice.name, predictors))
    usual = f"How {voice.response} relates to {named}" if predictors else f"A model of {voice.response}"
    model = _recommended(analysis) if analysis.origin else _formula(analysis)
    return Document(title or usual, data if audience == "client" else f"{model} · {data}", sections, audience)
