"""Each kind of change as a check, which `--fail-on` can name."""

from collections.abc import Iterator, Mapping, Sequence

from regreport.auditing.held_out import HELD_OUT, SHIFT
from regreport.core.document import Verdict
from regreport.core.words import capitalized, count, listing, number, percent, sentences
from regreport.diagnostics.findings import Check
from regreport.diagnostics.naming import term_label
from regreport.inference.figures import Figure
from regreport.refitting.changes import Move, Since
from regreport.story.answer.sizes import move_phrase, with_interval
from regreport.story.effects.phrases import mean_name
from regreport.story.findings.topics import Topic, check_names, topic
from regreport.story.voice import Voice, level

MOST_NAMED = 3
ANSWER = Topic("answer", "The answer", "another answer")
COEFFICIENTS = Topic("coefficients", "Coefficients", "coefficients that have moved")
VERDICTS = Topic("verdicts", "Checks", "a check that has begun to fail")
LEVELS = Topic("levels", "Levels and columns", "levels or columns that have come or gone")
CHANGE = Topic("change", "Any change", "a change since the saved result")
NO_FAULTS = (SHIFT.name, LEVELS.name)  # changes for sure, though never more than a note
DOUBTFUL = "But a failed check puts the margins of error in doubt, so chance may do more than they allow."
TOO_SHORT = "The new rows end before the saved horizon, so their chances of no event are for an earlier time."
WEAK = "The instruments fail their check in at least one of the two fits, so no change can be tested."
UNLIKE = "None has one meaning, and a standard error, in both fits, so none can be tested."
TITLES = {SHIFT.name: "The predictors", HELD_OUT.name: "The saved model's predictions"}


def changes_of(since: Since, plain: bool = False) -> Mapping[str, Check]:
    found = (
        _answer(since, plain),
        _coefficients(since),
        _verdicts(since),
        _shift(since),
        _forecast(since, plain),
        _levels(since),
    )
    return {check.name: check for check in found}


def changed(checks: Mapping[str, Check]) -> list[Check]:
    """A note on a test is only a slight sign."""
    sure = (*NO_FAULTS, VERDICTS.name)
    return [c for c in checks.values() if c.verdict == "fail" or (c.verdict == "note" and c.name in sure)]


def _moved(since: Since, moves: Sequence[Move]) -> list[int]:
    """Their places, the clearest first."""
    places = [place for place, move in enumerate(moves) if move.p_adjusted < since.fit.options.alpha]
    return sorted(places, key=lambda place: moves[place].p_adjusted)


def _answer(since: Since, plain: bool) -> Check:
    verdict, pairs = since.verdict_of(since.answer), since.figures
    if since.has_weak_instruments:
        return Check(ANSWER.name, "skipped", WEAK)
    if not pairs:
        return Check(
            ANSWER.name,
            "skipped",
            TOO_SHORT
            if since.has_other_horizon
            else "The two results have no estimate of one effect to compare.",
        )
    moved = _moved(since, since.answer)
    if pairs[1:] and not moved:
        return Check(ANSWER.name, verdict, f"None of its {len(pairs):,} estimates has clearly moved.")
    told = [_then_and_now(since, *pairs[place], plain) for place in moved[:MOST_NAMED] or [0]]
    was, now = pairs[0]
    if verdict == "pass" and not was.kind and abs(was.sign) != abs(now.sign):
        side = "now stands clear of zero" if now.sign else "no longer stands clear of zero"
        return Check(ANSWER.name, "pass", f"{told[0]} It {side}, but the two differ by no more than chance.")
    judgement = {
        "fail": "That is beyond chance.",
        "note": "That is a little more than chance usually gives.",
        "pass": "The two differ by no more than chance.",
    }
    return Check(
        ANSWER.name,
        verdict,
        sentences(
            *told,
            judgement.get(verdict, "The change cannot be tested."),
            moved and since.has_doubtful_errors and DOUBTFUL,
        ),
    )


def _then_and_now(since: Since, was: Figure, now: Figure, plain: bool) -> str:
    analysis, focus = since.analysis, since.analysis.focus
    voice = Voice(analysis.view, plain)
    if not focus or now.kind or now.by or now.class_:
        lead = analysis.lead
        what = lead.variable if lead.figure.term == lead.variable else now.term
        where = "".join(
            f", {name} {own}" for name, own in ((listing(lead.by), now.by), ("class", now.class_)) if own
        )
        sizes = f"was {number(was.estimate)}, and is now {number(now.estimate)}"
        return f"The {now.kind or 'estimate'} for {what}{where} {sizes}."
    before, after = (with_interval(voice, focus, figure) for figure in (was, now))
    move = move_phrase(voice, focus, now.term)
    return f"{capitalized(move)}, {mean_name(voice)} was {before}, and is now {after}."


def heading(move: Move) -> str:
    return move.label if move.class_ is None else f"[{move.class_}] {move.label}"


def _coefficients(since: Since) -> Check:
    moves, verdict = since.coefficients, since.verdict_of(since.coefficients)
    tested, moved = sum(move.p_value >= 0 for move in moves), [moves[place] for place in _moved(since, moves)]
    if verdict == "skipped":
        return Check(
            COEFFICIENTS.name,
            verdict,
            WEAK if since.has_weak_instruments else UNLIKE,
        )
    if not moved:
        return Check(COEFFICIENTS.name, verdict, "None has moved by more than chance.")
    told = [f"{heading(m)} from {number(m.before)} to {number(m.after)}" for m in moved[:MOST_NAMED]]
    told += [f"and {len(moved) - MOST_NAMED:,} more"] if moved[MOST_NAMED:] else []
    extent = "beyond chance" if verdict == "fail" else "by a little more than chance usually gives"
    summary = sentences(
        f"{len(moved):,} of {tested:,} moved {extent}: {'; '.join(told)}.",
        since.has_doubtful_errors and DOUBTFUL,
    )
    return Check(COEFFICIENTS.name, verdict, summary, tuple(move.term for move in moved))


def _verdicts(since: Since) -> Check:
    def causes(names: Sequence[str]) -> str:
        return listing(topic(name).cause if name in check_names() else name for name in names)

    begun = [turn.term for turn in since.verdicts if turn.after == "fail"]
    ended = [turn.term for turn in since.verdicts if turn.before == "fail"]
    kept = [name for name in since.analysis.failed if name not in begun]
    summary = sentences(
        begun and f"The model now fails for {causes(begun)}.",
        ended and f"{'It' if begun else 'The model'} no longer fails for {causes(ended)}.",
        kept and f"As before, {'it' if since.verdicts else 'the model'} fails for {causes(kept)}.",
        since.verdicts
        and since.earlier.distributions is None
        and "The result was saved by an earlier release, whose checks were not the same.",
    )
    verdict: Verdict = "fail" if begun else "note" if ended else "pass"
    return Check(VERDICTS.name, verdict, summary or "No check fails, as before.", (*begun, *ended))


def _shift(since: Since) -> Check:
    moved = sorted((column for column in since.stability if column.moved), key=lambda column: -column.psi)
    coarse = (
        since.earlier.distributions is None
        and "The saved result kept only the ranges and quartiles of numbers."
    )
    if not since.stability:
        return Check(SHIFT.name, "skipped", "The saved result kept no distribution to compare with.")
    if not moved:
        return Check(
            SHIFT.name, "pass", sentences("None is clearly distributed otherwise than before.", coarse)
        )
    grown = {own.term: max(own.bins, key=lambda b: b.current - b.reference) for own in moved[:MOST_NAMED]}
    told = (
        f"{name} is {most.term} in {percent(most.current)} of them, against {percent(most.reference)} before"
        for name, most in grown.items()
    )
    more = (
        moved[MOST_NAMED:]
        and f"There is a shift in {listing(column.term for column in moved[MOST_NAMED:])} too."
    )
    summary = sentences(f"The rows are of another mix: {'; '.join(told)}.", more)
    return Check(SHIFT.name, "note", summary, tuple(column.term for column in moved))


def _forecast(since: Since, plain: bool) -> Check:
    if not (found := since.forecast):
        return Check(
            HELD_OUT.name,
            "skipped",
            TOO_SHORT if since.has_other_horizon else "The saved model can predict none of the new rows.",
        )
    if since.same_rows:
        return Check(HELD_OUT.name, "skipped", "These are the rows that it was fitted to.")
    measure = "error" if plain else found.measure
    judgement = {
        "fail": "That is clearly worse.",
        "note": "That is surely worse, though not by much.",
        "pass": "That is not clearly worse.",
    }
    summary = sentences(
        f"On the new rows its {measure} is {number(found.error)}"
        + (
            f", against {number(found.before)} on unseen rows when it was saved."
            if found.before >= 0
            else "."
        ),
        judgement.get(found.verdict)
        or (
            since.groups
            and "Many rows are in new groups, which are harder to predict, so the two do not compare."
        ),
        found.refitted >= 0 and f"The refitted model's is {number(found.refitted)}.",
        found.unscored
        and f"It cannot predict {count(found.unscored, 'row')}, for a value that it never saw.",
    )
    return Check(HELD_OUT.name, found.verdict, summary)


def _levels(since: Since) -> Check:
    told = list(_turnovers(since))
    return Check(LEVELS.name, "note" if told else "pass", " ".join(told) or "The levels are the same.")


def _come_and_gone(noun: str, new: Sequence[str], vanished: Sequence[str]) -> str:
    def named(items: Sequence[str]) -> str:
        return f"{noun}{'s' if items[1:] else ''} {listing(map(level, items), 12)}"

    clauses = [
        *([f"has the new {named(new)}"] if new else []),
        *([f"no longer has the {named(vanished)}"] if vanished else []),
    ]
    return ", and ".join(clauses)


def _turnovers(since: Since) -> Iterator[str]:
    for change in since.levels:
        yield f"{change.term} {_come_and_gone('level', change.new, change.vanished)}."
        if change.reference is not None:
            yield f"Its reference is now {level(change.reference)}."
    if since.redefined:
        terms = (
            t
            for t in since.fit.design.terms
            if since.redefined & {since.fit.design.names[c] for c in t.columns}
        )
        named = listing(map(term_label, terms)) or "the thresholds"
        yield f"The coefficients of {named} now measure something else, and are not compared."
    for own in since.groups:
        if own.new:
            yield f"{own.term} has {count(len(own.new), 'new group')}: {listing(map(level, own.new))}."
        if own.vanished:
            yield f"No row is left of {count(own.vanished, 'saved group')} of {own.term}."
    if since.columns:
        yield f"The table {_come_and_gone('column', since.columns.new, since.columns.vanished)}."


def remarks(since: Since) -> Iterator[str]:
    """What is no finding, and should still be known."""
    for option in since.set_aside:
        yield f"The saved {option} was about the old table, and is not used."
