"""Text, and the WordprocessingML for which python-docx has no call."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from docx.oxml import OxmlElement, parse_xml
from docx.oxml.ns import qn

from regreport.render.text import printable

# ECMA-376, part 3: a program skips the choice unless it knows the namespace, which is that of Word 2013.
_FOR_WORD = (
    '<mc:AlternateContent xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006" '
    'xmlns:w15="http://schemas.microsoft.com/office/word/2012/wordml">'
    '<mc:Choice Requires="w15"/><mc:Fallback/></mc:AlternateContent>'
)


def element(tag: str, *children: Any, **attributes: object) -> Any:
    """Its attributes are in the namespace of its tag."""
    prefix = tag.partition(":")[0]
    made = OxmlElement(tag, {qn(f"{prefix}:{name}"): str(value) for name, value in attributes.items()})
    made.extend(children)
    return made


def add_text(paragraph: Any, text: str, style: str | None = None) -> Any:
    return paragraph.add_run(printable(text), style)


def _field_marks(instruction: str) -> tuple[list[Any], Any]:
    """What opens a field and what closes it. The text between is shown until the field is updated."""
    code = element("w:instrText")
    code.text = f" {instruction} "
    code.set(qn("xml:space"), "preserve")
    begin, separate, end = (element("w:fldChar", fldCharType=kind) for kind in ("begin", "separate", "end"))
    return [begin, code, separate], end


def add_field(paragraph: Any, instruction: str, shown: str) -> None:
    opening, closing = _field_marks(instruction)
    paragraph._p.extend(element("w:r", mark) for mark in opening)
    add_text(paragraph, shown)
    paragraph._p.append(element("w:r", closing))


def mark_as_contents(entries: Sequence[Any], levels: int) -> None:
    """Let Word rebuild these paragraphs from the headings. The field is hidden from LibreOffice, which
    fills in page numbers only outside one."""
    opening, closing = _field_marks(rf'TOC \o "1-{levels}" \h \z')
    entries[0]._p[1:1] = map(_run_for_word, opening)  # after the paragraph's properties
    entries[-1]._p.append(_run_for_word(closing))


def _run_for_word(mark: Any) -> Any:
    alternatives = parse_xml(_FOR_WORD)
    alternatives[0].append(mark)
    return element("w:r", alternatives)


def bookmark_name(number: int) -> str:
    return f"_Section{number}"  # the underscore hides it from Word's list


def add_bookmark(paragraph: Any, number: int) -> None:
    paragraph.runs[0]._r.addprevious(element("w:bookmarkStart", id=number, name=bookmark_name(number)))
    paragraph._p.append(element("w:bookmarkEnd", id=number))


@contextmanager
def link(paragraph: Any, bookmark: int | None) -> Iterator[None]:
    """What is added to the paragraph meanwhile leads to the bookmark, if there is one."""
    start = len(paragraph._p)
    yield
    if bookmark is not None:
        paragraph._p.append(element("w:hyperlink", *paragraph._p[start:], anchor=bookmark_name(bookmark)))
