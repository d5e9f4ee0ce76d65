"""A comparison told as a document: who won, whether it matters, and how the winner does."""

import math
from collections.abc import Sequence

from regreport.comparison.candidates import NO_PENALTY
from regreport.comparison.contest import Contest
from regreport.core.commands import command, command_line, with_own_page
from regreport.core.document import (
    Audience,
    Code,
    Document,
    Equation,
    Fact,
    Facts,
    Finding,
    Findings,
    Paragraph,
    Part,
    Section,
    Table,
    present,
)  # fmt: skip
from regreport.core.options import as_arguments
from regreport.core.version import VERSION
from regreport.core.words import cells, count, listing, sentences
from regreport.diagnostics.naming import level_text, response_name, steps_text, tex
from regreport.story.answer.caveats import MOST_WARNINGS, weighty_warnings
from regreport.story.comparison.charts import curves_chart, error_chart, gap_chart
from regreport.story.comparison.tables import (
    candidates_table,
    error_text,
    estimates_table,
    model_name,
    nested_table,
    ranking_table,
)
from regreport.story.findings.topics import check_title
from regreport.story.length import shortened
from regreport.story.report import model_sections
from regreport.story.sections.data import data_section
from regreport.story.sections.methods import after_fetching
from regreport.story.sections.opening import faults_clause, opening_blocks
from regreport.story.sections.publishing import journal_table
from regreport.story.sections.summary import scorecard

# Sections of the winner's own report that the comparison has its own version of.
_REPLACED = ("data", "methods", "publish")
FAR_BEHIND, MOST_SIDE_BY_SIDE = 1.5, 8


def tell_comparison(
    contest: Contest,
    audience: Audience = "analyst",
    title: str | None = None,
    path: str | None = None,
    reading: Sequence[str] = (),
    fetch: str = "",
) -> Document:
    """`path`, `reading` and `fetch` are how a command reaches the data."""
    if audience == "client":
        return _document(contest, [_client_summary(contest)], audience, title)
    own = [
        section
        for section in model_sections(contest.analysis, audience, "winner")
        if section.key not in _REPLACED
    ]
    sections = [
        Section("summary", "Summary", [*_summary(contest, linked=True), error_chart(contest)]),
        _choice(contest, audience),
        Section(
            "estimates",
            "Coefficients side by side",
            [
                estimates_table(contest),
                Section(
                    "journal",
                    "As a journal prints them",
                    [journal_table({c.name: c.fit for c in contest.candidates[:MOST_SIDE_BY_SIDE]})],
                    folded=True,
                ),
            ],
        ),
        Section(
            "winner",
            "The winner",
            present(
                Paragraph(_about_winner(contest)),
                None if contest.analysis.focus else scorecard(contest.analysis),
                *own,
            ),
        ),
        data_section(contest.dataset),
        Section("methods", "Methods", _methods(contest, path, tuple(reading), fetch)),
    ]
    return _document(contest, shortened(sections) if audience == "analyst" else sections, audience, title)


def tell_comparison_summary(contest: Contest, title: str | None = None) -> Document:
    parts = [*_summary(contest, linked=False), ranking_table(contest)]
    return _document(contest, [Section("summary", "Summary", parts)], "analyst", title)


def _document(contest: Contest, sections: list[Section], audience: Audience, title: str | None) -> Document:
    usual = f"Choosing a model of {response_name(contest.analysis.fit)}"
    return Document(
        title or usual, f"{len(contest.candidates)} models · {contest.dataset.name}", sections, audience
    )


def _summary(contest: Contest, linked: bool) -> list[Part]:
    lead = (
        f"{contest.candidates[contest.winner].name} had the lowest error on rows that it was not fitted to."
    )
    return [
        *opening_blocks(
            [Paragraph(lead, "lead"), Paragraph(_margin_sentence(contest))], [Paragraph(_next_step(contest))]
        ),
        *_warnings(contest),
        Facts(_facts(contest)),
        _failures(contest, linked),
    ]


def _next_step(contest: Contest) -> str:
    analysis, chosen = contest.analysis, model_name(contest, contest.winner)
    if not analysis.failed:
        return f"Fit the winner, {chosen}, to every row, and report that."
    recommended = analysis.repairs.recommended
    advice = (
        f"Add a candidate with {steps_text(recommended.repairs, 3)}, and compare again."
        if recommended
        else "No repair is recommended."
    )
    return f"The winner {faults_clause(analysis, analysis.failed)}. {advice}"


def _client_summary(contest: Contest) -> Section:
    fit, test = contest.analysis.fit, contest.test
    lead = (
        f"Of {len(contest.candidates)} ways to predict {response_name(fit)}, model {contest.winner + 1} "
        "did best on rows that it had not seen."
    )
    step = (
        "It still has the faults listed below, so use it with care."
        if contest.analysis.failed
        else "It can be used."
    )
    parts = [
        *opening_blocks([Paragraph(lead, "lead"), Paragraph(_margin_sentence(contest))], [Paragraph(step)]),
        *_warnings(contest),
    ]
    if test and test.scores.error_rate >= 0:
        own, guess = (f"{1 - scores.error_rate:.0%}" for scores in (test.scores, test.baseline))
        parts.append(Facts([Fact("Predicted correctly", own, f"in a final test; {guess} by guessing")]))
    elif test:
        own, guess = (error_text(scores.mae, fit) for scores in (test.scores, test.baseline))
        parts.append(Facts([Fact("Average miss", own, f"in a final test; {guess} by guessing the mean")]))
    parts += [
        scorecard(contest.analysis, linked=False),
        _failures(contest, False),
        ranking_table(contest, True),
    ]
    return Section("summary", "Summary", [*parts, *filter(None, [curves_chart(contest)])])


def _margin_sentence(contest: Contest) -> str:
    rivals = [(place, c) for place, c in enumerate(contest.candidates) if place != contest.winner]
    close = [place + 1 for place, rival in rivals if not rival.clearly_worse]
    if not close:
        whom = "the other model" if len(rivals) == 1 else "each of the others"
        return f"Its lead over {whom} is more than noise."
    if all(math.isnan(rival.gap.low) for _, rival in rivals):
        return "There are too few folds to tell whether its lead is more than noise."
    if all(rival.gap.size == 0 for _, rival in rivals):
        return "The models all predict equally well, so the choice between them is arbitrary."
    whom = f"model {close[0]}" if len(close) == 1 else f"models {listing(close, 10)}"
    best = contest.candidates[contest.winner].validation.error
    far = [n for n in close if contest.candidates[n - 1].validation.error > FAR_BEHIND * best]
    return sentences(
        f"Its lead over {whom} is within noise, so other rows could reverse it.",
        contest.simplest != contest.winner
        and f"The simplest model that it does not clearly beat is {model_name(contest, contest.simplest)}.",
        far
        and f"That does not make {'models' if far[1:] else 'model'} {listing(far, 10)} as good: "
        f"the error is over {FAR_BEHIND} times the winner's, but too uneven across folds to be sure.",
    )


def _warnings(contest: Contest) -> list[Paragraph]:
    texts, test = weighty_warnings(contest.dataset)[:MOST_WARNINGS], contest.test
    texts += [f"{name} could not be fitted. {reason}" for name, reason in contest.unfit.items()]
    if unsettled := [n for n, c in enumerate(contest.candidates, 1) if not c.fit.solution.converged]:
        which = "model" if len(unsettled) == 1 else "models"
        texts.append(f"The fit did not settle on finite estimates for {which} {listing(unsettled)}.")
    for rows, kind in ((contest.unscored, "validation row"), (test.unscored if test else 0, "test row")):
        if rows:
            texts.append(f"{count(rows, kind)} could not be scored, having a level that training lacked.")
    if test and test.scores.error > test.baseline.error * (1 + 1e-9):
        texts.append("On the test rows the winner did worse than a guess that uses no predictors.")
    return [Paragraph(text, "warning") for text in texts]


def _facts(contest: Contest) -> list[Fact]:
    fit, test, winner = contest.analysis.fit, contest.test, contest.candidates[contest.winner]
    measure = fit.family.scoring.name
    chosen = f"on {count(contest.validation_rows, 'row')}; flattering, since it picked the winner"
    facts = [Fact(f"Validation {measure}", error_text(winner.validation.error, fit), chosen)]
    if test is None:
        return [*facts, Fact(f"Test {measure}", "–", "no rows were set aside")]
    ends = f"; {level_text(fit)} range {error_text(test.low, fit)} to {error_text(test.high, fit)}"
    unseen = f"on {count(test.rows, 'row')} that played no part in the choice"
    detail = f"{unseen}{ends}" if test.low < test.high else unseen
    guess = fit.family.scoring.guess
    return [
        *facts,
        Fact(f"Test {measure}", error_text(test.scores.error, fit), detail),
        Fact("Baseline", error_text(test.baseline.error, fit), f"test {measure} from guessing {guess}"),
    ]


def _failures(contest: Contest, linked: bool) -> Part:
    checks = [contest.analysis.checks[name] for name in contest.analysis.failed]
    if not checks:
        return Paragraph("The winner fails none of the checks that could be made.")
    items = [
        Finding("fail", check_title(c.name), c.summary, link=f"check-{c.name}" if linked else None)
        for c in checks
    ]
    return Findings(items, "The best of these models still has faults")


def _choice(contest: Contest, audience: Audience) -> Section:
    parts: list[Part] = [Paragraph(_split_sentence(contest))]
    if audience == "student":
        parts += _mathematics(contest)
    optional = [gap_chart(contest), curves_chart(contest), nested_table(contest)]
    parts += [candidates_table(contest), *filter(None, optional)]
    if contest.test:
        parts.append(_test_table(contest))
    return Section("choice", "The comparison", parts)


def _split_sentence(contest: Contest) -> str:
    training, total, rule = contest.candidates[0].fit.dataset, contest.dataset.rows_used, contest.partition
    aside = total - contest.analysis.fit.dataset.rows_used
    manner = "at random"
    if rule.time or rule.cluster:
        manner = (
            f"as the latest by {rule.time}" if rule.time else f"at random (keeping each {rule.cluster} whole)"
        )
    text = sentences(
        f"Every model uses the same {total:,} rows.",
        aside
        and f"Before anything was fitted, {aside:,} were chosen {manner} and set aside to test the winner.",
    )
    if not contest.shares.validation:
        rest = f"The other {training.rows_used:,}" if aside else "They"
        return f"{text} {rest} were used to compare the models by {training.folds.description}."
    held = total - aside - training.rows_used
    return f"{text} The models were fitted to {training.rows_used:,} rows and compared on another {held:,}."


def _mathematics(contest: Contest) -> list[Part]:
    winner = contest.candidates[contest.winner]
    rows, error = contest.validation_rows, winner.validation.error
    loss = winner.fit.family.scoring.definition.replace("{n}", f"{{{rows}}}")
    caption = "The winner's validation error. Each prediction comes from a fit that left that row out."
    parts: list[Part] = [Equation(f"{loss} = {tex(error)}", caption)]
    if math.isfinite(winner.aic):
        size = winner.parameters
        likelihood = size - winner.aic / 2
        numbers = rf"2 \times {tex(size)} - 2 \times ({likelihood:.2f}) \approx {winner.aic:.1f}"
        latex = rf"\text{{AIC}} = 2k - 2\ell = {numbers}"
        caption = (
            "The winner's AIC, from its k parameters and log-likelihood ℓ. BIC charges log n for each "
            "parameter in place of 2. A response z(y) adds the sum of log |dz/dy| to ℓ."
        )
        parts.append(Equation(latex, caption))
    return parts


def _test_table(contest: Contest) -> Table:
    assert contest.test is not None
    measures = contest.analysis.fit.family.scoring.measures
    values = [
        [getattr(scores, name) for scores in (contest.test.scores, contest.test.baseline)]
        for name in measures
    ]
    return Table(
        "test",
        f"The winner on the {count(contest.test.rows, 'test row')}",
        ["Measure", "Winner", "No predictors"],
        [[label, *cells(pair)] for label, pair in zip(measures.values(), values, strict=True)],
        note="No other model was scored on these rows. Once you change the models in the light of this "
        "table, it is no longer an independent test.",
    )


def _about_winner(contest: Contest) -> str:
    rows = contest.analysis.fit.dataset.rows_used
    which = f"the {rows:,} rows that are not test rows" if contest.shares.test else f"all {rows:,} rows"
    return sentences(
        f"This is {model_name(contest, contest.winner)}, fitted to {which}. It was chosen on these same "
        "rows, so its p-values and intervals are optimistic.",
        contest.shares.test
        and "The commands below fit every row, test rows included, so their numbers differ a little "
        "from these tables.",
    )


def _methods(contest: Contest, path: str | None, reading: tuple[str, ...], fetch: str) -> list[Part]:
    fit = contest.analysis.fit
    correction = (
        "" if contest.shares.validation else ", with Nadeau and Bengio's correction for shared training rows"
    )
    units = f" in the units of {response_name(fit)}" if fit.family.scoring.has_units else ""
    text = (
        f"{_split_sentence(contest)} The winner has the lowest {fit.family.scoring.name}{units}, with every "
        f"row counting alike. A lead is called more than noise when its {level_text(fit)} paired t interval "
        f"over the folds excludes zero{correction}; the intervals are not widened for the number of models. "
        f"The seed was {fit.options.seed}, and the analysis used regreport {VERSION}."
    )
    if path is None:
        return [Paragraph(text)]
    refit = command_line(path, fit.design.formula.text, fit.options, reading)
    again = command("compare", path, [*_arguments(contest), *reading])
    return [
        Paragraph(text),
        Code(with_own_page(again, "repeat"), after_fetching("Repeat this comparison", fetch)),
        Code(with_own_page(refit, "winner"), after_fetching("Fit the winner to every row", fetch)),
    ]


def _arguments(contest: Contest) -> list[str]:
    fits = [candidate.fit for candidate in contest.candidates]
    given = {name: value for fit in fits for name, value in fit.options.given().items()}
    if "penalty" in given:
        given["penalty"] = ",".join(dict.fromkeys(fit.options.penalty or NO_PENALTY for fit in fits))
    if "lambda_" in given:
        given["lambda_"] = tuple(
            dict.fromkeys(fit.options.lambda_ for fit in fits if fit.options.lambda_ is not None)
        )
    formulas = dict.fromkeys(fit.design.formula.text for fit in fits)
    return [*formulas, "--split", contest.shares.text, *as_arguments(given)]
