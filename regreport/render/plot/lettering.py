"""The room that text takes, estimated generously because the reader's font is unknown."""

import unicodedata

from regreport.render.text import one_line

FONT_SIZE = 11.5
LINE_HEIGHT = 14.0

_EMS = {
    **dict.fromkeys("abcdeghknopqsuvxyz0123456789_$−", 0.6),
    **dict.fromkeys(" ,.:;'|!ijlI", 0.32),
    **dict.fromkeys("frt()[]-/", 0.42),
    **dict.fromkeys("mwMW%@…—", 1.0),
}


def _ems(character: str) -> float:
    return _EMS.get(character) or (1.25 if unicodedata.east_asian_width(character) in "WF" else 0.78)


def text_width(text: str) -> float:
    return FONT_SIZE * sum(map(_ems, text))


def _fitting(text: str, width: float) -> int:
    """How many leading characters fit."""
    for index, character in enumerate(text):
        width -= FONT_SIZE * _ems(character)
        if width < 0:
            return index
    return len(text)


def shorten(text: str, width: float) -> str:
    """Cut from the middle, since names that start alike usually differ at the end."""
    text = one_line(text)
    if _fitting(text, width) == len(text):
        return text
    half = (width - FONT_SIZE) / 2
    return f"{text[: _fitting(text, half)]}…{text[len(text) - _fitting(text[::-1], half) :]}"


def wrap(text: str, width: float, most_lines: int) -> tuple[str, ...]:
    rest = one_line(text).strip()
    lines: list[str] = []
    while len(lines) < most_lines - 1 and (end := max(1, _fitting(rest, width))) < len(rest):
        cut = max(rest.rfind(" ", 0, end + 1), rest.rfind("_", 0, end), rest.rfind(":", 0, end)) + 1
        cut = cut if cut > end // 3 else end
        lines.append(rest[:cut].rstrip())
        rest = rest[cut:].lstrip()
    return (*lines, shorten(rest, width))
