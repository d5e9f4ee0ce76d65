"""Documents built by hand on simulated data, between them using every part and mark."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from regreport.core import document as d

LONG_NAME = "neighbourhood_of_the_property: Northridge Heights and surroundings vs North Ames"


def chart(*panels, key="chart", title="A chart"):
    look_for = "Points should scatter evenly about zero, with the smooth line inside the grey band."
    shows = "The line bends out of the band: the model predicts too little at both ends of the range."
    return d.Chart(key, title, panels, look_for, shows)


def panel(*marks, x=None, y=None, **options):
    return d.Panel(x or d.Axis("x"), y or d.Axis("y"), marks, **options)


def single(*parts):
    return d.Document("Title", "Subtitle", [d.Section("summary", "Summary", parts)])


def residual_panel(rows, label="Predicted price", seed=0, discrete=False):
    random = np.random.default_rng(seed)
    x = random.integers(1, 8, rows) * 1.0 if discrete else random.gamma(9, 20_000, rows)
    grid = np.linspace(x.min(), x.max(), 60)
    bend, on_grid = (((values - x.mean()) / x.std()) ** 2 * 3000 - 3000 for values in (x, grid))
    y = bend + random.standard_t(7, rows) * 18_000
    worst = np.argsort(-np.abs(y))[:6]
    spread = 4000 + 0.25 * np.abs(on_grid)
    return panel(
        d.Points(x, y),
        d.Band(grid, -spread, spread, legend="Range if nothing is wrong"),
        d.Rule("y", 0),
        d.Line(grid, on_grid, legend="Smoothed residuals"),
        d.Points(x[worst], y[worst], "alert", "Unusual rows", [f"row {row}" for row in worst], labelled=4),
        x=d.Axis(label),
        y=d.Axis("Residual"),
    )


def _summary(rows):
    random = np.random.default_rng(1)
    predicted = random.gamma(9, 20_000, rows)
    ends = np.array([predicted.min(), predicted.max()])
    fit = panel(
        d.Points(predicted, predicted * random.lognormal(0, 0.13, rows)),
        d.Line(ends, ends, "guide", dashed=True),
        x=d.Axis("Predicted price"),
        y=d.Axis("Observed price"),
        equal_scales=True,
    )
    facts = [
        d.Fact("Rows used", f"{rows:,}", "5 dropped for missing values"),
        d.Fact("Typical error", "24,300", "against 79,900 with no model"),
        d.Fact("Variation explained", "81%", "on rows held out"),
        d.Fact("Checks", "2 of 7 fail", "both have a repair"),
    ]
    scorecard = [
        d.Finding("fail", "Effect sizes", "The effect of living area is curved.", "Unreliable", "linearity"),
        d.Finding("note", "Intervals", "Too narrow by about a fifth.", "With care"),
        d.Finding("pass", "Predictions", "Far better than the average price.", "Sound"),
        d.Finding("skipped", "Independence", "No time column was given."),
    ]
    effects = [
        "Each 100 square feet of living area goes with a price 6,200 higher (5,800 to 6,600).",
        "Each step of overall quality goes with a price 21,400 higher.",
        "Houses 10 years newer sell for about 4,900 more.",
    ]
    findings = [
        d.Finding(
            "fail", "Living area has a curved effect", "A square cuts the error by 9%.", link="linearity"
        ),
        d.Finding("explained", "Errors are skewed", "This goes away once the curve is added."),
    ]
    lead = "The model predicts price well, but it misses a curve in living area, so that effect is misstated."
    figure = d.Chart(
        "fit", "Observed against predicted", [fit], "Points near the diagonal.", "Most are close."
    )
    columns = d.Columns([d.Bullets(effects, "Main effects"), d.Findings(findings, "Top findings")], [figure])
    parts = [d.Paragraph(lead, "lead"), d.Facts(facts), d.Findings(scorecard, compact=True), columns]
    return d.Section("summary", "Summary", parts)


def _coefficients():
    terms = ["living area", "overall quality", "year built", "garage: attached vs none", LONG_NAME]
    at, size = np.arange(5.0), np.array([31_000.0, 28_400, 14_800, -3_100, 22_000])
    rows = [
        [term, f"{value:,.0f}".replace("-", "−"), "2,140", "14.5", "< 0.001", "26,800 to 35,200"]
        for term, value in zip(terms, size, strict=True)
    ]
    header = ["Term", "Estimate", "Std. error", "t", "p", "95% interval"]
    intervals = panel(
        d.Rule("x", 0),
        d.Intervals(at - 0.15, size, size - 4200, size + 4200, legend="As fitted"),
        d.Intervals(at + 0.15, size * 0.9, size * 0.9 - 3000, size * 0.9 + 3000, "repair", "Repaired"),
        x=d.Axis("Change in price"),
        y=d.Axis(categories=terms),
    )
    parts = [
        d.Paragraph("Each estimate is the change in price that goes with one term, the others held fixed."),
        d.Table("coefficients", "Estimates", header, rows, note="Classical standard errors.", highlight=1),
        chart(intervals, key="effects", title="Effects with 95% intervals"),
    ]
    return d.Section("coefficients", "Coefficients", parts)


def _checks(rows):
    random = np.random.default_rng(2)
    normal = ndtri((np.arange(rows) + 0.5) / rows)
    slack = 0.08 + 0.04 * normal**2
    quantiles = panel(
        d.Points(normal, np.sort(random.standard_t(6, rows))),
        d.Band(normal, normal - slack, normal + slack),
        x=d.Axis("Normal quantile"),
        y=d.Axis("Studentized residual"),
    )
    penalties, days, levels = np.geomspace(1e-3, 1e3, 40), 18_000 + np.arange(900.0), np.arange(3.0)
    path = [d.Line(penalties, (k - 1.4) / (1 + penalties / 3**k), k, f"term {k}") for k in range(4)]
    shares = np.array([0.2, 0.5, 0.4])
    others = [
        panel(*path, d.Rule("x", 0.5), x=d.Axis("Penalty", log=True), title="Coefficient path"),
        panel(
            d.Line(days, random.normal(size=900).cumsum(), "data"), x=d.Axis(style="date"), title="In time"
        ),
        panel(
            d.Bars(levels, np.array([1.2, 3.4, 11.0])),
            d.Rule("x", 10, "alert", "Limit"),
            x=d.Axis("Variance inflation"),
            y=d.Axis(categories=["living area", "quality", "year built"]),
        ),
        panel(
            d.Intervals(levels, shares, shares - 0.1, shares + 0.1, horizontal=False),
            d.Line(levels, shares - 0.05, "repair", markers=True),
            x=d.Axis(categories=["One storey", "Two storeys", "Split level"]),
            y=d.Axis("Share sold", style="percent", limits=(0, 1)),
        ),
    ]
    by_predictor = [
        residual_panel(rows, "Lot area", 3),
        residual_panel(rows, "Overall quality", 4, discrete=True),
        residual_panel(rows, "Assessed value", 5),
    ]
    linearity = [
        d.Paragraph(
            "The effect of living area bends upwards. Adding its square cuts the typical error by 9%."
        ),
        chart(residual_panel(rows), key="residuals", title="Residuals against predictions"),
        chart(*by_predictor, key="predictors", title="Residuals against each predictor"),
    ]
    verdicts = [
        d.Finding("fail", "Linearity", "The effect of living area bends upwards.", link="linearity"),
        d.Finding("pass", "Sample size", "There are 78 rows for each estimate."),
        d.Finding("skipped", "Independence", "No time column was given."),
    ]
    parts = [
        d.Findings(verdicts),
        d.Section("linearity", "Linearity", linearity, "fail"),
        d.Section("normality", "Normality", [chart(quantiles, key="qq", title="Q-Q plot")], "explained"),
        d.Section("others", "Collinearity", [chart(*others, key="others")], "pass", folded=True),
    ]
    return d.Section("checks", "Checks", parts)


def full_document(rows=400):
    methods = [
        d.Paragraph("The estimates differ from the reference by 3%.", "warning"),
        d.Equation(
            r"\hat\beta = (X^\top X)^{-1} X^\top y = \begin{bmatrix}31.0\\-3.1\end{bmatrix}", "The fit."
        ),
        d.Code('import pandas as pd\n\ndata = pd.read_csv("houses.csv")', "Reproduce this fit"),
        d.Paragraph("Folded words reach the printer.", "aside"),
    ]
    sections = [
        _summary(rows),
        _coefficients(),
        _checks(rows),
        d.Section("methods", "Methods", methods, folded=True),
    ]
    return d.Document("What goes with house prices", "price ~ area + quality + year · houses.csv", sections)


def client_document():
    document = full_document()
    advice = d.Section("trust", "What to trust", document.sections[2].parts[:1])
    return replace(document, sections=[*document.sections[:2], advice], audience="client")


def awkward_panels():
    """Labels that are too long or too many, on axes of every style and magnitude."""
    random = np.random.default_rng(6)
    names = [f"{LONG_NAME} {index}" for index in range(40)]
    cloud = random.normal(size=(2, 40))
    at = np.arange(40.0)
    ranges = [
        (-9.9e11, -9.8e11),
        (1e9, 1e9 + 0.01),
        (1e-12, 3e-12),
        (0, 1e200),
        (-987_654, 987_654),
        (0, 0.004),
    ]
    axes = [(d.Axis(LONG_NAME), ends) for ends in ranges]
    axes += [(d.Axis(style="date"), (19_000.3, 19_000.3 + days)) for days in (0.01, 1.5, 9, 70, 900, 90_000)]
    axes += [(d.Axis(log=True), ends) for ends in [(3, 7), (1e-30, 1e30), (2e4, 9e5)]]
    return [
        panel(d.Points(*cloud, names=names, labelled=40), title=LONG_NAME),
        panel(d.Points(*cloud**3, names=[f"行 {row} $x^$" for row in range(40)], labelled=40)),
        panel(d.Points(at, cloud[0], legend=LONG_NAME), x=d.Axis(categories=names)),
        panel(d.Bars(at, 1e5 * cloud[0]), y=d.Axis(categories=names)),
        *(
            panel(d.Points(np.array(ends, float), np.array(ends, float)), x=axis, y=axis)
            for axis, ends in axes
        ),
    ]


def journal_table(terms=45):
    """Estimates over their standard errors."""
    rows = [row for k in range(terms) for row in ([f"term {k}", f"{k}.294***"], ["", f"({k}.017)"])]
    return d.Table("journal", "Regression results", ["", "(1)"], rows, note="Errors in parentheses.")


def broad_table(columns):
    header = ["Model", *(f"Logarithmic score{k}" for k in range(columns)), "Fails"]
    names = ["The logarithms of food and income, and weights for heteroskedasticity", "row 614"]
    rows = [
        [name, *(f"−{1_003.294 * (k + 1) + place:,.3f}" for k in range(columns)), "shape and collinearity"]
        for place, name in enumerate(names)
    ]
    return d.Table(f"broad{columns}", "Accuracy", header, rows, (0, columns + 1), highlight=0)
