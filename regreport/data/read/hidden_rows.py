"""Rows that a sheet hides or filters out, of which calamine says nothing."""

import posixpath
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

_HIDDEN_ROW = re.compile(rb"""<(?:\w+:)?row\s[^>]*\bhidden=["'](?:1|true)[^>]*>""")
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def hidden_lines(path: Path, sheet: str, lines: int) -> set[int]:
    """Their places from 0, among the first `lines`. The binary formats, xls and xlsb, give none."""
    if not zipfile.is_zipfile(path):
        return set()
    with zipfile.ZipFile(path) as book:
        if "content.xml" in book.namelist():
            return set(_in_open_document(book.read("content.xml"), sheet, lines))
        return set(_in_excel(book, sheet)) if "xl/workbook.xml" in book.namelist() else set()


def _in_excel(book: zipfile.ZipFile, sheet: str) -> Iterator[int]:
    sheets = ElementTree.fromstring(book.read("xl/workbook.xml")).findall(".//{*}sheet")
    ids = [v for each in sheets if each.get("name") == sheet for k, v in each.items() if k.endswith("}id")]
    for link in ElementTree.fromstring(book.read("xl/_rels/workbook.xml.rels")):
        member = posixpath.join("xl", link.get("Target", "")).lstrip("/")
        if link.get("Id") in ids and member in book.namelist():
            for tag in _HIDDEN_ROW.findall(book.read(member)):
                yield from (int(row) - 1 for row in re.findall(rb"""\sr=["'](\d+)""", tag))


def _in_open_document(content: bytes, sheet: str, lines: int) -> Iterator[int]:
    if not re.search(rb'visibility="(collapse|filter)"', content):
        return
    line = 0
    for table in ElementTree.fromstring(content).iter(f"{_TABLE}table"):
        for row in table.iter(f"{_TABLE}table-row") if table.get(f"{_TABLE}name") == sheet else ():
            end = line + int(row.get(f"{_TABLE}number-rows-repeated", 1))
            if row.get(f"{_TABLE}visibility", "visible") != "visible":
                yield from range(line, min(end, lines))
            line = end
