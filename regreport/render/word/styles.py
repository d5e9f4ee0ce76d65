"""The empty file: its page, properties and named styles, which a reader can change in one place."""

from datetime import UTC, datetime
from typing import Any, NamedTuple

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH, WD_TAB_ALIGNMENT, WD_TAB_LEADER
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml.ns import qn
from docx.shared import Pt, RGBColor

from regreport.core.document import Verdict
from regreport.render.plot.lettering import FONT_SIZE, shorten
from regreport.render.text import one_line
from regreport.render.word.markup import add_field, add_text, element

MARGIN, TEXT_WIDTH, TEXT_SIZE = 72, 468, 10  # points
DEEPEST_HEADING, LISTED_LEVELS = 4, 2
INK, MUTED, ACCENT, RULE, WASH = "1C232B", "59636F", "1C5AA6", "DCE0E5", "F5F6F8"
VERDICT_COLOURS: dict[Verdict, str] = {
    "pass": "19724C",
    "note": "8C5E00",
    "explained": ACCENT,
    "fail": "B3301C",
    "skipped": MUTED,
}
_LONGEST_PROPERTY = 255


class Look(NamedTuple):
    size: float = TEXT_SIZE
    before: float = 0
    after: float = 6
    colour: str = INK
    bold: bool = False
    keep_with_next: bool = False


_LOOKS = {
    "Normal": Look(),
    "Title": Look(20, after=4, bold=True),
    "Subtitle": Look(after=10, colour=MUTED),
    "Heading 1": Look(15, 20, 6, ACCENT, True, True),
    "Heading 2": Look(12, 14, 4, INK, True, True),
    "Heading 3": Look(10.5, 10, 3, INK, True, True),
    "Heading 4": Look(10, 8, 3, MUTED, True, True),
    "TOC Heading": Look(15, 20, 6, ACCENT, True, True),
    "toc 1": Look(before=4, after=1, bold=True),
    "toc 2": Look(9.5, after=0),
    "Lead": Look(12),
    "Aside": Look(9, colour=MUTED),
    "Warning": Look(before=6, after=8),
    "Label": Look(9.5, 10, 3, bold=True, keep_with_next=True),
    "Divider": Look(2, after=8, keep_with_next=True),
    "Item": Look(after=4),
    "List Bullet": Look(after=5),
    "Caption": Look(9.5, 12, 4, bold=True, keep_with_next=True),
    "Table Text": Look(9, 2, 2),
    "Note": Look(8.5, 4, 10, MUTED),
    "Figure": Look(after=4, keep_with_next=True),
    "Code": Look(8, 2, 8),
    "Equation": Look(10.5, 4, 4),
    "Footer": Look(8, after=0, colour=MUTED),
}


def new_file(title: str, subject: str = "") -> Any:
    file = docx.Document()
    properties = file.core_properties
    properties.title, properties.subject = (one_line(text)[:_LONGEST_PROPERTY] for text in (title, subject))
    properties.author = properties.comments = ""
    properties.created = properties.modified = datetime.now(UTC)
    page = file.sections[0]
    page.left_margin = page.right_margin = Pt(MARGIN)
    page.top_margin = page.bottom_margin = Pt(0.8 * MARGIN)
    # python-docx starts from an old file, which has its own preview and opens in "Compatibility Mode".
    links = file.part.package.rels
    for key in [key for key, found in links.items() if found.reltype == RELATIONSHIP_TYPE.THUMBNAIL]:
        del links[key]
    file.settings.element.xpath(".//*[@w:name='compatibilityMode']")[0].set(qn("w:val"), "15")
    _define_text_styles(file.styles)
    _define_table_style(file.styles)
    return file


def _define_text_styles(styles: Any) -> None:
    for name, look in _LOOKS.items():
        if name not in styles:
            added = styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH, builtin=name.startswith("toc"))
            added.base_style, added.quick_style = styles["Normal"], True
        style = styles[name]
        for inherited in style.element.xpath(
            "w:rPr | w:pPr/w:pBdr | w:pPr/w:contextualSpacing | w:pPr/w:numPr[not(w:numId)]"
        ):
            inherited.getparent().remove(inherited)
        if name in ("Warning", "Code"):
            style.element.get_or_add_pPr().append(element("w:shd", val="clear", color="auto", fill=WASH))
        if name == "Divider":
            style.element.get_or_add_pPr().append(element("w:pBdr", _rule("bottom", RULE)))
        font, layout = style.font, style.paragraph_format
        # Every system has Arial or a font of the same widths, so a column that fits here fits there.
        font.name = {"Code": "Courier New", "Equation": "Cambria Math"}.get(name, "Arial")
        font.size, font.bold, font.color.rgb = Pt(look.size), look.bold, RGBColor.from_string(look.colour)
        layout.space_before, layout.space_after = Pt(look.before), Pt(look.after)
        layout.keep_with_next, layout.widow_control = look.keep_with_next, True
        layout.line_spacing = 1.0 if name in ("Table Text", "Figure", "Code", "Equation") else 1.1
    # No page ends between an estimate and its interval.
    styles["Normal"].paragraph_format.keep_together = True
    for name in ("Figure", "Equation"):
        styles[name].paragraph_format.alignment = WD_ALIGN_PARAGRAPH.CENTER
    styles["Code"].font.no_proof = True
    for name, (number, title) in {"toc 1": (0, 20), "toc 2": (20, 50)}.items():  # where each starts
        layout = styles[name].paragraph_format
        layout.left_indent, layout.first_line_indent = Pt(title), Pt(number - title)
        layout.tab_stops.add_tab_stop(Pt(title))
        layout.tab_stops.add_tab_stop(Pt(TEXT_WIDTH), WD_TAB_ALIGNMENT.RIGHT, WD_TAB_LEADER.DOTS)
    tabs = styles["Footer"].paragraph_format.tab_stops
    tabs.clear_all()
    tabs.add_tab_stop(Pt(TEXT_WIDTH), WD_TAB_ALIGNMENT.RIGHT)


def _rule(side: str, colour: str) -> Any:
    return element(f"w:{side}", val="single", sz=4, space=0, color=colour)


def _define_table_style(styles: Any) -> None:
    style = styles.add_style("Report Table", WD_STYLE_TYPE.TABLE)
    borders = element("w:tblBorders", _rule("top", MUTED), _rule("bottom", MUTED), _rule("insideH", RULE))
    header = element(
        "w:tcPr", element("w:tcBorders", _rule("bottom", MUTED)), element("w:vAlign", val="bottom")
    )
    style.element.extend([element("w:tblPr", borders), element("w:tblStylePr", header, type="firstRow")])


def number_headings(file: Any) -> None:
    """Let Word number the headings that the contents list, as 1 and 1.1."""
    numbering = file.part.numbering_part.element
    identity = 1 + max(map(int, numbering.xpath("w:abstractNum/@w:abstractNumId")))
    scheme = element("w:abstractNum", element("w:multiLevelType", val="multilevel"), abstractNumId=identity)
    numbering.insert(0, scheme)
    used = numbering.add_num(identity).numId
    for depth in range(LISTED_LEVELS):
        style = file.styles[f"Heading {depth + 1}"]
        settings = {
            "start": 1,
            "numFmt": "decimal",
            "pStyle": style.style_id,
            "lvlText": ".".join(f"%{place + 1}" for place in range(depth + 1)),
        }
        indent = element("w:pPr", element("w:ind", left=Pt(32).twips, hanging=Pt(32).twips))
        children = (element(f"w:{name}", val=value) for name, value in settings.items())
        scheme.append(element("w:lvl", *children, indent, ilvl=depth))
        numbered = style.element.pPr.get_or_add_numPr()
        numbered.get_or_add_ilvl().val, numbered.get_or_add_numId().val = depth, used
    # It is based on Heading 1, and would take a number too.
    file.styles["TOC Heading"].element.pPr.get_or_add_numPr().get_or_add_numId().val = 0


def add_footer(file: Any, title: str) -> None:
    paragraph = file.sections[0].footer.paragraphs[0]
    add_text(paragraph, shorten(title, 0.85 * TEXT_WIDTH * FONT_SIZE / _LOOKS["Footer"].size) + "\tPage ")
    add_field(paragraph, "PAGE", "1")
    add_text(paragraph, " of ")
    add_field(paragraph, "NUMPAGES", "1")
