"""What the fitting library let pass: a fit short of its optimum, a hampered intercept, a reversed outcome."""

import numpy as np

from regreport.auditing.adapters.foreign import Foreign, Linear
from regreport.auditing.rebuilding import Rebuilt
from regreport.core.arrays import Floats
from regreport.core.words import count, number, percent
from regreport.data.parse.meaning import EVENT_WORDS
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import EVERY_ASPECT, Check
from regreport.diagnostics.search.causes import price
from regreport.story.findings.topics import Topic

# The mean error in its own standard errors: exactly zero but for rounding, and far enough to matter.
BALANCED, UNBALANCED = 1e-6, 1.0
CONSTANT_ALPHA, CONSTANT_SIZE = 0.01, 0.05
ERRORS_DIFFER = 1e-6
LEANS_ON_CORRELATION = 2.0  # in standard errors, between fits with a working correlation and without
NOTICED_GAP = 0.1  # from the optimum, in standard errors


def _errors(foreign: Foreign, linear: Linear) -> tuple[Floats, Floats]:
    """Rows × linear predictors, and each row's weight in the objective."""
    weight = np.ones(len(foreign.y)) if foreign.weights is None else foreign.weights
    if linear.class_weights is not None:
        weight = weight * linear.class_weights[foreign.y.astype(int)]
    errors = (foreign.family.observed(foreign.y) - foreign.predictions).reshape(len(weight), -1)
    return errors[:, -foreign.family.width :], weight


def imbalance(foreign: Foreign, linear: Linear) -> float:
    """|Σwe| / √Σ(we)². A free intercept makes it zero on the rows that the model was fitted to."""
    errors, weight = _errors(foreign, linear)
    return float(np.max(np.abs(weight @ errors) / (np.sqrt(weight**2 @ errors**2) + 1e-300)))


def is_its_own_fit(foreign: Foreign, rebuilt: Rebuilt) -> bool:
    """Whether the model was fitted to these rows, as far as anything shows."""
    linear = foreign.linear
    assert linear is not None
    return foreign.own_rows or rebuilt.agrees or linear.stopped_early or imbalance(foreign, linear) < BALANCED


def check_convergence(foreign: Foreign, rebuilt: Rebuilt | None) -> Check:
    name, linear = "convergence", foreign.linear
    if linear is None or rebuilt is None:
        return Check(name, "skipped", "What this model minimized is not known, so no refit can confirm it.")
    if rebuilt.refit.solution.infinite is not None:
        summary = "The classes are separated, so some estimates are just where the solver stopped."
        return Check(name, "explained", summary, explained_by="separation")
    if not rebuilt.refit.solution.converged:
        return Check(name, "skipped", "regreport's own refit did not converge, so it can confirm nothing.")
    if linear.correlation:
        return _check_equations(linear, rebuilt)
    stopped = "The solver stopped at its limit" + (
        f" of {count(linear.iterations, 'step')}" if linear.iterations else ""
    )
    if rebuilt.agrees:
        if linear.stopped_early:
            return Check(name, "note", f"{stopped}, but a refit gives nearly the same predictions.")
        return _check_errors(rebuilt) or Check(name, "pass", "A refit by regreport gives the same model.")
    if not is_its_own_fit(foreign, rebuilt):
        summary = (
            "A refit on these rows gives other coefficients. Either the model was fitted to other rows or "
            "with weights that were not passed, or its solver stopped short. It is judged by its predictions."
        )
        return Check(name, "note", summary)
    gaps = np.zeros(linear.coefficients.shape[::-1])
    gaps[linear.used.reshape(gaps.shape)] = np.nan_to_num(
        [c.estimate for c in rebuilt.stated] - rebuilt.refitted
    )
    # How far each moves the predictions. A constant answers for their mean.
    spreads, level = linear.x.std(axis=0), gaps @ linear.x.mean(axis=0)
    worst = int(np.abs(np.where(spreads > 0, gaps * spreads, level[:, None])).ravel()[linear.used].argmax())
    term = rebuilt.stated[worst]
    cause = f"{stopped}, short of the optimum" if linear.stopped_early else "The fit is not the optimum"
    fix = "Scale the columns, or allow more steps." if linear.iterations else "Centre and scale the columns."
    summary = (
        f"{cause}: the coefficient of {term.term} is {number(term.estimate)}, and a refit gives "
        f"{number(float(rebuilt.refitted[worst]))}. {fix}"
    )
    if not foreign.own_rows and linear.stopped_early:
        summary += " The refit assumes that these are the rows it was fitted to."
    return Check(name, "fail", summary, (term.term,), harms=EVERY_ASPECT)


def _check_equations(linear: Linear, rebuilt: Rebuilt) -> Check:
    """Under a sound model of the mean, every working correlation estimates the same coefficients."""
    name, kind = "convergence", f"{linear.correlation} working correlation"
    if linear.stopped_early:
        summary = (
            f"The estimating equations did not converge under the {kind}. Allow more steps, or simplify it."
        )
        return Check(name, "fail", summary, harms=EVERY_ASPECT)
    estimates, errors = np.transpose([(c.estimate, c.std_error) for c in rebuilt.stated])
    gaps = np.nan_to_num(np.abs(estimates - rebuilt.refitted) / errors) * (np.ptp(linear.x, axis=0) > 0)
    if gaps[worst := int(gaps.argmax())] <= LEANS_ON_CORRELATION:
        return Check(
            name, "pass", f"It converged, and a refit without the {kind} gives much the same effects."
        )
    term = rebuilt.stated[worst]
    summary = (
        f"It converged, but leans on its {kind}: the coefficient of {term.term} is {number(term.estimate)} "
        f"with it and {number(float(rebuilt.refitted[worst]))} without. The effect within groups may differ "
        "from that between them, or a group's size may go with its outcome."
    )
    return Check(name, "note", summary, (term.term,), harms=("effects",))


def _check_errors(rebuilt: Rebuilt) -> Check | None:
    """statsmodels' classifiers give HC0 under the names HC1 to HC3."""
    given, fit = rebuilt.fit.given_covariance, rebuilt.fit
    if given is None or given.kind not in ("HC1", "HC2", "HC3"):
        return None
    plain, named = (fit.covariance_as(kind).errors for kind in ("HC0", given.kind))
    gap = float(np.nanmax(np.abs(named / given.errors - 1)))
    if gap <= ERRORS_DIFFER or np.nanmax(np.abs(plain / given.errors - 1)) > gap / 10:
        return None
    summary = (
        f"The estimates are the optimum, but the standard errors called {given.kind} are in fact HC0. True "
        f"{given.kind} errors are up to {percent(gap)} larger."
    )
    return Check("convergence", "note", summary, harms=("uncertainty",) if gap > NOTICED_GAP else ())


def check_intercept(foreign: Foreign, evidence: Evidence | None) -> Check:
    """`evidence` is of the model's own fit, where there is one."""
    name, linear = "intercept", foreign.linear
    assert linear is not None
    has_ones = bool((linear.x == 1).all(axis=0).any())
    if evidence and not evidence.fit.problem.has_constant:
        return _missing_constant(foreign, evidence)
    known = bool(linear.objective and linear.objective.penalize_intercept)
    if not (evidence or known or (foreign.own_rows and has_ones)):
        if np.ptp(linear.x, axis=0).all():
            return Check(
                name, "note", "The model has no intercept. Any bias from that shows under calibration."
            )
        return Check(name, "skipped", "Without a refit, nothing shows how the intercept was treated.")
    off = imbalance(foreign, linear)
    if not known and (linear.objective is not None or off < UNBALANCED / 20):
        return Check(name, "pass", "The model has an intercept, and no penalty holds it back.")
    errors, weight = _errors(foreign, linear)
    mean = float(max(np.average(errors, axis=0, weights=weight), key=abs))
    size = f"{number(100 * abs(mean), 2)} percentage points" if foreign.classes else number(abs(mean))
    what = "The penalty shrinks the intercept too, so the fit depends on where each column has its zero."
    if off < UNBALANCED or not (evidence or foreign.own_rows):
        return Check(
            name, "note", what + (" Here the average prediction hardly suffers." if off < UNBALANCED else "")
        )
    way = "off" if len(foreign.classes) > 2 else "too low" if mean > 0 else "too high"
    summary = (
        f"{what} The predictions are {way} by {size} on average. Leave the intercept out of the penalty."
    )
    return Check(name, "fail", summary, ("Intercept",), harms=("effects", "predictions"))


def _missing_constant(foreign: Foreign, evidence: Evidence) -> Check:
    what = "The model has no constant (intercept)"
    what += ", which statsmodels does not add to arrays" if foreign.own_rows and not foreign.formula else ""
    if evidence.obstacle:
        return Check("intercept", "note", f"{what}. Whether it needs one could not be judged.")
    start = evidence.search.start
    added = start.addition(np.ones((len(start.y), 1)))
    if (
        not added.df
        or added.gain < price(added.df, CONSTANT_ALPHA) * added.dependence
        or added.size < CONSTANT_SIZE
    ):
        return Check("intercept", "note", f"{what}. The data show no clear need for one.")
    summary = f"{what}. The data clearly need one, and the other coefficients are bent to make up for it."
    return Check("intercept", "fail", summary, ("Intercept",), harms=EVERY_ASPECT)


def check_coding(foreign: Foreign, meant: str | None) -> Check:
    """`meant` is the event that the user has in mind, if they named one."""
    reference, event = foreign.classes
    what = f'The model gives the probability that {foreign.response} is "{event}"'
    backwards = _is_event(reference, event) if meant is None else meant.casefold() == reference.casefold()
    if backwards:
        summary = (
            f'{what}, not "{reference}": it is modelled backwards. Read as effects on "{reference}", every '
            "sign is reversed. Code the outcome as 0 and 1 before fitting."
        )
        return Check("coding", "fail", summary, harms=("effects",))
    if meant is None and foreign.own_rows and not _is_event(event, reference) and event < reference:
        return Check("coding", "note", f'{what}, its first level. Most tools would model "{reference}".')
    return Check("coding", "pass", f"{what}.")


def _is_event(name: str, other: str) -> bool:
    """Whether its name alone marks a class as the event. Beside 2, a 1 is only the first of two codes."""
    name, other = (label.casefold().removesuffix(".0") for label in (name, other))
    return name in EVENT_WORDS and (name != "1" or other in ("0", "-1"))


CONVERGENCE = Topic("convergence", "Convergence", "a fit that is short of its optimum")
INTERCEPT = Topic("intercept", "Intercept", "a missing or penalized intercept")
CODING = Topic("coding", "Which outcome is modelled", "an outcome that is modelled backwards")
