import io

from rich.console import Console

from regreport.core import document as d
from regreport.render.terminal import print_summary
from tests.render.samples import full_document, single


def printed(document, encoding="utf-8", width=200):
    stream = io.TextIOWrapper(io.BytesIO(), encoding=encoding)
    print_summary(document, Console(file=stream, width=width, color_system=None))
    stream.seek(0)
    return stream.read()


def test_only_the_first_section_is_printed_and_no_chart():
    text = printed(full_document(50))
    for expected in ("house prices", "24,300", "Unreliable", "Not checked", "10 years newer", "Top findings"):
        assert expected in text
    assert "Observed against predicted" not in text
    assert "Coefficients" not in text


def test_users_text_is_neither_markup_nor_control_codes():
    name = "[red]a[/b] :smile: \x1b[2J\x9b\u202e"
    parts = [d.Paragraph(name), d.Bullets([name]), d.Table("t", "", [name], [[name]])]
    assert printed(single(*parts)).count("[red]a[/b] :smile: \ufffd[2J\ufffd\ufffd") == 4


def test_an_ascii_stream_keeps_the_minus_sign():
    assert "* -3.5 for ??" in printed(single(d.Bullets(["−3.5 for 价格"])), "ascii")


def test_a_narrow_terminal_loses_no_character():
    assert printed(single(d.Facts([d.Fact("z" * 70, "1")])), width=30).count("z") == 70
