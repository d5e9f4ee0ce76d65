"""A table as Markdown, LaTeX or CSV."""

import csv
import io
import math
import re
from typing import Literal

from regreport.core.document import Paragraph, Table
from regreport.core.errors import OptionError
from regreport.render.text import one_line, printable

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?%?", re.ASCII)
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
_FORMULA_STARTS = tuple("=+-@＝＋－＠")
_NOT_FINITE = {"–": "", "∞": "inf", "−∞": "-inf"}
_MARKDOWN_SIGNS = re.compile(r"[\\`*_\[\]|~$&]|<(?! )")

_GREEK_NAMES = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau phi chi psi "
    "omega Delta Sigma"
)
_LATEX_MATH = {
    **dict(zip("αβγδεζηθικλμνξπρστφχψωΔΣ", ("\\" + name for name in _GREEK_NAMES.split()), strict=True)),
    **{sign: f"{{}}^{digit}" for digit, sign in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")},
    **{sign: f"{{}}_{digit}" for digit, sign in enumerate("₀₁₂₃₄₅₆₇₈₉")},
    **{"−": "-", "<": "<", ">": ">", "|": "|", "×": r"\times", "±": r"\pm", "∞": r"\infty", "√": r"\surd"},
    **{"≤": r"\le", "≥": r"\ge", "≈": r"\approx", "≠": r"\ne", "→": r"\to", "·": r"\cdot"},
}
_LATEX = str.maketrans(
    {
        **{sign: f"${command}$" for sign, command in _LATEX_MATH.items()},
        **{sign: "\\" + sign for sign in "&%$#_{}"},
        # After the previous row's \\, a bare [ or * would be read as its argument.
        **{sign: f"{{{sign}}}" for sign in "[]*"},
        **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
        **{"–": "--", "—": "---", "“": "``", "”": "''", "\ufffd": "?"},
    }
)


def export_table(table: Table | Paragraph, format: Literal["markdown", "latex", "csv"]) -> str:
    writers = {"markdown": _markdown, "latex": _latex, "csv": _csv}
    if format not in writers:
        raise OptionError(f"There is no table format {format!r}. Choose markdown, latex or csv.")
    if isinstance(table, Table):
        return writers[format](table)
    if format == "csv":
        raise OptionError(f"{table.name} is a paragraph, so write it as .md, .tex or .docx.")
    text = one_line(table.text)
    return (text.translate(_LATEX) if format == "latex" else _MARKDOWN_SIGNS.sub(r"\\\g<0>", text)) + "\n"


def spreadsheet_safe(text: str) -> str:
    """The text, behind an apostrophe if a spreadsheet would run it as a formula. Numbers are unchanged."""
    runs = text.startswith(("\t", "\r", "\n")) or text.lstrip().startswith(_FORMULA_STARTS)
    return f"'{text}" if runs and not _NUMBER.fullmatch(text) else text


def _markdown(table: Table) -> str:
    def escaped(text: str) -> str:
        return _MARKDOWN_SIGNS.sub(r"\\\g<0>", one_line(text))

    rows = [[escaped(cell) for cell in row] for row in [table.header, *table.rows]]
    widths = [max(4, *map(len, column)) for column in zip(*rows, strict=True)]
    is_text = [column in table.text_columns for column in range(len(widths))]
    columns = list(zip(widths, is_text, strict=True))
    rows.insert(1, [":".ljust(width, "-") if left else ":".rjust(width, "-") for width, left in columns])
    lines = []
    for row in rows:
        cells = zip(row, columns, strict=True)
        padded = (cell.ljust(width) if left else cell.rjust(width) for cell, (width, left) in cells)
        lines.append(f"| {' | '.join(padded)} |")
    if table.note:
        lines += ["", f"Note: {escaped(table.note)}"]
    return "\n".join(lines) + "\n"


def _latex(table: Table) -> str:
    def escaped(text: str) -> str:
        return one_line(text).translate(_LATEX)

    header, *rows = (" & ".join(map(escaped, row)) + r" \\" for row in [table.header, *table.rows])
    alignment = "".join("l" if column in table.text_columns else "r" for column in range(len(table.header)))
    lines = [
        r"% Needs \usepackage{booktabs}",
        r"\begin{table}[htbp]",
        r"\centering",
        rf"\caption{{{escaped(table.title)}}}",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        header,
        r"\midrule",
        *rows,
        r"\bottomrule",
        r"\end{tabular}",
        *([rf"\par\smallskip{{\footnotesize {escaped(table.note)}}}"] if table.note else []),
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _csv(table: Table) -> str:
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(_text_cell(cell) for cell in table.header)
    for row, values in zip(table.rows, table.values, strict=True):
        writer.writerow(
            _text_cell(cell) if column in table.text_columns else _number_cell(cell, value)
            for column, (cell, value) in enumerate(zip(row, values, strict=True))
        )
    return output.getvalue()


def _text_cell(text: str) -> str:
    return spreadsheet_safe(printable(text))


def _number_cell(text: str, value: float | None) -> str:
    if value is not None:
        return "" if math.isnan(value) else repr(float(value)).removesuffix(".0")
    if text in _NOT_FINITE:
        return _NOT_FINITE[text]
    return _text_cell(_THOUSANDS.sub("", text).replace("−", "-"))
