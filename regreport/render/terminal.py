"""The summary section, for a terminal."""

from collections.abc import Iterator

from rich.console import Console, RenderableType
from rich.table import Table as Grid
from rich.text import Text

from regreport.core.document import (
    Bullets,
    Document,
    Facts,
    Findings,
    Paragraph,
    Part,
    Table,
    Verdict,
    walk_parts,
)
from regreport.render.text import VERDICT_WORDS, one_line

_WIDEST = 100
_VERDICT_STYLES: dict[Verdict, str] = {
    "pass": "bold green",
    "note": "bold yellow",
    "explained": "bold blue",
    "fail": "bold red",
    "skipped": "dim",
}
_PARAGRAPH_STYLES = {"body": "", "lead": "bold", "aside": "dim", "warning": "bold red"}
# For a stream whose encoding lacks the signs that sentences use.
_PLAIN_SIGNS = str.maketrans(
    {"−": "-", "–": "-", "—": "-", "•": "*", "·": "|", "×": "x", "²": "^2", "’": "'", "“": '"', "”": '"'}
)


def print_summary(document: Document, console: Console) -> None:
    """Print the title and the first section, without its charts, code and equations."""
    writer = _Writer(console.encoding)
    width = min(console.width, _WIDEST)
    console.print(writer.text(document.title, "bold"), width=width)
    if document.subtitle:
        console.print(writer.text(document.subtitle, "dim"), width=width)
    for part in walk_parts(document.sections[:1]):
        if blocks := list(writer.blocks(part)):
            console.print()
        for block in blocks:
            console.print(block, width=width)


class _Writer:
    def __init__(self, encoding: str) -> None:
        self.encoding = encoding

    def text(self, text: str, style: str = "") -> Text:
        text = one_line(text)
        if not self.encoding.startswith("utf"):
            text = text.translate(_PLAIN_SIGNS).encode(self.encoding, "replace").decode(self.encoding)
        return Text(text, style, overflow="fold")

    def blocks(self, part: Part) -> Iterator[RenderableType]:
        if isinstance(part, Paragraph):
            yield self.text(part.text, _PARAGRAPH_STYLES[part.kind])
        elif rows := list(self.rows(part)):
            if title := getattr(part, "title", ""):
                yield self.text(title, "bold")
            grid = Grid.grid(padding=(0, 1 if isinstance(part, Bullets) else 2))
            for column in range(len(rows[0])):
                numeric = isinstance(part, Table) and column not in part.text_columns
                grid.add_column(justify="right" if numeric else "left", overflow="fold")
            for row in rows:
                grid.add_row(*row)
            yield grid

    def rows(self, part: Part) -> Iterator[list[Text]]:
        match part:
            case Bullets():
                yield from ([self.text("•"), self.text(item)] for item in part.items)
            case Facts():
                for fact in part.items:
                    yield [
                        self.text(fact.label),
                        self.text(fact.value, "bold"),
                        self.text(fact.detail, "dim"),
                    ]
            case Findings():
                for item in part.items:
                    word = self.text(item.word or VERDICT_WORDS[item.verdict], _VERDICT_STYLES[item.verdict])
                    stop = ":" if item.text and not item.title.endswith((".", "?", "!", ":")) else ""
                    title = self.text(f"{item.title}{stop} ", "bold")
                    yield [word, Text.assemble(title, self.text(item.text))]
            case Table():
                yield [self.text(cell, "dim") for cell in part.header]
                yield from ([self.text(cell) for cell in row] for row in part.rows)
