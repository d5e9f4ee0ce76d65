"""LaTeX as Word's own equations (OMML), by way of MathML."""

import re
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn
from latex2mathml.converter import convert as to_mathml
from math_ml2omml import convert as to_omml

from regreport.render.formulas import pieces
from regreport.render.widths import ems
from regreport.render.word.markup import element

_LINE = 42  # ems
_ROWS, _SCRIPTS = ("mrow", "mtd", "msqrt", "mstyle"), ("msub", "msup", "msubsup")
_CLOSING = {"(": ")]", "[": ")]", "{": "}", "|": "|", "‖": "‖"}
_BRACKETS, _SELF_STANDING = set("()[]{}|‖"), set("∑∏∫⋮⋯…")
_ACCENTS = {"^": "\u0302", "¯": "\u0305", "~": "\u0303"}


def equation_lines(latex: str) -> list[Any]:
    """An `oMathPara` for each line. Word would wrap a long one itself, but other readers cut it off."""
    lines = [""]
    for piece in pieces(latex):
        if lines[-1] and _width(_omml(lines[-1] + piece)) > _LINE:
            lines.append("")
        lines[-1] += piece
    return [_omml(line) for line in lines]


def _omml(latex: str) -> Any:
    mathml = _prepared(to_mathml(latex, display="block"))
    math = parse_xml(f"<m:oMathPara {nsdecls('m')}>{to_omml(mathml)}</m:oMathPara>")
    _finish(math)
    return math


def _prepared(mathml: str) -> str:
    """The converter drops spaces, and sets each digit group and upright letter on its own."""
    mathml = re.sub(r'</mn><mspace width="0.167em" ?/><mn>', "\u202f", mathml)
    mathml = re.sub(
        r'<mspace width="([\d.]+)em" ?/>',
        lambda found: "<mtext>" + ("\u2003" * int(float(found[1])) or "\u2009") + "</mtext>",
        mathml,
    )
    mathml = re.sub(
        r'(?:<mi mathvariant="normal">[A-Za-z]</mi>)+',
        lambda found: f"<mtext>{re.sub('<.*?>', '', found[0])}</mtext>",
        mathml,
    )
    mathml = re.sub(r"<m[io]\b[^>]*>([A-Za-z]{2,})</m[io]>", "<mtext>\u2009\\1\u2009</mtext>", mathml)
    root = ElementTree.fromstring(re.sub(r' (xmlns|stretchy)="[^"]*"', "", mathml))
    for row in list(root.iter()):
        if row.tag in _ROWS:
            row[:] = _paired(row)
    for parent in root.iter():
        _mend_signs(parent)
    return ElementTree.tostring(root, encoding="unicode")


def _paired(row: Element) -> list[Element]:
    """Its children, with each pair of brackets and what they hold as one, which is how Word knows them."""
    done: list[Element] = []
    opened: list[tuple[int, str]] = []
    for child in row:
        sign = child[0] if child.tag in _SCRIPTS else child  # in (a + b)², the bracket carries the power
        text = (sign.text or "") if sign.tag == "mo" else ""
        if opened and text and text in _CLOSING[opened[-1][1]]:
            start, opening = opened.pop()
            sign.clear()
            sign.tag, sign.attrib = "mfenced", {"open": opening, "close": text}
            ElementTree.SubElement(sign, "mrow").extend(done[start + 1 :])
            del done[start:]
        elif text in _CLOSING:
            opened.append((len(done), text))
        done.append(child)
    return done


def _mend_signs(parent: Element) -> None:
    """A sign with nothing to act on is made text, since LibreOffice would drop the formula from there on."""
    for place, child in enumerate(parent):
        is_first, is_last = place == 0, place == len(parent) - 1
        if child.text == "~" and parent.tag != "mover":
            child.tag, child.text = "mo", "∼"
        elif child.tag == "mo" and child.text not in _SELF_STANDING:
            is_loose = is_last or (is_first and child.text not in ("−", "+")) or parent.tag not in _ROWS
            if is_loose or child.text in _BRACKETS:
                child.tag = "mtext"


def _finish(math: Any) -> None:
    """Put the converter's output as Word would have typed it."""
    for box in list(math.iter(qn("m:box"))):
        for child in list(box[0]):
            box.addprevious(child)
        box.getparent().remove(box)
    for stack in list(math.iter(qn("m:limUpp"))):
        base, above = stack
        if accent := _ACCENTS.get(_text(above)):
            stack.getparent().replace(
                stack, element("m:acc", element("m:accPr", element("m:chr", val=accent)), base)
            )
    # An empty limit or degree would show as a dotted box.
    for total in math.iter(qn("m:nary")):
        total[0].extend(
            element(f"m:{end}Hide", val=1) for end in ("sub", "sup") if not len(total.find(qn(f"m:{end}")))
        )
    for root in math.iter(qn("m:rad")):
        if len(root) == 1:
            root[:0] = [element("m:radPr", element("m:degHide", val=1)), element("m:deg")]


def _text(node: Any) -> str:
    return "".join(text.text or "" for text in node.iter(qn("m:t")))


def _width(node: Any) -> float:
    """In ems, roughly."""
    if node.tag == qn("m:t"):
        return ems(node.text or "") + 0.5 * (node.text in ("=", "≈", "+", "−", "×", "±"))
    if node.tag == qn("m:m"):
        return sum(1 + max(map(_width, column)) for column in zip(*node, strict=True))
    inner = [_width(child) for child in node]
    if node.tag == qn("m:f"):
        return max(inner)
    return sum(inner) * (0.7 if node.tag in (qn("m:sub"), qn("m:sup")) else 1) + (
        node.tag in (qn("m:d"), qn("m:nary"))
    )
