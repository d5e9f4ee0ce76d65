"""What the models of a batch say together, and how they were kept comparable."""

import math
from collections.abc import Iterator, Sequence

from regreport.batches.member import Row, Wording
from regreport.batches.summary import Summary
from regreport.core.words import capitalized, listing, number, p_text, sentences
from regreport.diagnostics.naming import steps_text
from regreport.story.answer.caveats import CHOSEN
from regreport.story.batch.forest import move
from regreport.story.findings.repairs import phrases_of
from regreport.story.voice import level

MOST_NAMED = 8


def names(batch: Summary, rows: Sequence[Row]) -> str:
    """Levels that are numbers need their column."""
    terms = listing((row.job.term for row in rows), MOST_NAMED)
    return f"{batch.each} {terms}" if batch.each and not terms[0].isalpha() else terms


def wording_of(row: Row, plain: bool) -> Wording:
    return row.account.client if plain else row.account.analyst


def lead_sentences(batch: Summary, plain: bool) -> list[str]:
    tested = [row for row in batch.rows if row.figure.p_value >= 0]
    if not tested:
        return [f"None of the models gives a test of the {batch.subject}."]
    said = [
        *_difference(batch, plain),
        _clear(batch, tested),
        *_directions(batch),
        _unadjusted(batch, tested),
    ]
    return list(filter(None, said))


def _difference(batch: Summary, plain: bool) -> Iterator[str]:
    if not (test := batch.heterogeneity):
        return
    alpha, known = batch.options.alpha, [r for r in batch.rows if math.isfinite(r.figure.estimate)]

    def differs(p_value: float, where: str = "") -> str:
        verb = "differs" if p_value < alpha else "does not clearly differ"
        return f"{verb}{where}" + ("" if plain else f" ({p_text(p_value)})")

    subject = f"The {batch.subject} {'in' if batch.fitted[0].by else 'on'} {batch.fitted[0].response}"
    ratio, reliable = batch.ratio_heterogeneity, batch.reliable_heterogeneity
    if reliable and (reliable.p_value < alpha) != (test.p_value < alpha):
        where = f" by {batch.each} among the models that can be relied on"
        yield f"{subject} {differs(reliable.p_value, where)}."
        yield f"With the unreliable ones too, it {differs(test.p_value)}."
        known = [row for row in known if row.rating != "no"]
    elif ratio and (ratio.p_value < alpha) != (test.p_value < alpha):
        # Equal ratios from unequal starting points are unequal differences.
        yield (
            f"{subject} {differs(test.p_value, f' by {batch.each} as a difference')}, but as "
            f"{'a ratio' if plain else f'the {ratio.term}'} it {differs(ratio.p_value)}."
        )
    else:
        yield f"{subject} {differs(test.p_value, f' by {batch.each}')}."
    if known[1:]:
        low, *_, high = sorted(known, key=lambda row: row.figure.estimate)
        first, last = (f"{_amount(row)} where {batch.each} is {level(row.job.term)}" for row in (low, high))
        what = low.figure.kind or ("estimate" if low.by else f"change in {low.account.mean}")
        yield f"For {move(batch, low.figure)}, the {what} runs from {first} to {last}."


def _amount(row: Row) -> str:
    is_chance = math.isnan(row.spread) and not row.figure.kind
    return (
        f"{number(100 * row.figure.estimate)} percentage points" if is_chance else number(row.figure.estimate)
    )


def _clear(batch: Summary, tested: Sequence[Row]) -> str:
    size, clear = len(tested), len(batch.clear)
    subject, others = f"The {batch.subject}", " that could be tested" if size < len(batch.rows) else ""
    if size == 1:
        verdict = "clear" if clear else "not clear"
        return f"{subject} is {verdict} for {names(batch, tested)}, the only one{others}."
    whole = {0: f"none of the {size:,}", size: f"all {size:,}"}
    whole = {0: "neither of the", 2: "both"} if size == 2 else whole
    things = f"levels of {batch.each}" if batch.each else "responses"
    share = whole.get(clear, f"{clear:,} of the {size:,}")
    return f"{subject} is clear for {share} {things}{others}, allowing for that many tests."


def _directions(batch: Summary) -> Iterator[str]:
    if batch.each and len(batch.clear) == len(batch.fitted):
        return
    clear = [row for row in batch.clear if row.rating != "no"]
    for kind in dict.fromkeys(row.figure.kind for row in clear if row.kind != "test"):
        own = [row for row in clear if row.kind != "test" and row.figure.kind == kind]
        rising = [row for row in own if row.figure.estimate > bool(kind)]
        sides = zip(
            ("above 1", "below 1") if kind else ("positive", "negative"),
            (rising, [row for row in own if row not in rising]),
            strict=True,
        )
        told = ", and ".join(f"{side} for {names(batch, rows)}" for side, rows in sides if rows)
        means = {row.account.mean for row in own}
        change = f"change in {means.pop()}" if len(means) == 1 and not own[0].by else "estimate"
        what = f"the {kind or change} is {told}."
        yield capitalized(what) if batch.each else f"For {move(batch, own[0].figure)}, {what}"
    if tests := [row for row in clear if row.kind == "test"]:
        yield f"The overall test finds it for {names(batch, tests)}."
    if doubted := [row for row in batch.clear if row.rating == "no"]:
        yield f"The finding for {names(batch, doubted)} is unreliable."


def _unadjusted(batch: Summary, tested: Sequence[Row]) -> str:
    clear = {row.job.term for row in batch.clear}
    near = [r for r in tested if r.figure.p_value < batch.options.alpha and r.job.term not in clear]
    if not near:
        return ""
    return (
        f"Taken alone it would look clear for {names(batch, near)}{' too' if clear else ''}, but among "
        f"{len(tested):,} tests chance could give that."
    )


def caveats(batch: Summary, plain: bool) -> Iterator[str]:
    """Of the batch as a whole."""
    if batch.is_focus_assumed and not plain:
        yield f"No --focus was given, so this is about {batch.options.focus}."
    unsound = [row for row in batch.fitted if row.rating == "no" and row.parts]
    if unsound and batch.heterogeneity:
        models = "models" if unsound[1:] else "a model"
        yield f"The comparison of all the levels takes in {models} rated unreliable: {names(batch, unsound)}."
    if batch.heterogeneity and batch.shared_unit:
        yield (
            f"The comparison takes each {batch.each} as a separate sample, but the same {batch.shared_unit} "
            "appears in several, so it is only approximate."
        )
    if len(batch.pairs) > 1 and not (plain or batch.options.contrast):
        yield (
            "Each model gives one test of all its comparisons. For one estimate from each, name two levels "
            "with --contrast."
        )
    if batch.run.repair.steps:
        yield CHOSEN


def repair_sentences(batch: Summary) -> str:
    run = batch.run
    if batch.options.prespecified:
        return "The model was fixed in advance, so all are fitted as typed."
    among = f"{run.asked:,} models{' examined' if run.asked < len(batch.fitted) else ''}"
    wanting = f"Alone, {run.wanting} of the {among} would get a repair."
    if not run.wanting:
        wanting = f"Of the {among}, none would get a repair."
    refused = run.refused and (
        f"{capitalized(steps_text(phrases_of(run.refused[0].steps)))} would suit most, but not "
        f"{level(run.refused[1].job.term)}. {run.refused[1].reason}"
    )
    if run.repair.steps:
        made = f"So that they still compare, all use {steps_text(phrases_of(run.repair.steps))}."
        return sentences(wanting, made, refused)
    why = refused or (run.wanting and "No one repair is called for by most of them.")
    return sentences(wanting, why, "So all are fitted as typed.")
