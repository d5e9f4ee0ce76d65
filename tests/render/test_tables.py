import csv
import io

import pytest

from regreport.core.document import Table
from regreport.core.errors import RegreportError
from regreport.render.tables import export_table, spreadsheet_safe


def csv_rows(table):
    return list(csv.reader(io.StringIO(export_table(table, "csv"))))


def test_markdown():
    table = Table("t", "Title", ["Term", "p"], [["a|b_<i>\nc", "< 0.001"]], note="[x](y)")
    assert export_table(table, "markdown").splitlines() == [
        r"| Term         |       p |",
        r"| :----------- | ------: |",
        r"| a\|b\_\<i> c | < 0.001 |",
        "",
        r"Note: \[x\](y)",
    ]


def test_latex():
    table = Table("t", "R² & σ", ["Term", "95%"], [[r"[a]_\input{x}~^#$", "−1,200"]])
    lines = export_table(table, "latex").splitlines()
    assert r"\caption{R${}^2$ \& $\sigma$}" in lines
    assert r"\begin{tabular}{lr}" in lines
    assert r"Term & 95\% \\" in lines
    assert (
        r"{[}a{]}\_\textbackslash{}input\{x\}\textasciitilde{}\textasciicircum{}\#\$ & $-$1,200 \\" in lines
    )


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("−1,234,567.5", "-1234567.5"),
        ("−1.20e−07", "-1.20e-07"),
        ("−12%", "-12%"),
        ("–", ""),
        ("∞", "inf"),
        ("< 0.001", "< 0.001"),
        ("−1+SUM(A1)", "'-1+SUM(A1)"),
    ],
)
def test_csv_numbers(cell, expected):
    assert csv_rows(Table("t", "", ["a", "b"], [["1,000", cell]]))[1] == ["1,000", expected]


def test_csv_prefers_unrounded_values_and_guards_text():
    table = Table("t", "", ["=a", "p", "n"], [["@b", "< 0.001", "1,200"]], values=[[None, 1.25e-9, None]])
    assert csv_rows(table) == [["'=a", "p", "n"], ["'@b", "1.25e-09", "1200"]]


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", "  =1", "＝1", "-1\n=2"])
def test_formulas_are_neutralised(text):
    assert spreadsheet_safe(text) == "'" + text


@pytest.mark.parametrize("text", ["", "-1.5", "+3", "-1e-5", "-.5", "a=b", "origin: 3 vs 1"])
def test_numbers_and_plain_text_are_kept(text):
    assert spreadsheet_safe(text) == text


def test_an_unknown_format_lists_the_known_ones():
    with pytest.raises(RegreportError, match="markdown, latex or csv"):
        export_table(Table("t", "", ["a"], []), "word")
