"""A document as one self-contained page, or as a fragment for a notebook."""

import hashlib
import re
from functools import cache
from pathlib import Path

import jinja2
from markupsafe import Markup

from regreport.core.document import Chart, Document, outline, walk
from regreport.core.errors import OptionError
from regreport.core.version import VERSION
from regreport.render.formulas import pieces
from regreport.render.plot.layout import MOST_DOTS, Layout, lay_out, shared_legend
from regreport.render.plot.palette import COLOURS
from regreport.render.plot.svg import panel_svg
from regreport.render.text import VERDICT_WORDS, printable
from regreport.render.widths import LONGEST_WORD, fitting_blocks, least_ems, longest_word

# Shared among the panels, so that the page stays small however many there are.
_DOTS_PER_PAGE = 70_000
# Stands for the id prefix until the fragment's hash is known. No text can hold it: see `printable`.
_PREFIX_SLOT = "\x00"
_PAPER_EMS = 86  # the width of A4 within its margins, in 6-point type


def render_page(document: Document, template_dir: Path | None = None) -> str:
    """The whole page. Files in `template_dir` take the place of the built-in templates."""
    context = _context(document, id_prefix="")
    if template_dir is None:
        return _environment().get_template("page.html").render(context)
    environment = _new_environment(_house_loader(Path(template_dir)))
    try:
        return environment.get_template("page.html").render(context)
    except Exception as error:  # a template is a program, and can raise anything
        raise OptionError(f"The templates in {template_dir} cannot be used: {_fault(error)}") from error


def render_fragment(document: Document) -> str:
    """The page's body, with styles and ids that touch nothing else on the page that holds it."""
    html = _environment().get_template("fragment.html").render(_context(document, _PREFIX_SLOT))
    return html.replace(_PREFIX_SLOT, f"rr{hashlib.sha256(html.encode()).hexdigest()[:10]}-")


def _context(document: Document, id_prefix: str) -> dict[str, object]:
    panels = sum(len(part.panels) for part in walk(document) if isinstance(part, Chart))
    most_dots = min(MOST_DOTS, _DOTS_PER_PAGE // max(1, panels))
    return {
        "document": document,
        "version": VERSION,
        "colours": COLOURS,
        "verdict_words": VERDICT_WORDS,
        "levels": {section.key: min(level + 1, 6) for level, section in outline(document.sections)},
        "anchor": lambda key: Markup(id_prefix) + re.sub(r"[^\w-]", lambda m: f".{ord(m[0]):x}.", key),
        "shared_legend": shared_legend,
        "lay_out": lambda chart: lay_out(chart, most_dots),
    }


def _built_in_loader() -> jinja2.BaseLoader:
    return jinja2.PackageLoader("regreport.templates", "")


@cache
def _environment() -> jinja2.Environment:
    return _new_environment(_built_in_loader())


def _new_environment(loader: jinja2.BaseLoader) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=loader,
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_finalize,
    )
    environment.filters.update(kind=lambda part: type(part).__name__, mathml=_mathml, svg=_svg)
    environment.filters.update(least_ems=least_ems, blocks=lambda table: fitting_blocks(table, _PAPER_EMS))
    environment.tests["overlong"] = lambda text: longest_word(text) > LONGEST_WORD
    return environment


def _finalize(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _house_loader(folder: Path) -> jinja2.BaseLoader:
    if not folder.is_dir():
        raise OptionError(f"The template folder {folder} does not exist or is not a folder. Check the path.")
    built_in = _built_in_loader()
    names = [name for name in built_in.list_templates() if name.endswith((".html", ".css"))]
    names.remove("fragment.html")
    if not any((folder / name).is_file() for name in names):
        raise OptionError(f"The template folder {folder} overrides nothing. Add one of: {', '.join(names)}.")
    house = jinja2.FileSystemLoader(folder, encoding="utf-8-sig")
    return jinja2.ChoiceLoader([house, built_in, jinja2.PrefixLoader({"default": built_in})])


def _fault(error: Exception) -> str:
    match error:
        case jinja2.TemplateSyntaxError():
            return f"{error.name}, line {error.lineno}: {error.message}"
        case jinja2.TemplateNotFound():
            return f"there is no template {error.name}. Add it, or correct the name."
        case RecursionError():
            return 'a template extends or includes itself. Name the built-in one as "default/page.html".'
        case UnicodeDecodeError():
            return "a file is not UTF-8 text. Save it as UTF-8."
    return f"{error}. Correct the template."


def _mathml(latex: str) -> Markup:
    return Markup("").join(
        _one_line(("{}" if line[:2] in (" +", " -", " =", " \\") else "") + line)
        for line in pieces(latex)
        if line.strip()
    )


def _one_line(latex: str) -> Markup:
    from latex2mathml.converter import convert

    mathml = convert(latex, display="block")
    # Browsers space a leading minus or a bar as if it joined two terms, and run log into its argument.
    opening = r"(?:&#x000(?:3D|28|2C);|&#x02248;|\[)</mo>(?:<mtext>&#x000A0;</mtext>)?"
    mathml = re.sub(rf"({opening})<mo>(&#x02212;)", r'\1<mo form="prefix">\2', mathml)
    mathml = mathml.replace(
        '<mo stretchy="false">&#x0007C;', '<mo stretchy="false" lspace="0" rspace="0">&#x0007C;'
    )
    mathml = re.sub(r"<mi>(log|exp)</mi>", r'<mo lspace="0.15em" rspace="0.15em">\1</mo>', mathml)
    return Markup(re.sub(r"<mi>(&#x000B1;|&#x0223C;|&#x0007E;|~)</mi>", r"<mo>\1</mo>", mathml))


def _svg(layout: Layout, description: str) -> Markup:
    return Markup(panel_svg(layout, description))
