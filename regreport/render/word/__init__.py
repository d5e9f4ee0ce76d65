"""A document, or one part of it, as a Word file."""

import io

from regreport.core.document import Document, Paragraph, Table
from regreport.render.word.body import Body
from regreport.render.word.styles import add_footer, new_file


def word_bytes(content: Document | Table | Paragraph) -> bytes:
    if isinstance(content, Document):
        title = content.title or "Regression report"
        file = new_file(title, content.subtitle)
        add_footer(file, title)
        Body(file).write_document(title, content)
    else:
        file = new_file(content.title if isinstance(content, Table) else content.name.capitalize())
        Body(file).write([content])
    file.save(output := io.BytesIO())
    return output.getvalue()
