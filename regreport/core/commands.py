"""Commands for a reader to paste, quoted for the shell of the machine that wrote them."""

import re
import shlex
import sys
import zlib
from collections.abc import Iterable

from regreport.core.options import Options


def command_line(data: str, formula: str, options: Options, reading: Iterable[str] = ()) -> str:
    """The command that makes this fit."""
    return command("fit", data, [formula, *reading, *options.arguments()])


def command(verb: str, data: str, arguments: Iterable[str]) -> str:
    path = f"./{data}" if data.startswith("-") and data != "-" else data
    quote = _windows_word if sys.platform == "win32" else shlex.quote
    return " ".join(map(quote, ["regreport", verb, path, *arguments]))


def _windows_word(word: str) -> str:
    """cmd.exe knows only double quotes, and expands %NAME% even inside them."""
    if re.fullmatch(r"[\w./\\:-]+", word):
        return word
    # A program reads backslashes before a quotation mark as escapes, and two marks as one.
    pieces = (re.sub(r'(\\+)("|$)', r"\1\1\2", piece).replace('"', '""') for piece in word.split("%"))
    return "^%".join(f'"{piece}"' for piece in pieces)


def with_own_page(line: str, purpose: str) -> str:
    """For a command on a page, which by default would overwrite that page. No two commands share a name."""
    return f"{line} -o {purpose}-{zlib.crc32(line.encode(errors='replace')) % 16**4:04x}.html"
