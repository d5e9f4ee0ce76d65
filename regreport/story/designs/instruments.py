"""Two-stage least squares: whose effect it is, what it rests on, and the fits that stand beside it."""

import math
from collections.abc import Sequence

import numpy as np

from regreport.analysis import Analysis
from regreport.core.document import (
    Axis,
    Chart,
    Equation,
    Fact,
    Intervals,
    Line,
    Mark,
    Panel,
    Paragraph,
    Part,
    Rule,
    Section,
    Table,
    present,
)
from regreport.core.words import cell, cells, listing, number, p_cell, p_text, sentences
from regreport.diagnostics.designs.strength import Strength
from regreport.diagnostics.naming import interval_text, level_text, tex
from regreport.diagnostics.thresholds import WEAK_F
from regreport.inference.figures import Figure
from regreport.inference.fit import Coefficient
from regreport.story.answer.sentences import remarks
from regreport.story.designs.base import Teller, Wording
from regreport.story.findings.instruments import instrument_names, set_text
from regreport.story.script.special_fits import instruments_lines
from regreport.story.tables import interval_ends, without_empty_columns
from regreport.story.voice import Voice

MOST_ROWS, MOST_PANELS = 40, 3
TESTS = {
    "first_stage": ("First stage, F", "the instruments explain nothing"),
    "wu_hausman": ("Wu-Hausman, F", "least squares estimates the same thing"),
    "sargan": ("Sargan, χ²", "the instruments agree, given classical errors"),
    "hansen": ("Robust Sargan, χ²", "the instruments agree, given the model's own errors"),
}


def _names(voice: Voice) -> tuple[str, str]:
    """Of what is endogenous, and of the instruments."""
    groups = voice.fit.design.formula.instrumented, instrument_names(voice.fit)
    first, second = (listing(map(voice.name, names)) for names in groups)
    return first, second


def _is_weak(analysis: Analysis) -> bool:
    return not analysis.strength.weakest.conditional.statistic >= WEAK_F


def _pairs(strength: Strength) -> list[tuple[Coefficient, Coefficient]]:
    return [(strength.fit.coefficients[k], strength.ordinary.coefficients[k]) for k in strength.columns]


def _is_about_a_control(analysis: Analysis) -> bool:
    return analysis.lead.variable not in (*analysis.fit.design.formula.instrumented, None)


def _answer(analysis: Analysis, voice: Voice, usual: list[str]) -> Wording:
    strength, lead, (endogenous, instruments) = analysis.strength, analysis.lead, _names(voice)
    if _is_about_a_control(analysis):
        return Wording(
            [*usual, f"It is a control, whose link is no effect. The instruments are for {endogenous}."]
        )
    (own, ordinary), *others = _pairs(strength)
    if lead.tried > 1:  # it was not picked from among the controls
        usual = [text for text in usual if text not in remarks(voice, lead)]
    if not _is_weak(analysis):
        beside = (
            f"The coefficient of {own.label} is {number(own.estimate)} with {instruments} as "
            f"{'instruments' if instrument_names(voice.fit)[1:] else 'the instrument'}, against "
            f"{number(ordinary.estimate)} by ordinary least squares."
        )
        return Wording([*usual, "" if others or voice.plain else beside])
    found, nan = strength.anderson_rubin, math.nan
    opening = (
        f"The link of {instruments} with {endogenous} is too weak to pin down its effect on {voice.response}."
    )
    if found is None:
        return Wording([opening], Figure(own.term, None, None, nan, nan, nan, nan, nan))
    is_step = "[T." in own.term
    what = (
        f"the change in {analysis.fit.outcome.name} for "
        f"{own.label if is_step else f'one unit of {own.label}'}"
    )
    basis = "Allowing for that" if voice.plain else f"By the {level_text(voice.fit)} Anderson-Rubin interval"
    told = (
        f"{basis}, {what} may be {set_text(found)}."
        if found.pieces
        else f"{basis}, no value of {what} suits all the instruments, so one of them may be misleading."
    )
    figure = Figure(own.term, None, None, own.estimate, nan, *found.ends, found.p_value)
    return Wording([opening, told], figure, "difference" if is_step else "slope")


def _assumptions(analysis: Analysis, voice: Voice) -> list[str]:
    (endogenous, instruments), is_one = _names(voice), not instrument_names(voice.fit)[1:]
    return [
        f"This is a cause only if {instruments} {'is' if is_one else 'are'} tied to {voice.response} through "
        f"{endogenous} alone, with no direct effect and no shared cause that the model leaves out. No data "
        "can check that."
    ]


def _caveats(analysis: Analysis, voice: Voice) -> list[str]:
    endogenous, instruments = _names(voice)
    if analysis.fit.statistics.perfect_fit:
        return []
    if _is_about_a_control(analysis):
        return [
            f"It holds {endogenous} fixed, which rests on {instruments} having no other tie to "
            f"{voice.response}. No data can check that."
        ]
    whose = (
        f"It is the effect among those for whom {instruments} "
        f"{'make' if instrument_names(voice.fit)[1:] else 'makes'} a "
        f"difference to {endogenous}, provided that all are moved the same way. It may be different for "
        "others."
    )
    if _is_weak(analysis):
        return _assumptions(analysis, voice)
    found, alpha = analysis.strength.anderson_rubin, voice.fit.options.alpha
    if found and _pairs(analysis.strength)[0][0].p_value < alpha <= found.p_value:
        test = "a more cautious test" if voice.plain else "the Anderson-Rubin test"
        doubt = f"By {test}, the effect could be chance{voice.evidence(found.p_value)}."
        return [*_assumptions(analysis, voice), doubt, whose]
    return [*_assumptions(analysis, voice), whose]


def _modelled(voice: Voice) -> str:
    (endogenous, instruments), fit = _names(voice), voice.fit
    controls = [name for name in fit.design.formula.predictors if name not in fit.design.formula.instrumented]
    held = listing(map(voice.name, [*controls, *fit.options.absorb]), 8)
    return (
        f"The model estimates the effect of {endogenous} on {voice.response} from only that part of "
        f"{endogenous} which follows {instruments}{f', allowing for {held}' if held else ''}."
    )


def _facts(analysis: Analysis, plain: bool) -> list[Fact]:
    found = analysis.strength.weakest.conditional.statistic
    return [] if plain else [Fact("First-stage F", number(found), f"under {number(WEAK_F)} is weak")]


def _headline(analysis: Analysis, voice: Voice) -> Chart | None:
    strength, is_weak = analysis.strength, _is_weak(analysis)
    if _is_about_a_control(analysis):
        return None
    names = (
        ["Plain comparison", f"Using {_names(voice)[1]}"] if voice.plain else ["Least squares", "Two stages"]
    )
    found = strength.anderson_rubin if is_weak or not voice.plain else None
    pairs, panels = _pairs(strength), []
    for own, ordinary in pairs[:MOST_PANELS]:
        ends = interval_ends([ordinary, own]).T
        marks: list[Mark] = [
            Rule("x", 0.0),
            Intervals(np.zeros(1), ends[:1, 0], ends[:1, 1], ends[:1, 2], "data"),
        ]
        marks.append(
            Intervals(np.ones(1), ends[1:, 0], ends[1:, 1], ends[1:, 2], "alert" if is_weak else "model")
        )
        if found and found.pieces:
            known = [
                0,
                *ends.ravel(),
                *(end for piece in found.pieces for end in piece if math.isfinite(end)),
            ]
            edges = min(known) - np.ptp(known) / 4, max(known) + np.ptp(known) / 4
            marks += [
                Line(np.clip(piece, *edges), np.full(2, 2.0), dashed=not np.isfinite(piece).all())
                for piece in found.pieces
            ]
        last = (
            ["Allowing for weakness" if voice.plain else "Anderson-Rubin"] if found and found.pieces else []
        )
        axis = Axis(f"Change in {analysis.fit.outcome.name} per unit of {own.label}")
        panels.append(Panel(axis, Axis(categories=[*names, *last]), marks))
    look_for = sentences(
        f"Each estimate with its {voice.interval}. The first takes all the variation in {_names(voice)[0]}, "
        "and so mixes its effect with that of whatever goes along with it.",
        found and not np.isfinite(found.ends).all() and found.pieces and "A dashed line goes on without end.",
    )
    title = f"The effect, with and without {_names(voice)[1] if voice.plain else 'the instruments'}"
    return Chart("headline", title, panels, look_for, _gap(analysis, voice))


def _gap(analysis: Analysis, voice: Voice) -> str:
    chance = analysis.strength.tests["wu_hausman"].p_value
    if _is_weak(analysis):
        return f"With so weak a link, the second {voice.interval} does not hold."
    if not chance >= 0:
        return "Their difference has no test."
    verdict = "more" if voice.is_clear(chance) else "no more"
    return f"The two methods differ by {verdict} than chance would explain{voice.evidence(chance)}."


def _section(analysis: Analysis) -> Section:
    strength, fit = analysis.strength, analysis.fit
    found = strength.anderson_rubin
    robust = found and (
        f"By the {level_text(fit)} Anderson-Rubin interval, which holds however weak the instruments are, "
        f"the coefficient of {strength.weakest.label} may be {set_text(found)}. Its test of no effect gives "
        f"{p_text(found.p_value)}."
        if found.pieces
        else "The Anderson-Rubin test rejects every value of the coefficient, as the instruments disagree."
    )
    parts = present(
        _side_by_side(strength),
        _first_stage(strength),
        _tests(strength),
        Paragraph(robust) if robust else None,
    )
    return Section("instruments", "The two stages, beside least squares", parts)


def _side_by_side(strength: Strength) -> Table:
    fit = strength.fit
    own = {fit.design.names[column] for column in strength.columns}
    pairs = sorted(
        zip(fit.reported, strength.ordinary.reported, strict=True), key=lambda p: p[0].term not in own
    )
    rows = [
        [pair[0].label, *(text for c in pair for text in (cell(c.estimate, 4), cell(c.std_error)))]
        for pair in pairs[:MOST_ROWS]
    ]
    header = ["Term", "Two stages", "Std. error", "Least squares", "Std. error"]
    note = "Both are fitted to the same rows, with the same kind of standard errors."
    return Table("ordinary", "Two-stage and ordinary least squares", header, rows, note=note)


def _first_stage(strength: Strength) -> Table:
    rows = [
        [
            stage.label,
            c.label,
            cell(c.estimate, 4),
            cell(c.std_error),
            interval_text(c.conf_low, c.conf_high),
            p_cell(c.p_value),
        ]
        for stage in strength.first_stages
        for c in stage.coefficients[:MOST_ROWS]
    ]
    header = ["Endogenous", "Instrument", "Estimate", "Std. error", f"{level_text(strength.fit)} CI", "p"]
    note = "Each endogenous column on the instruments and the controls. The controls are not listed."
    return Table("first_stage", "The first stage", header, rows, (0, 1), note)


def _tests(strength: Strength) -> Table:
    tests = [(*TESTS[key], test) for key, test in strength.tests.items()]
    if strength.first_stages[1:]:
        tests[:1] = [
            (f"First stage of {stage.label}, {kind}", hypothesis, test)
            for stage in strength.first_stages
            for kind, hypothesis, test in (
                ("F", TESTS["first_stage"][1], stage.test),
                (
                    "conditional F",
                    "they explain nothing apart from the other endogenous columns",
                    stage.conditional,
                ),
            )
        ]
    rows = [
        [
            name,
            hypothesis,
            *cells([test.statistic], 4),
            " and ".join(map(number, np.ravel(test.df or ()))),
            p_cell(test.p_value),
        ]
        for name, hypothesis, test in tests
        if not test.reason
    ]
    note = sentences(
        *(f"{name.partition(',')[0]} is left out: {test.reason}." for name, _, test in tests if test.reason),
        "Each F uses the model's own kind of errors. Instruments can agree and all be invalid.",
    )
    header = ["Test", "Null hypothesis", "Statistic", "df", "p"]
    return without_empty_columns(
        Table("instrument_tests", "Tests of the instruments", header, rows, (0, 1), note)
    )


def _mathematics(analysis: Analysis) -> Sequence[Part]:
    own, _ = _pairs(analysis.strength)[0]
    weighted = (
        " With weights, each row is first multiplied by the root of its weight."
        if analysis.fit.dataset.roles.weights
        else ""
    )
    return [
        Paragraph(
            f"Least squares needs each column to be unrelated to the errors, and {own.label} may not be. The "
            f"matrix Z holds the instruments and the controls, which are taken to be.{weighted}"
        ),
        Equation(
            r"\hat{X} = Z (Z^\top Z)^{-1} Z^\top X", "The first stage keeps the part of X that Z predicts."
        ),
        Equation(
            rf"b = (\hat{{X}}^\top \hat{{X}})^{{-1}} \hat{{X}}^\top y, \quad b_j = {tex(own.estimate)}",
            f"The second stage is least squares on that part. Here j is {own.label}.",
        ),
        Equation(
            r"u = y - X b, \quad V = \frac{u^\top u}{n - p} (\hat{X}^\top \hat{X})^{-1}",
            "The residuals use X itself, so a second regression run by hand gives wrong standard errors. "
            "This is the classical covariance.",
        ),
    ]


def _methods(analysis: Analysis) -> str:
    endogenous, instruments = _names(Voice(analysis.view))
    found = analysis.strength.weakest.conditional.statistic
    return sentences(
        f"The instruments for {endogenous} were {instruments}."
        if instrument_names(analysis.fit)[1:]
        else f"The instrument for {endogenous} was {instruments}.",
        found >= 0 and f"The first-stage F, with the model's own covariance, was {number(found)}.",
        _is_weak(analysis) and analysis.strength.anderson_rubin and "The interval is Anderson and Rubin's.",
    )


INSTRUMENTED = Teller(
    suits=lambda fit: fit.design.formula.instruments,
    answer=_answer,
    caveats=_caveats,
    assumptions=_assumptions,
    modelled=_modelled,
    facts=_facts,
    headline=_headline,
    section=_section,
    mathematics=_mathematics,
    methods=_methods,
    script=instruments_lines,
)
