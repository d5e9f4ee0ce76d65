"""The colour of each tone, on a light and on a dark page."""

from regreport.core.document import Tone

_SERIES = [
    ("#2563a8", "#7db1ee"),
    ("#c26a12", "#f0a95c"),
    ("#14836b", "#56c7aa"),
    ("#a2479b", "#dc94d6"),
    ("#7d7513", "#cfc65a"),
    ("#1a8fb0", "#6fd2ee"),
    ("#8a5540", "#d0a08c"),
    ("#5f56c4", "#aaa3f5"),
]
COLOURS = {
    "data": ("#48698c", "#87a3c2"),
    "model": ("#1c62b9", "#6fb0ff"),
    "repair": ("#0f8567", "#4fd0ab"),
    "alert": ("#c23b22", "#ff8f78"),
    "guide": ("#555b63", "#c0c6ce"),
    **{f"series{index}": pair for index, pair in enumerate(_SERIES)},
}


def colour_name(tone: Tone) -> str:
    return tone if isinstance(tone, str) else f"series{tone % len(_SERIES)}"
