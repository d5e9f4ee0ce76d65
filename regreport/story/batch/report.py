"""A batch as a document: what the models say together, then each one's findings."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from regreport.batches.member import Row
from regreport.batches.summary import Summary
from regreport.core.commands import with_own_page
from regreport.core.document import (
    Audience,
    Bullets,
    Code,
    Document,
    Finding,
    Findings,
    Paragraph,
    Part,
    Section,
    present,
)
from regreport.core.words import count, sentences
from regreport.story.batch.forest import batch_table, forest_chart, rating_word
from regreport.story.batch.sentences import (
    caveats,
    lead_sentences,
    names,
    repair_sentences,
    wording_of,
)
from regreport.story.findings.topics import check_title
from regreport.story.sections.opening import RATINGS

MOST_DOUBTED, MOST_SHOWN = 4, 25  # in the summary: models to distrust, and rows of the table
CommandOf = Callable[[Row], str | None]  # for its full report, if the data is a file


def tell_batch(batch: Summary, audience: Audience, title: str | None, command_of: CommandOf) -> Document:
    plain = audience == "client"
    table = batch_table(batch, plain)
    models = [_model(batch, place, plain, command_of) for place in range(len(batch.rows))]
    sections = [
        _summary(
            batch,
            plain,
            present(forest_chart(batch, plain), table if len(batch.rows) <= MOST_SHOWN else None),
        ),
        *([Section("estimates", "Estimates", [table])] if len(batch.rows) > MOST_SHOWN else []),
        Section("models", "Each model", models),
        *(
            []
            if plain
            else [Section("methods", "Methods", [Paragraph(methods_paragraph(batch), name="methods")])]
        ),
    ]
    return _document(batch, sections, audience, title)


def tell_batch_summary(batch: Summary, title: str | None) -> Document:
    table = [batch_table(batch, False, with_ratio=False)] if len(batch.rows) <= MOST_SHOWN else []
    return _document(batch, [_summary(batch, False, table)], "analyst", title)


def _document(batch: Summary, sections: list[Section], audience: Audience, title: str | None) -> Document:
    subject = batch.fitted[0].response if batch.each else f"each of {count(len(batch.rows), 'response')}"
    usual = f"How {subject} relates to {batch.options.focus}" + (
        f", for each {batch.each}" if batch.each else ""
    )
    left, _, right = batch.fitted_formula.partition(" ~ ")
    formula = f"{left if len(left) <= 80 else f'{left[:80]}…'} ~ {right}"
    return Document(
        title or usual,
        batch.data if audience == "client" else f"{formula} · {batch.data}",
        sections,
        audience,
    )


def shared_warnings(batch: Summary, plain: bool = False) -> list[str]:
    """Those of every model, which are said once."""
    first, *others = (wording_of(row, plain).warnings for row in batch.fitted)
    return [text for text in first if all(text in own for own in others)]


def _summary(batch: Summary, plain: bool, numbers: Sequence[Part]) -> Section:
    first, *rest = lead_sentences(batch, plain)
    answer = present(Paragraph(first, "lead"), Paragraph(sentences(*rest)) if rest else None)
    parts = [
        Section("answer", "Answer", [*answer, Bullets(list(caveats(batch, plain)))]),
        Section("trust", "Which to distrust", _trust(batch, plain)),
        *(Paragraph(text, "warning") for text in shared_warnings(batch, plain)),
        *numbers,
    ]
    return Section("summary", "Summary", parts)


def _trust(batch: Summary, plain: bool) -> list[Part]:
    doubted = [(place, row) for place, row in enumerate(batch.rows) if row.rating != "yes"]
    doubted.sort(key=lambda item: (not item[1].reason, item[1].rating != "no"))
    items = [
        Finding(
            RATINGS[row.rating][0],
            _title(batch, row),
            _why(row, plain),
            rating_word(row),
            f"model-{place + 1}",
        )
        for place, row in doubted[:MOST_DOUBTED]
    ]
    unsound, careful = (
        [row for _, row in doubted[MOST_DOUBTED:] if row.rating == own] for own in ("no", "caution")
    )
    shared = set(shared_warnings(batch, plain))
    warned = [row for row in batch.fitted if set(wording_of(row, plain).warnings) - shared]
    text = sentences(
        not doubted and "No check found anything against any of the answers.",
        unsound and f"Do not rely on {names(batch, unsound)} either.",
        careful and f"Take care with {names(batch, careful)}.",
        (unsound or careful) and "“Each model” says why.",
        warned and f"Under “Each model”, read the warnings for {names(batch, warned)}.",
    )
    repair = None if plain else Paragraph(repair_sentences(batch))
    return present(Findings(items), Paragraph(text) if text else None, repair)


def _why(row: Row, plain: bool) -> str:
    if row.reason:
        return row.reason
    return next(iter(row.account.client.caveats), row.account.client.text) if plain else row.account.why


def _title(batch: Summary, row: Row) -> str:
    return f"{batch.each} = {row.job.term}" if batch.each else row.job.term


def _model(batch: Summary, place: int, plain: bool, command_of: CommandOf) -> Section:
    row, shared = batch.rows[place], shared_warnings(batch, plain)
    wording, verdict = wording_of(row, plain), RATINGS[row.rating][0]
    told = "".join(wording.caveats)
    others = [
        Finding(check.verdict, check_title(check.name), check.summary)
        for check in row.checks
        if check.verdict == "fail" and check.summary not in told and not plain
    ]
    parts = present(
        Findings(
            [
                Finding(
                    verdict,
                    count(row.rows_used, "row") if row.rows_used else "",
                    row.reason or wording.text,
                    rating_word(row),
                )
            ]
        ),
        Bullets(wording.caveats),
        *(Paragraph(text, "warning") for text in wording.warnings if text not in shared),
        Findings(others, "Failed checks that leave this answer as it is"),
        None if plain else _full_report(row, command_of(row)),
    )
    key = f"model-{place + 1}"
    return Section(key, _title(batch, row), parts, verdict, folded=True, word=rating_word(row))


def _full_report(row: Row, command: str | None) -> Code:
    title = "Its full report" + (
        "" if row.reason or not row.failed else ", which may recommend a repair of its own"
    )
    return Code(with_own_page(command, "report") if command else f"batch.report({row.job.term!r})", title)


def methods_paragraph(batch: Summary) -> str:
    options, size = batch.options, len(batch.rows)
    where = (
        f"to the rows at each of the {size:,} levels of {batch.each}"
        if batch.each
        else f"for each of {size:,} responses"
    )
    tested = sum(row.figure.p_value >= 0 for row in batch.rows)
    test = batch.heterogeneity
    others = replace(options, focus=None, by=None, contrast=None, prespecified=False).arguments()
    return sentences(
        f"The model {batch.fitted_formula} was fitted {where}, each time on the rows that were complete "
        f"for it{' or could be imputed' if options.impute else ''}.",
        others and f"Its options were {' '.join(others)}.",
        repair_sentences(batch),
        f"The p-values of {options.focus} were adjusted for {count(tested, 'test')} by Holm's method.",
        test
        and "The levels' estimates were compared by Cochran's Q, with Welch's allowance for estimated "
        "standard errors, taking the levels as independent samples.",
        test
        and any(row.parts[1:] for row in batch.rows)
        and "The p-value is that of the clearest comparison, multiplied by the number of comparisons.",
    )
