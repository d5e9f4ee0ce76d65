"""The classical tests of a least-squares fit, as the textbooks define them. They inform; they never judge."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from operator import add

import numpy as np
from scipy.special import chdtrc, fdtr, fdtrc

from regreport.core.arrays import Floats
from regreport.core.rank import regress
from regreport.core.threads import one_thread
from regreport.core.triangle import merge_triangles, quick_triangle, triangle
from regreport.data.rows import LazyRows, Reduction
from regreport.diagnostics.events.hazards import Proportionality
from regreport.diagnostics.measures.calibration import hosmer_lemeshow
from regreport.diagnostics.measures.influence import Influence, measure_influence
from regreport.estimators.blocks import Block, preceding
from regreport.estimators.least_squares import weighted_triangle
from regreport.inference.fit import Fit, refit_on_sample, two_sided

# Products of columns carry more rounding than the columns do.
AUXILIARY_TOLERANCE = 1e-9
SHAPIRO_ROWS, MOST_COLUMNS = 5_000, 1_000
# Rows × columns², past which an auxiliary regression runs on the sample, or is left out.
ALL_ROWS_BUDGET, SAMPLE_BUDGET = 2e9, 5e9
SAMPLE_BLOCK_ROWS = 5_000


@dataclass(frozen=True)
class Test:
    statistic: float = np.nan
    df: float | tuple[float, float] | None = None
    p_value: float = np.nan
    on_sample: bool = False
    reason: str = ""  # why there is no statistic


@dataclass(frozen=True)
class Pending:
    """A test that waits for a summary of the rows. All such tests share one pass."""

    reduction: Reduction[Block, Floats]
    conclude: Callable[[Floats], Test]
    on_sample: bool = False


@one_thread()
def textbook_tests(fit: Fit, influence: Influence) -> Mapping[str, Test]:
    if fit.family.has_baseline and fit.solution.converged and fit.solution.parameters:
        return {"schoenfeld": Test(*Proportionality(fit).overall)}
    if fit.options.quantile:
        return {}
    if not fit.family.least_squares or fit.design.groups:  # the tests count no effects of groups
        return calibration_tests(fit) if fit.outcome.classes else {}
    if fit.options.freq and fit.dataset.sampled:  # their sums are of single rows
        part = refit_on_sample(fit)
        return {
            name: replace(test, on_sample=True)
            for name, test in textbook_tests(part, measure_influence(part)).items()
        }
    tests: dict[str, Callable[[Fit], Test | Pending]] = {
        "reset": reset,
        "lack_of_fit": lack_of_fit,
        "breusch_pagan": breusch_pagan,
        "white": white,
        "goldfeld_quandt": goldfeld_quandt,
        "jarque_bera": jarque_bera,
        "shapiro_wilk": shapiro_wilk,
        "bonferroni_outlier": lambda fit: bonferroni_outlier(fit, influence),
    }
    if fit.options.time:
        before = preceding(fit.blocks)
        tests["durbin_watson"] = lambda fit: durbin_watson(fit, before)
        tests["breusch_godfrey"] = lambda fit: breusch_godfrey(fit, before)
    if len(fit.design.names) > MOST_COLUMNS:
        return dict.fromkeys(tests, Test(reason=f"the model has over {MOST_COLUMNS:,} columns"))
    if fit.statistics.perfect_fit:
        return dict.fromkeys(tests, Test(reason="the fit is perfect"))
    begun = {name: test(fit) for name, test in tests.items()}
    concluded = dict(_conclude(fit, {name: t for name, t in begun.items() if isinstance(t, Pending)}))
    return {name: concluded[name] if isinstance(test, Pending) else test for name, test in begun.items()}


def _conclude(fit: Fit, pending: Mapping[str, Pending]) -> Iterator[tuple[str, Test]]:
    starts = range(0, len(fit.sample), SAMPLE_BLOCK_ROWS)
    sample = LazyRows(lambda: (fit.sample.take(slice(at, at + SAMPLE_BLOCK_ROWS)) for at in starts))
    for on_sample, blocks in ((False, fit.blocks), (True, sample)):
        if tests := {name: test for name, test in pending.items() if test.on_sample == on_sample}:
            summaries = blocks.reduce_all([test.reduction for test in tests.values()])
            for (name, test), summary in zip(tests.items(), summaries, strict=True):
                yield name, test.conclude(summary)


def _residuals(block: Block, coefficients: Floats) -> Floats:
    return np.asarray(np.sqrt(block.weight) * (block.y - block.x @ coefficients))


def _rows_for(fit: Fit, columns: int) -> tuple[int, bool]:
    """How many rows a regression of this width can afford, and whether they are the sample."""
    if fit.dataset.sampled and fit.dataset.rows_used * columns**2 > ALL_ROWS_BUDGET:
        return len(fit.sample), True
    return fit.dataset.rows_used, False


TOO_FEW = Test(reason="there are too few rows for it")


def lack_of_fit(fit: Fit) -> Test:
    """F for giving each distinct setting of the predictors a mean of its own, against the pure error
    within them."""
    names, frame = list(fit.design.inputs), fit.dataset.sample
    if not names or fit.options.ar1 or not fit.estimator.at_maximum or not frame.duplicated(names).any():
        return Test(reason="no rows repeat the same predictors, or the fit is not plain least squares")
    rows, group = fit.sample, frame.groupby(names, observed=True).ngroup().to_numpy()
    means = np.bincount(group, rows.weight * rows.y) / np.bincount(group, rows.weight)
    pure, model = float(rows.weight @ (rows.y - means[group]) ** 2), regress(weighted_triangle(rows))
    df = (len(means) - model.rank, len(rows) - len(means))
    if df[0] < 1 or not pure:
        return Test(
            reason="the model has a mean for every setting of the predictors, or repeats agree exactly"
        )
    statistic = max(model.residual_ss - pure, 0) / df[0] / (pure / df[1])
    return Test(statistic, df, float(fdtrc(*df, statistic)), fit.dataset.sampled)


def reset(fit: Fit) -> Test | Pending:
    """Ramsey's F for adding the fitted values' squares and cubes to the weighted regression."""
    coefficients, columns = fit.solution.coefficients[:, 0], len(fit.design.names)
    rows, on_sample = _rows_for(fit, columns)
    fitted = fit.sample.x @ coefficients
    if columns + 3 > rows and fit.options.penalty:
        return TOO_FEW
    if np.ptp(fitted) <= 1e-10 * np.abs(fitted).max():
        return Test(reason="the fitted values do not vary")
    # Centring changes nothing when the model has a constant, and keeps the powers apart.
    centre = fitted.mean() if fit.problem.has_constant else 0.0
    scale = np.abs(fitted - centre).max()

    def summarize(block: Block) -> Floats:
        predicted = block.x @ coefficients
        z = (predicted - centre) / scale
        return quick_triangle(block.x, z * z, z * z * z, block.y - predicted, weight=block.weight)

    def conclude(upper: Floats) -> Test:
        wider = regress(upper)
        added, left = int(wider.kept[columns:].sum()), rows - wider.rank
        if not added:
            return Test(reason="powers of the fitted values add nothing to this design")
        if left < 1 or not wider.residual_ss:
            return TOO_FEW
        statistic = float(np.sum(wider.effects[-added:] ** 2) / added / (wider.residual_ss / left))
        return Test(statistic, (added, left), float(fdtrc(added, left, statistic)), on_sample)

    return Pending(Reduction(summarize, merge_triangles), conclude, on_sample)


def breusch_pagan(fit: Fit) -> Test | Pending:
    """Koenker's n·R² from regressing weight × residual² on a constant and the plain columns."""
    return _variance_test(fit, products=False)


def white(fit: Fit) -> Test | Pending:
    """The same, with the columns' squares and products too; the degrees of freedom follow the rank."""
    return _variance_test(fit, products=True)


def _variance_test(fit: Fit, products: bool) -> Test | Pending:
    coefficients, sample = fit.solution.coefficients[:, 0], fit.sample.x
    varying = fit.solution.estimable & (np.ptp(sample, axis=0) > 0)
    size = int(varying.sum())
    width = size + products * size * (size + 1) // 2
    if not size:
        return Test(reason="the model has no predictors")
    if len(sample) * width**2 > SAMPLE_BUDGET and products:
        return Test(reason=f"it would need {width:,} columns")
    rows, on_sample = _rows_for(fit, width)
    centre, scale = sample[:, varying].mean(axis=0), sample[:, varying].std(axis=0)
    unit = float(np.abs(_residuals(fit.sample, coefficients)).max())

    def summarize(block: Block) -> Floats:
        z = block.x.T[varying].T
        z -= centre
        z /= scale
        crossed = [z[:, j:] * z[:, [j]] for j in range(size)] if products else []
        factor = triangle if products else quick_triangle  # products often repeat a column
        return factor(np.ones(len(block)), z, *crossed, (_residuals(block, coefficients) / unit) ** 2)

    def conclude(upper: Floats) -> Test:
        auxiliary = regress(upper, AUXILIARY_TOLERANCE)
        explained, df = float(np.sum(auxiliary.effects[1:] ** 2)), auxiliary.rank - 1
        if auxiliary.rank >= rows:
            return TOO_FEW
        if explained + auxiliary.residual_ss < 1e-20:
            return Test(reason="all residuals have the same size")
        statistic = rows * explained / (explained + auxiliary.residual_ss)
        return Test(statistic, df, float(chdtrc(df, statistic)), on_sample)

    return Pending(Reduction(summarize, merge_triangles), conclude, on_sample)


def goldfeld_quandt(fit: Fit) -> Test:
    """σ² of a refit to the top two fifths by fitted value over that of the bottom two; two-sided."""
    sample = fit.sample
    fitted = sample.x @ fit.solution.coefficients[:, 0]
    # Rounding makes rows with the same predictors tie. The sample is sorted by response, so ties
    # go in a fixed shuffle: in that order the low responses would all fall in the lower group.
    shuffle = np.random.default_rng(0).permutation(len(sample))
    rounded = np.round((fitted - fitted.min()) / (np.ptp(fitted) or 1), 10)
    order = shuffle[np.argsort(rounded[shuffle], kind="stable")]
    parts = order[: 2 * len(order) // 5], order[(6 * len(order) + 10) // 10 - 1 :]
    low, high = (regress(weighted_triangle(sample.take(part))) for part in parts)
    df = (len(parts[1]) - high.rank, len(parts[0]) - low.rank)
    if min(df) < 1 or not low.residual_ss:
        return TOO_FEW
    statistic = high.residual_ss / df[0] / (low.residual_ss / df[1])
    p = 2 * min(fdtr(*df, statistic), fdtrc(*df, statistic))
    return Test(statistic, df, float(p), fit.dataset.sampled)


def jarque_bera(fit: Fit) -> Test | Pending:
    """n/6 · (skewness² + (kurtosis − 3)²/4) of the weighted residuals."""
    coefficients, rows = fit.solution.coefficients[:, 0], fit.dataset.rows_used
    near = _residuals(fit.sample, coefficients)
    centre, unit = near.mean(), near.std()
    if not unit:
        return Test(reason="the residuals do not vary")

    def summarize(block: Block) -> Floats:
        z = (_residuals(block, coefficients) - centre) / unit
        square = z * z
        return np.array([z.sum(), square.sum(), square @ z, square @ square])

    def conclude(sums: Floats) -> Test:
        mean, second, third, fourth = sums / rows
        variance = second - mean**2
        skewness = (third - 3 * mean * second + 2 * mean**3) / variance**1.5
        kurtosis = (fourth - 4 * mean * third + 6 * mean**2 * second - 3 * mean**4) / variance**2
        statistic = float(rows / 6 * (skewness**2 + (kurtosis - 3) ** 2 / 4))
        return Test(statistic, 2, float(chdtrc(2, statistic)))

    return Pending(Reduction(summarize, add), conclude)


def shapiro_wilk(fit: Fit) -> Test:
    """W of the weighted residuals, on a seeded 5,000 of them at most, as far as its p-value holds."""
    from scipy.stats import shapiro

    residuals = _residuals(fit.sample, fit.solution.coefficients[:, 0])
    if len(residuals) < 3 or not np.ptp(residuals):
        return TOO_FEW
    chosen = np.random.default_rng(fit.options.seed).permutation(residuals)[:SHAPIRO_ROWS]
    statistic, p = shapiro(chosen / np.ptp(residuals))
    return Test(float(statistic), None, float(p), len(chosen) < fit.dataset.rows_used)


def bonferroni_outlier(fit: Fit, influence: Influence) -> Test:
    """The largest |studentized residual|, with its t p-value multiplied by the number of rows."""
    sizes, df = np.abs(influence.extremes.studentized), fit.statistics.df_residual - 1
    if np.isnan(sizes).all():
        return TOO_FEW
    largest, tested = float(np.nanmax(sizes)), fit.dataset.rows_used - int(np.isnan(sizes).sum())
    return Test(largest, df, min(float(tested * two_sided(largest, df)), 1.0))


def durbin_watson(fit: Fit, before: Callable[[Block], Block]) -> Pending:
    """Σ(eₜ − eₜ₋₁)² / Σeₜ². Its distribution depends on the design, so it has no p-value here."""
    coefficients = fit.solution.coefficients[:, 0]

    def summarize(block: Block) -> Floats:
        residuals = _residuals(block, coefficients)
        steps = np.diff(np.concatenate([_residuals(before(block), coefficients), residuals]))
        return np.array([steps @ steps, residuals @ residuals])

    return Pending(Reduction(summarize, add), lambda sums: Test(float(sums[0] / sums[1])))


def breusch_godfrey(fit: Fit, before: Callable[[Block], Block]) -> Test | Pending:
    """n·R² from regressing the residuals on the columns and the residual one row before (zero at first)."""
    coefficients, rows = fit.solution.coefficients[:, 0], fit.dataset.rows_used
    if fit.statistics.df_residual < 2 or len(fit.design.names) >= rows:
        return TOO_FEW

    def summarize(block: Block) -> Floats:
        residuals = _residuals(block, coefficients)
        history = np.concatenate([[0.0], _residuals(before(block), coefficients), residuals])
        return triangle(block.x * np.sqrt(block.weight)[:, None], history[-len(block) - 1 : -1], residuals)

    def conclude(upper: Floats) -> Test:
        auxiliary = regress(upper)
        explained = float(auxiliary.effects[-1] ** 2) if auxiliary.kept[-1] else 0.0
        statistic = rows * explained / (explained + auxiliary.residual_ss)
        return Test(statistic, 1, float(chdtrc(1, statistic)))

    return Pending(Reduction(summarize, merge_triangles), conclude)


def calibration_tests(fit: Fit) -> Mapping[str, Test]:
    """Hosmer and Lemeshow's test as they define it, on the fitted probabilities."""
    sample = fit.problem.sample
    if not fit.solution.converged:
        test = Test(reason="the fit has not reached a finite optimum")
    elif fit.dataset.roles.weights:
        test = Test(reason="it is not defined for weighted rows")
    elif fit.design.groups:
        test = Test(reason="it counts no effects of groups")
    else:
        found = hosmer_lemeshow(sample.y, fit.means, fitted=True)
        test = Test(reason="there are too few rows or distinct probabilities for it")
        if found.df:
            test = Test(found.statistic, found.df, found.p_value, fit.dataset.sampled)
    return {"hosmer_lemeshow": test}
