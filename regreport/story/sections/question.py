"""The tables and figures behind the answer, and the tests of `--hypothesis`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from regreport.analysis import Analysis
from regreport.core.document import (
    Axis,
    Cell,
    Chart,
    Intervals,
    Mark,
    Panel,
    Paragraph,
    Part,
    Rule,
    Section,
    Table,
    present,
)
from regreport.core.words import (
    capitalized,
    cell,
    cells,
    digits_apart,
    interval_header,
    listing,
    number,
    p_cell,
    percent,
    sentences,
)
from regreport.diagnostics.naming import interval_name, response_name
from regreport.inference.figures import Figure
from regreport.inference.fit import Fit
from regreport.inference.focus import Focus
from regreport.inference.smearing import is_smeared, keeps_residuals
from regreport.story.answer.sizes import in_points, move_phrase, scaled
from regreport.story.answer.stability import fragility
from regreport.story.answer.whole import answer_of
from regreport.story.findings.times import chance_name
from regreport.story.tables import AS_TYPED, RECOMMENDED, without_empty_columns
from regreport.story.voice import Voice

LONG_TABLE = 10  # rows
WEAK = "The instruments fail their check, so the usual intervals and p-values in this section do not hold."


def question_section(analysis: Analysis) -> Section | None:
    fit, focus, lead = analysis.view, analysis.focus, analysis.lead
    if focus is None:
        return None
    # A model that cannot tell the parts apart has one effect, which is no part's own.
    changes = lead.pooled if lead.pooled and focus.by and not lead.by else focus
    split = lead.split if not focus.by else None
    units = "probabilities" if in_points(fit) else f"in units of {response_name(fit)}"
    units = f"as {chance_name(fit)}" if fit.family.kind == "events" else units
    method, ratios = _method(fit, focus), [_as_ratio(changes, ratio) for ratio in changes.ratios]
    tukey = "Tukey's p allows for every pair of levels; the intervals do not." if len(focus.pairs) > 1 else ""
    of_ratios = sentences(
        f"For one unit more of {focus.variable}, the others fixed."
        if focus.slopes
        else "The other predictors are held fixed."
        if fit.family.kind == "events"
        else "Risk and rate ratios divide two adjusted means. An odds ratio holds the other predictors fixed."
        if any("odds" in ratio.kind for ratio in ratios)
        else "Each divides two adjusted means.",
        any(ratio.kind == "odds ratio" for ratio in ratios)
        and (within := Voice(fit).within)
        and f"The plain odds ratio is that{within}.",
    )
    gaps = (split or focus).gaps if lead.split else ()
    parts = present(
        Paragraph(WEAK, "warning") if "instruments" in analysis.failed else None,
        _table(fit, focus, "means", f"Adjusted {fit.family.centre}s, {units}", focus.means, method),
        _table(fit, changes, "contrasts", f"Differences, {units}", changes.contrasts, tukey),
        _table(fit, changes, "slopes", f"Average slope, {units}", changes.slopes, method),
        _table(fit, split, "moderation", f"The effect by {split.by}, {units}", split.changes, "")
        if split
        else None,
        _table(fit, split or focus, "gaps", "Difference of differences", gaps, ""),
        _table(fit, changes, "focus_ratios", "Ratios", ratios, of_ratios),
        _robustness(analysis),
        _confounding(analysis),
    )
    return Section("focus", f"The effect of {Voice(fit).name(focus.variable)}", list(map(_tucked, parts)))


def _tucked(part: Part) -> Part:
    if isinstance(part, Table) and len(part.rows) > LONG_TABLE:
        return Section(f"focus-{part.key}", part.title, [part], folded=True)
    return part


def hypotheses_section(analysis: Analysis) -> Section | None:
    """One that a repair has made another question is tested in the model as typed."""
    typed, kept = analysis.origin, {test.term for test in analysis.hypotheses}
    tests = [(test, RECOMMENDED if typed else AS_TYPED) for test in analysis.hypotheses]
    tests += [(test, AS_TYPED) for test in (typed.hypotheses if typed else ()) if test.term not in kept]
    rows = [
        [t.term, t.kind, cell(t.statistic), ", ".join(map(number, t.df)), p_cell(t.p_value), model]
        for t, model in tests
    ]
    note = "Wald tests, from the model's own covariance. A dash marks one that is not estimable."
    header = ["Hypothesis", "Test", "Statistic", "df", "p", "Model"][: 6 if typed else 5]
    table = Table("hypotheses", "Hypotheses", header, [row[: len(header)] for row in rows], (0, 1, 5), note)
    return Section("hypotheses", "Your hypotheses", [table]) if rows else None


def _method(fit: Fit, answer: Focus) -> str:
    name = answer.variable
    if not answer.slopes:
        text = f"{name} is set to each value in every row, and the predictions are averaged."
    elif answer.step:
        text = (
            f"For one unit of {name}. The model has no slope at some of its values, so this is the average "
            f"change when every row's rises by {number(answer.step)}, within the range seen."
        )
    else:
        text = f"For one unit of {name}."
    return sentences(
        text,
        answer.at_quartiles and f"{answer.by} is set to each of its quartiles in every row.",
        answer.moved and f"What the data tie to {name} moves with it: {listing(answer.moved)}.",
        fit.design.formula.random
        and not answer.slopes
        and "The means are those of the population that the groups come from.",
        keeps_residuals(fit) and f"Each row is taken back from {fit.outcome.name} with its own residual.",
        is_smeared(fit)
        and f"Means are taken back from {fit.outcome.name} by smearing the residuals, whose spread may "
        "differ between rows. The coefficients are about medians, so their p-values can differ.",
    )


def _digits(figure: Figure) -> int:
    return digits_apart(figure.conf_low, figure.conf_high)


def _table(
    fit: Fit, focus: Focus, key: str, title: str, figures: Sequence[Figure], note: str
) -> Table | None:
    if not figures:
        return None
    is_tested = key != "means"
    has_pairs = len({figure.term for figure in figures}) > 1
    rows = [
        [
            *(name or "–" for name in (f.term, f.by, f.class_, f.kind)),
            Cell("not estimable") if math.isnan(f.estimate) else cell(f.estimate, max(4, _digits(f))),
            cell(f.std_error),
            *cells([f.conf_low, f.conf_high], _digits(f)),
            p_cell(f.p_value if is_tested else math.nan),
            p_cell(f.p_adjusted if has_pairs else math.nan),
        ]
        for f in figures
    ]
    header = [focus.variable, focus.by or "", "Class", "Ratio", "Estimate", "Std. error"]
    header += [*interval_header(fit.options.level), "p", "Tukey's p"]
    return without_empty_columns(Table(key, title, header, rows, range(4), note))


def _robustness(analysis: Analysis) -> Section | None:
    fit, lead, variants = analysis.view, analysis.lead, analysis.variants
    if not variants[1:] or analysis.focus is None:
        return None
    main, names = variants[0].figure, [capitalized(variant.name) for variant in variants]
    by = lead.split.by if lead.split else None
    what = ", ".join(filter(None, [main.term, main.by and f"{by} {main.by}", main.class_]))
    figures = [
        replace(v.figure, term=name, by=None, class_=None, p_value=v.p_value, p_adjusted=math.nan)
        for v, name in zip(variants, names, strict=True)
    ]
    note = sentences(
        "Only analyses with no grave fault beyond this model's own are counted.",
        lead.kind == "test" and "The estimate is the clearest comparison, and p is of the overall test.",
    )
    table = _table(fit, analysis.focus, "robustness", f"Other analyses of {what}", figures, note)
    assert table is not None
    numbers = np.array([[f.estimate, f.conf_low, f.conf_high] for f in figures])
    # In the units of the sentence beside it.
    voice, focus = Voice(fit), analysis.focus
    if not main.kind:
        numbers *= scaled(voice, focus, 1.0)
    axis = sentences(
        what if focus.pairs or main.kind else f"Change {move_phrase(voice, focus, main.term)}",
        in_points(fit) and not main.kind and "(percentage points)",
    )
    marks: list[Mark] = [Intervals(np.arange(float(len(names))), *numbers.T), Rule("x", 0.0)]
    answer = answer_of(analysis)
    chart = Chart(
        "robustness",
        "The answer under other analyses",
        [Panel(Axis(axis), Axis(categories=names), marks)],
        f"Each row is the same estimate, with its {interval_name(fit)}. They should tell one story.",
        fragility(Voice(fit), lead, variants)
        or answer.support
        or "They agree, but share this model's faults.",
    )
    return Section(
        "holds-up", "Does it hold up?", [chart, replace(table, header=["Analysis", *table.header[1:]])]
    )


def _confounding(analysis: Analysis) -> Paragraph | None:
    voice, lead, found = Voice(analysis.view), analysis.lead, analysis.confounding
    name = voice.name(str(lead.variable))
    if found.robustness_value > 0:
        need = f"have to explain {percent(found.robustness_value)} of the variance that the model leaves in"
        measure = "robustness value"
    else:
        need, measure = f"need a risk ratio of {number(found.e_value)} with", "E-value"
    if lead.kind == "test" or lead.by or not (found.robustness_value > 0 or found.e_value > 0):
        return None
    return Paragraph(
        f"Unless {name} was assigned at random, something omitted could account for this. To erase it, that "
        f"would {need} both {name} and {voice.response} (the {measure})."
    )


def _as_ratio(focus: Focus, figure: Figure) -> Figure:
    return replace(figure, term=" / ".join(focus.pairs.get(figure.term, (figure.term,))[::-1]))
