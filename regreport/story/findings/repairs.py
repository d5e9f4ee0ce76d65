"""From advice to repairs that can be read."""

from collections.abc import Sequence
from dataclasses import replace

from regreport.core.words import capitalized, count, listing, percent, sentences
from regreport.diagnostics.advice.choice import Advice
from regreport.diagnostics.advice.guards import objection, ratios
from regreport.diagnostics.advice.recipe import AIMS, LOGARITHMS, Repair
from regreport.diagnostics.advice.refits import Refit
from regreport.diagnostics.advice.robustness import grave_faults
from regreport.diagnostics.findings import Recommendation, Remedy, Repairs
from regreport.diagnostics.measures.imputing import Change
from regreport.diagnostics.naming import steps_text
from regreport.families.catalogue import FAMILIES
from regreport.inference.fit import Fit
from regreport.story.findings.checks import checks_of
from regreport.story.findings.conclusions import changed_conclusions
from regreport.story.findings.families import words_of
from regreport.story.findings.imputing import change_clause
from regreport.story.findings.topics import left_sentence, topic
from regreport.story.findings.wording import codes_text, rows_phrase

RESCALING = {"transform", "family"}
OFTEN_SURVIVED = {"constant_variance", "outliers"}  # by an answer, so their advice follows the others'
NOTABLE = 0.02  # of a change in a held-out score
# Each completes "Use ...". {0} is the first name, {names} all of them, and the rest are options.
PHRASES = {
    "did": "two-stage differences in differences, with only untreated rows as controls",
    "levels": "a level for each {0}",
    "firth": "Firth's penalized likelihood",
    "percentage": "a quasi-binomial model of the percentage as a share",
    "share": "a quasi-binomial model of the response as a share of its upper limit",
    "hurdle": "a hurdle for the zeros",
    "inflated": "a part for extra zeros",
    "even zeros": "the same share of extra zeros in every row",
    "gamma hurdle": "a hurdle for the zeros, with a gamma model of the amounts",
    "link": "the {link} link",
    "log curve": "a logarithmic curve in {0}",
    "sqrt": "the square root of {0}",
    "sqrt scale": "a square-root scale for {0}",
    "sqrt curve": "a square-root curve in {0}",
    "inverse scale": "an inverse scale for {0}",
    "inverse curve": "an inverse curve in {0}",
    "quadratic": "a quadratic curve in {0}",
    "spline": "a spline in {0}",
    "step": "a step in {0}",
    "interaction": "an interaction of {0} with {1}",
    "intercept": "an intercept",
    "strata": "a baseline hazard for each {names}",
    "survival": "a Cox model that allows for unfinished times",
    "ar1": "AR(1) errors in the order of {0}",
    "hac": "HAC standard errors along {0}",
    "hc3": "HC3 standard errors",
    "cluster": "standard errors clustered by {names}",
    "folds": "folds that keep each {0} together",
    "random intercept": "a random intercept for each {0}",
    "random slope": "a random slope of {0} for each {1}",
    "mm": "a robust fit that discounts outlying rows",
    "t": "Student-t errors",
    "ridge": "a ridge penalty",
    "impute": "multiple imputation of {names}",
}
POWERS = {"0": "the logarithm", "0.5": "the square root", "-1": "the (negated) inverse"}
REMARKS = {
    "levels": "Its effects are those among rows with the same {0}.",
    "strata": "It then has no hazard ratio of its own.",
    "survival": "It predicts the chance of an event, so its errors cannot be compared with your model's.",
    "power": "An effect on that scale is hard to read, so it is shown for comparison only.",
    "hc3": "The estimates and predictions stay as they are; only the standard errors are repaired.",
    "hac": "The estimates stay as they are; only the standard errors are widened or narrowed.",
    "random intercept": "It also assumes that the groups' own levels are unrelated to the predictors.",
    "without": "It shows how much rests on those rows, and is still scored on them.",
    "ridge": "It steadies the estimates by shrinking them, and gives no p-values.",
}
OBJECTIONS = {
    "worse": "On held-out rows it predicts much worse than your model.",
    "separates": "Some of its estimates are infinite.",
    "pattern": "No standard errors make up for the pattern that the model misses.",
    "pulled": "It leaves the estimates where the outlying rows have pulled them.",
}


def repairs_of(advice: Advice | None) -> Repairs:
    if advice is None:
        return Repairs()
    typed, chosen = advice.typed, advice.chosen
    if not advice.tried:
        return Repairs(summary=_why_not(advice))
    remedies = tuple(_remedy(typed, model, chosen) for model in advice.tried)
    found = Repairs(typed.performance, remedies, folds=typed.fit.dataset.folds.description)
    if not (chosen and advice.whole):
        return replace(found, summary=_why_not(advice))
    phrases = phrases_of(chosen.recipe.repairs)
    outcome = left_sentence(chosen.failed, typed.failed) if chosen.failed else "With that, no check fails."
    # The complete rows, on which all are scored, favour a model that was fitted to them alone.
    gain = (
        f"Imputation {change_clause(advice.whole.dataset, advice.change)}."
        if advice.change
        else _gain(typed, chosen)
    )
    recommended = Recommendation(
        advice.whole,
        phrases,
        checks_of(chosen.evidence, chosen.judgements),
        chosen.performance,
        changed_conclusions(typed.evidence.whole or typed.evidence.fit, advice.whole),
        sentences(f"Use {steps_text(phrases)}.", (typed.failed or chosen.failed) and outcome, gain),
        gain,
        _regains(advice.whole, advice.change) if advice.change else "",
    )
    return replace(found, recommended=recommended)


def _regains(whole: Fit, change: Change) -> str:
    rows = count(len(whole.dataset.imputed_rows), "row")
    cost = (
        f"shifts the estimate for {change.name}" if change.moves else f"widens the interval for {change.name}"
    )
    return f"leaves out {rows} for their gaps, which {cost}"


def phrases_of(steps: Sequence[Repair]) -> tuple[str, ...]:
    """The logarithms of predictors are told with the scale that they come with."""
    scale = _logarithms(steps)
    phrases = list(dict.fromkeys(scale if r.what in LOGARITHMS else _phrase(r) for r in steps))
    if scale and steps[0].kind == "family" and phrases[1] == scale:
        phrases[:2] = [f"{phrases[0]} on {scale}"]
    return tuple(phrases)


def _logarithms(steps: Sequence[Repair]) -> str:
    parts = []
    for noun, kinds in (("logarithm", ("log", "logs")), ("square root", ("roots",))):
        if names := [name for repair in steps if repair.what in kinds for name in repair.names]:
            parts.append(f"the {noun}{'s' if names[1:] else ''} of {listing(names)}")
    return " with ".join(parts)


def _phrase(repair: Repair) -> str:
    names, options = repair.names, dict(repair.options)
    match repair.what:
        case "family":
            family = FAMILIES[options["family"]]
            return words_of(family).as_repair or f"a {family.titles[0]} model"
        case "power":
            return f"{POWERS.get(names[1], f'the power {names[1]}')} of {names[0]}"
        case "periods":
            return f"one hazard ratio for {listing(names[:-1])} up to {names[-1]} and another after"
        case "weights":
            return f"weights for a spread that changes with {listing(names) or 'the predicted value'}"
        case "without":
            return f"a fit without {rows_phrase(options['drop_rows'])}"
    return PHRASES[repair.what].format(*names, names=listing(names), **options)


def _remedy(typed: Refit, model: Refit, chosen: Refit | None) -> Remedy:
    recipe, after = model.recipe, model.judgements
    aims = tuple(name for name in typed.failed if any(name in AIMS[kind] for kind in recipe.kinds))
    sound = ("pass", "note", "skipped") if model.fit.statistics.perfect_fit else ("pass", "note")

    def is_cleared(name: str) -> bool:
        if name not in after or after[name].verdict in sound:
            return True
        # What it aimed at may live on as a symptom of another fault, which is not this repair's business.
        return name in aims and after[name].explained_by not in (None, *aims)

    troubled = (name for name, found in typed.judgements.items() if found.verdict in ("fail", "explained"))
    first = recipe.repairs[0]
    remark = (
        ""
        if recipe.repairs[1:] or first.kind == "curve"
        else REMARKS.get(first.what, "").format(*first.names)
    )
    against, phrase = objection(typed, model), steps_text(phrases_of(recipe.repairs))
    # A shifted or odd power has no meaning to defend, and a penalty gives no interval.
    is_defensible = not (against or recipe.has("power") or recipe.has("ridge") or recipe.has("survival"))
    # Where the response needs another scale, its far rows are its own tail, and part of its mean.
    if chosen and RESCALING & set(chosen.recipe.kinds) and not RESCALING & set(recipe.kinds):
        is_defensible = is_defensible and not {"robust", "outliers"} & set(recipe.kinds)
    return Remedy(
        recipe.kinds[0] if len(set(recipe.kinds)) == 1 else "combined",
        capitalized(phrase),
        aims,
        model.fit,
        tuple(filter(is_cleared, troubled)),
        tuple(model.failed),
        model.performance,
        f"{remark} {OBJECTIONS.get(against, '')}".strip(),
        phrase,
        frozenset(grave_faults(after)) if is_defensible else None,
    )


def _why_not(advice: Advice) -> str:
    assert advice.why_not
    details, typed = advice.why_not.details, advice.typed
    match advice.why_not.what:
        case "prespecified":
            return (
                "The model was fixed in advance, so the repairs are sensitivity analyses and none "
                "replaces it."
            )
        case "codes":
            return (
                f"If {codes_text(details['codes'])} stands for a missing value, name it with --na and fit "
                "again. No model should be bent to fit a code."
            )
        case "category":
            return (
                f"Add {details['column']} to the formula, if your question is about rows with the same "
                f"{details['column']}. If not, read the effects as mixing differences within and "
                "between its levels."
            )
        case "unfinished":
            return "The data cannot say whether some times had not ended. If so, use the Cox model."
        case "unfit":
            return f"The best repair cannot be fitted to every row. {details['reason']}"
    opening = (
        "No repair gains enough to replace your model."
        if advice.tried
        else "None of the usual repairs applies here."
    )
    grave = grave_faults(typed.judgements)
    names = [name for name in typed.failed if name in grave or not typed.fit.options.focus]
    names.sort(key=lambda name: (name not in grave, name in OFTEN_SURVIVED))
    return sentences(opening, *(topic(name).no_refit for name in names))


def _by(ratio: float, less: str, more: str) -> str:
    return f"{'over 99%' if ratio < 0.01 else percent(abs(1 - ratio))} {less if ratio < 1 else more}"


def _gain(typed: Refit, model: Refit) -> str:
    if set(model.recipe.kinds) == {"errors"}:
        return "The estimates stay as they are."
    if model.fit.estimator.is_causal:  # which is not there to predict
        return ""
    error, ranges = ratios(typed, model)
    change = _by(error, "smaller", "larger") if abs(error - 1) >= NOTABLE else "about the same"
    joint = "but" if abs(error - 1) >= NOTABLE and (error < 1) != (ranges < 1) else "and"
    better = f", {joint} its prediction ranges score {_by(ranges, 'better', 'worse')}"
    gain = model.performance.log_density - typed.performance.log_density
    is_of_zeros = model.fit.family.parts and not typed.fit.family.least_squares
    return sentences(
        f"On held-out rows its {typed.fit.family.scoring.name} is "
        f"{change}{better if abs(ranges - 1) >= NOTABLE else ''}.",
        is_of_zeros and gain > 0 and "It is better at saying how likely each value is.",
    )
