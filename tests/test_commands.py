import shlex
import sys

import pytest

from regreport.core.commands import command_line
from regreport.core.options import Options


def test_a_posix_shell_gets_the_words_back():
    formula = "y ~ `it's $HOME` + I(x^2)"
    words = shlex.split(command_line("-a b.csv", formula, Options(cov="HC3")))
    assert words == ["regreport", "fit", "./-a b.csv", formula, "--cov", "HC3"]


@pytest.mark.parametrize(
    ("word", "quoted"),
    [  # by the rules of cmd.exe and of Microsoft's C runtime
        (r"C:\data\cars.csv", r"C:\data\cars.csv"),
        ("y ~ I(x^2) + I(a > 1 & b < 2)", '"y ~ I(x^2) + I(a > 1 & b < 2)"'),
        ("y~x^2", '"y~x^2"'),
        ('y ~ C(g, ref="a&b")', '"y ~ C(g, ref=""a&b"")"'),
        ("my data\\", '"my data\\\\"'),
        ("y ~ `%PATH%`", '"y ~ `"^%"PATH"^%"`"'),
        ("", '""'),
    ],
)
def test_windows_gets_double_quotes(monkeypatch, word, quoted):
    monkeypatch.setattr(sys, "platform", "win32")
    assert command_line("a.csv", word, Options()) == f"regreport fit a.csv {quoted}"
