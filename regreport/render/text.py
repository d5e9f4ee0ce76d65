"""Text that every renderer treats alike."""

import re

from regreport.core.document import Verdict

VERDICT_WORDS: dict[Verdict, str] = {
    "pass": "Pass",
    "note": "Note",
    "explained": "Explained",
    "fail": "Fail",
    "skipped": "Not checked",
}

# Control codes, direction overrides (which reorder the text that follows), and what XML cannot hold.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_BREAKS = re.compile(r"[\t\r\n\u2028\u2029]+")


def printable(text: str) -> str:
    """The text with each control character but tab and newline shown as a replacement mark."""
    return _UNPRINTABLE.sub("\ufffd", text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return printable(_BREAKS.sub(" ", text))
