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
from regreport.core.words import capitalized, cell, cells, listing, number, p_cell
from regreport.diagnostics.naming import interval_name, level_text, response_name
from regreport.inference.fit import Fit
from regreport.inference.focus import Answer, Figure
from regreport.inference.smearing import is_smeared
from regreport.story.answer import answer_sentence, confounding_sentence, holds_up_sentence, in_points
from regreport.story.tables import without_empty_columns


def question_sections(analysis: Analysis) -> list[Section]:
    fit, answer, sections = analysis.fit, analysis.answer, []
    if answer:
        units = "probabilities" if in_points(fit) else f"in units of {response_name(fit)}"
        method = _method(fit, answer)
        ratios = (
            "Risk and rate ratios divide two adjusted means. An odds ratio holds the other predictors fixed."
        )
        ratios = f"For one unit more of {answer.variable}, the others fixed." if answer.slopes else ratios
        tukey = " Tukey's p allows for every pair of levels; the intervals do not." * (len(answer.pairs) > 1)
        parts = present(
            Paragraph(f"This section is about your model as asked. {answer_sentence(fit, answer)}"),
            _table(fit, "means", f"Adjusted means, {units}", answer.means, method),
            _table(
                fit,
                "contrasts",
                f"Differences, {units}",
                answer.contrasts,
                f"Later level minus earlier.{tukey}",
            ),
            _table(fit, "slopes", f"Average slope, {units}", answer.slopes, method),
            _table(
                fit, "focus_ratios", "Ratios", [_as_ratio(answer, ratio) for ratio in answer.ratios], ratios
            ),
            *_robustness(analysis),
            Paragraph(text) if (text := confounding_sentence(fit, analysis.confounding)) else None,
        )
        sections.append(Section("focus", f"The effect of {answer.variable}", parts))
    if analysis.hypotheses:
        rows = [
            [
                test.term,
                test.kind,
                cell(test.statistic),
                ", ".join(map(number, test.df)),
                p_cell(test.p_value),
            ]
            for test in analysis.hypotheses
        ]
        note = "Wald tests, from the model's own covariance. A dash marks one that is not estimable."
        table = Table(
            "hypotheses", "Hypotheses", ["Hypothesis", "Test", "Statistic", "df", "p"], rows, (0, 1), note
        )
        sections.append(Section("hypotheses", "Your hypotheses", [table]))
    return sections


def _method(fit: Fit, answer: Answer) -> str:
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
    if answer.moved:
        text += f" What the data tie to {name} moves with it: {listing(answer.moved)}."
    if fit.design.formula.random and not answer.slopes:
        text += " The means are those of the population that the groups come from."
    if is_smeared(fit):
        text += (
            f" Means are taken back from {fit.outcome.name} by smearing the residuals, whose spread may "
            "differ between rows. The intervals count the error of that step."
        )
    return text


def _table(fit: Fit, key: str, title: str, figures: Sequence[Figure], note: str) -> Table | None:
    if not figures:
        return None
    level, is_tested = level_text(fit), key != "means"
    has_pairs = len({figure.term for figure in figures}) > 1
    rows = [
        [
            *(name or "–" for name in (f.term, f.by, f.class_, f.kind)),
            Cell("not estimable") if math.isnan(f.estimate) else cell(f.estimate, 4),
            *cells([f.std_error, f.conf_low, f.conf_high]),
            p_cell(f.p_value if is_tested else math.nan),
            p_cell(f.p_adjusted if has_pairs else math.nan),
        ]
        for f in figures
    ]
    header = [str(fit.options.focus), fit.options.by or "", "Class", "Ratio", "Estimate", "Std. error"]
    header += [f"{level} low", f"{level} high", "p", "Tukey's p"]
    return without_empty_columns(Table(key, title, header, rows, range(4), note))


def _robustness(analysis: Analysis) -> list[Part]:
    fit, variants = analysis.fit, analysis.variants
    if not variants[1:]:
        return []
    main, names = variants[0].figure, [capitalized(variant.name) for variant in variants]
    what = ", ".join(filter(None, [main.term, main.by and f"{fit.options.by} = {main.by}", main.class_]))
    figures = [
        replace(v.figure, term=name, by=None, class_=None, p_adjusted=math.nan)
        for v, name in zip(variants, names, strict=True)
    ]
    table = _table(fit, "robustness", f"The answer under other analyses: {what}", figures, "")
    assert table is not None
    numbers = np.array([[f.estimate, f.conf_low, f.conf_high] for f in figures])
    marks: list[Mark] = [Intervals(np.arange(float(len(names))), *numbers.T), Rule("x", 0.0)]
    chart = Chart(
        "robustness",
        "Does the answer hold up?",
        [Panel(Axis(what), Axis(categories=names), marks)],
        f"Each row is the same answer, with its {interval_name(fit)}. They should tell one story.",
        holds_up_sentence(fit, analysis.answer, variants),
    )
    return [replace(table, header=["Analysis", *table.header[1:]]), chart]


def _as_ratio(answer: Answer, figure: Figure) -> Figure:
    return replace(figure, term=" / ".join(answer.pairs.get(figure.term, (figure.term,))[::-1]))
