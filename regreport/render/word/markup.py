"""Text, and the WordprocessingML for which python-docx has no call."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from docx.oxml import OxmlElement
from docx.oxml.ns import qn

from regreport.render.text import printable


def element(tag: str, *children: Any, **attributes: object) -> Any:
    """Its attributes are in the namespace of its tag."""
    prefix = tag.partition(":")[0]
    made = OxmlElement(tag, {qn(f"{prefix}:{name}"): str(value) for name, value in attributes.items()})
    made.extend(children)
    return made


def add_text(paragraph: Any, text: str, style: str | None = None) -> Any:
    return paragraph.add_run(printable(text), style)


def begin_field(paragraph: Any, instruction: str) -> None:
    """What follows, up to `end_field`, is shown until the field is updated."""
    code = element("w:instrText")
    code.text = f" {instruction} "
    code.set(qn("xml:space"), "preserve")
    for piece in (
        element("w:fldChar", fldCharType="begin"),
        code,
        element("w:fldChar", fldCharType="separate"),
    ):
        paragraph._p.append(element("w:r", piece))


def end_field(paragraph: Any) -> None:
    paragraph._p.append(element("w:r", element("w:fldChar", fldCharType="end")))


def add_field(paragraph: Any, instruction: str, shown: str) -> None:
    begin_field(paragraph, instruction)
    add_text(paragraph, shown)
    end_field(paragraph)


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
