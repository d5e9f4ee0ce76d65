"""Python source that reads the rows and builds a design's columns. Users' text appears only as literals."""

from collections.abc import Iterator, Sequence
from functools import reduce
from pathlib import PurePath

from regreport.data.dataset import Column
from regreport.data.parse.numbers import SECONDS
from regreport.design.bases import LEARNED, Affine, Basis, BSpline, Cuts, Local, Orthogonal, Powers
from regreport.design.evaluation import CONDITIONS, Evaluator, inside_factor
from regreport.design.expressions import Constant, Expression, Variable, spell
from regreport.design.matrix import Design
from regreport.estimators.designs.panel import Panel
from regreport.families.events.base import follow_of
from regreport.inference.fit import Fit

READERS = {
    ".parquet": "pd.read_parquet({})",
    ".dta": "pd.read_stata({})",
    ".sav": "pd.read_spss({})",
    ".sas7bdat": "pd.read_sas({}, encoding='infer')",
}
# Each is written into a script only if the script calls it.
HELPERS = {
    "tidy": '''def tidy(text):
    return text.astype(str).str.normalize("NFC").str.split().str.join(" ")''',
    "dummies": '''def dummies(values, levels):
    return np.asarray(values)[:, None] == np.array(levels, dtype=object)''',
    "product": '''def product(a, b):
    a, b = (np.column_stack([part]).astype(float) for part in (a, b))
    return (b[:, :, None] * a[:, None, :]).reshape(len(a), -1)''',
    "orthogonal": '''def orthogonal(x, centre, scale, mixing):
    return np.polynomial.legendre.legvander((x - centre) / scale, len(mixing) - 1) @ np.array(mixing)''',
    "powers": '''def powers(x, degree):
    return np.column_stack([x**j for j in range(1, degree + 1)])''',
    "gaussian": '''def gaussian(x, centres, width):
    return np.column_stack([np.exp(-((x - c) ** 2) / (2 * width**2)) for c in centres])''',
    "sigmoid": '''def sigmoid(x, centres, width):
    return np.column_stack([1 / (1 + np.exp(-(x - c) / width)) for c in centres])''',
    "b_spline": '''def b_spline(x, knots, degree):
    from scipy.interpolate import BSpline

    padded = np.pad(knots, degree, mode="edge")
    return BSpline(padded, np.eye(len(padded) - degree - 1)[:, 1:], degree)(x)''',
    "natural_spline": '''def natural_spline(x, knots, heights):
    from scipy.interpolate import CubicSpline

    return CubicSpline(knots, heights, bc_type="natural")(x)''',
}  # fmt: skip
OPERATORS = {"^": "**", **{sign: sign for sign in ("+", "-", "*", "/")}}


def reading_lines(fit: Fit, path: str | None, reading: Sequence[str]) -> list[str]:
    dataset, options, roles = fit.dataset, fit.options, fit.dataset.roles
    used = roles.required
    columns = [dataset.columns[name] for name in dict.fromkeys(used) if name and name in dataset.columns]
    given = dict(zip(reading[::2], reading[1::2], strict=False))
    lines = []
    if path in (None, "-"):
        lines.append("# Save your table as data.csv first.")
    lines += [
        f"data = {_reader('data.csv' if path in (None, '-') else str(path), given)}",
        "data.index = range(1, len(data) + 1)",
        "data.columns = tidy(data.columns.to_series())",
    ]
    lines += [
        "data = pd.DataFrame({",
        *(f"    {c.name!r}: {_typed(c, given)}," for c in columns),
        "}).dropna()",
    ]
    for name in filter(None, (roles.weights, options.exposure, options.trials)):
        lines.append(f"data = data[data[{name!r}] > 0]")
    if roles.part:
        lines.append(
            f"data = data[data[{roles.part!r}] == {dataset.sample[roles.part].iloc[:1].tolist()[0]!r}]"
        )
    if fit.problem.sample.entry is not None:
        start, stop = (
            python_of(part, fit.design.evaluator) for part in follow_of(fit.design).call.arguments[:2]
        )
        lines.append(f"data = data[{start} != {stop}]")
    if options.drop_rows:
        lines.append(f"data = data.drop({list(options.drop_rows)!r}, errors='ignore')")
    for name in () if fit.family.least_squares else options.absorb:
        response = python_of(fit.design.formula.response, fit.design.evaluator)
        lines.append(f"data = data[({response}).groupby(data[{name!r}]).transform('max') > 0]")
    if options.did and fit.panel and any(not d.reason.endswith(" is missing") for d in dataset.dropped):
        lines += _uncompared(fit, fit.panel)
    if options.freq:
        lines.append(f"data = data.loc[data.index.repeat(data[{options.freq!r}])].reset_index(drop=True)")
    if options.time:
        lines.append(f"data = data.sort_values({options.time!r}, kind='stable')")
    return [
        *lines,
        f"if len(data) != {dataset.rows_used}:",
        f"    raise SystemExit(f'The report used {dataset.rows_used} rows, not {{len(data)}}. Adjust "
        "how the file is read.')",
    ]


def _uncompared(fit: Fit, panel: Panel) -> list[str]:
    unit, time = (f"data[{name!r}]" for name in (panel.unit, panel.time))
    order = f".map({ {level: place for place, level in enumerate(panel.order)}!r})" if panel.order else ""
    source = list(column_sources(fit.design))[
        sum(len(t.products) for t in fit.design.terms[: fit.design.terms.index(panel.term)])
    ]
    return [
        "# Only the first spell of treatment counts, in units and periods that have untreated rows.",
        f"on, when = pd.Series(np.ravel({source}) > 0, data.index), {time}{order}",
        f"is_after = when >= when.where(on).groupby({unit}).transform('min')",
        f"is_lapsed = when >= when.where(is_after & ~on).groupby({unit}).transform('min')",
        f"data = data[~(is_lapsed | is_after.groupby({unit}).transform('all') | "
        "is_after.groupby(when).transform('all'))]",
    ]


def _reader(path: str, given: dict[str, str]) -> str:
    suffix = PurePath(path.lower().removesuffix(".gz")).suffix
    if suffix in READERS:
        return READERS[suffix].format(repr(path))
    settings: dict[str, object] = {"keep_default_na": False}
    if given.get("--header-row", "").isdecimal():
        settings["skiprows"] = int(given["--header-row"]) - 1
    if suffix in (".xlsx", ".xlsm", ".xls"):
        sheet = given.get("--sheet", "1")
        reader, settings["sheet_name"] = "excel", int(sheet) - 1 if sheet.isdecimal() else sheet
        settings["engine"] = "calamine"  # which is installed with regreport, as pandas' default is not
    else:
        separator = given.get("--sep", "tab" if suffix == ".tsv" else ",")
        reader, settings["dtype"] = "csv", "str"
        settings["skipinitialspace"] = True
        if separator != ",":
            settings["sep"] = {"tab": "\t", "space": r"\s+"}.get(separator, separator)
        if "--encoding" in given:
            settings["encoding"] = given["--encoding"]
    return f"pd.read_{reader}({path!r}, {', '.join(f'{key}={value!r}' for key, value in settings.items())})"


def _typed(column: Column, given: dict[str, str]) -> str:
    cells = f"data[{column.name!r}]"
    if column.kind == "text":
        return f"tidy({cells}).where(lambda text: text.isin({list(column.levels)!r}))"
    if column.kind == "boolean":
        return f"tidy({cells}).str.lower().map({{'true': 1.0, 'false': 0.0}})"
    if column.kind == "date":
        first = ", dayfirst=True" if given.get("--dates") == "dmy" else ""
        return f"(pd.to_datetime({cells}, errors='coerce'{first}) - pd.Timestamp(0)) / pd.Timedelta(days=1)"
    if column.unit == SECONDS:
        return f"pd.to_timedelta({cells}.astype(str), errors='coerce').dt.total_seconds()"
    if given.get("--decimal") == ",":
        cells += ".astype(str).str.replace('.', '').str.replace(',', '.')"
    return f"pd.to_numeric({cells}, errors='coerce').astype(float)"


def design_lines(fit: Fit) -> list[str]:
    design, outcome, evaluator = fit.design, fit.outcome, fit.design.evaluator
    lines = ["X = np.column_stack([", *(f"    {source}," for source in column_sources(design))]
    lines += ["]).astype(float)", f"X = pd.DataFrame(X, index=data.index, columns={list(design.names)!r})"]
    if aliased := [name for name, kept in zip(design.names, fit.solution.estimable, strict=True) if not kept]:
        lines.append(f"X = X.drop(columns={aliased!r})  # these add nothing to the other columns")
    response = design.formula.response
    source = python_of(inside_factor(response), evaluator)
    if design.offsets:
        lines.append(
            f"offset = np.asarray({' + '.join(python_of(part, evaluator) for part in design.offsets)})"
        )
    if fit.options.trials:
        source += f" / data[{fit.options.trials!r}]"
    if not outcome.classes:
        return [*lines, f"y = np.asarray({source}, dtype=float)"]
    classes = list(outcome.values)
    if evaluator.is_factor(response):
        classes = [evaluator.levels[spell(response)].values[int(code)] for code in classes]
    return [*lines, f"y = pd.Index({classes!r}).get_indexer({source})  # 0 is the reference class"]


def column_sources(design: Design) -> Iterator[str]:
    for product in (product for term in design.terms for product in term.products):
        parts = [_factor(factor, reduced, design.evaluator) for factor, reduced in product]
        yield reduce("product({}, {})".format, parts) if parts else "np.ones(len(data))"


def _factor(factor: Expression, reduced: bool, evaluator: Evaluator) -> str:
    if not evaluator.is_factor(factor):
        return python_of(factor, evaluator)
    levels = list(evaluator.levels[spell(factor)].values)[reduced:]
    return f"dummies({python_of(inside_factor(factor), evaluator)}, {levels!r})"


def python_of(expression: Expression, evaluator: Evaluator) -> str:
    if isinstance(expression, Variable):
        return f"data[{expression.name!r}]"
    if isinstance(expression, Constant):
        return repr(expression.value)
    function, first = expression.function, expression.arguments[0]
    if function == "as.numeric" and evaluator.is_text(inner := inside_factor(first)):
        return f"{python_of(inner, evaluator)}.map({evaluator.numbering(first)!r}).astype(float)"
    arguments = [python_of(part, evaluator) for part in expression.arguments]
    if function in ("Surv", "censored", "after"):
        return "np.ones(len(data))" if function == "after" else arguments[-2 if function == "Surv" else 0]
    if function == "cbind":
        return f"({arguments[0]} / ({arguments[0]} + {arguments[1]}))"
    if function in LEARNED:
        return _basis(evaluator.bases[expression.text], arguments[0])
    if function in ("&", "|"):
        return f"(1.0 * ({f' {function} '.join(f'({argument} != 0)' for argument in arguments)}))"
    if function in CONDITIONS:
        return f"(1.0 * ({arguments[0]} {function} {arguments[1]}))"
    if function in OPERATORS:
        return f"({arguments[0]} {OPERATORS[function]} {arguments[1]})"
    return arguments[0] if function in ("I", "as.numeric") else f"np.{function}({arguments[0]})"


def _basis(basis: Basis, x: str) -> str:
    if isinstance(basis, Affine):
        return f"(({x} - {float(basis.centre)!r}) / {float(basis.scale)!r})"
    if isinstance(basis, Cuts):
        return f"(np.searchsorted({basis.breaks!r}, {x}) - 1.0)"
    if isinstance(basis, Powers):
        return f"powers({x}, {basis.degree})"
    if isinstance(basis, Orthogonal):
        return f"orthogonal({x}, {basis.centre!r}, {basis.scale!r}, {basis.mixing!r})"
    if isinstance(basis, Local):
        return f"{basis.shape}({x}, {basis.centres!r}, {basis.width!r})"
    if isinstance(basis, BSpline):
        return f"b_spline({x}, {basis.knots!r}, {basis.degree})"
    return f"natural_spline({x}, {basis.knots!r}, {basis.heights!r})"
