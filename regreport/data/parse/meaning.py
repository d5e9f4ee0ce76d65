"""What the words of levels say: their order, which of two is the event, and which are no answer at all."""

import math
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

from regreport.data.parse.numbers import read_number
from regreport.data.read.contents import loose

_NUMBERED = re.compile(r"\(?(-?\d{1,4})(\s*[=:)]\s*|\.\s+|\s+[-–]\s+(?=[^\W\d])|[\s._–-](?=[^\W\d]))(.+)")
_OPEN_BAND, _MOST_BANDS = re.compile(r"(\d+) ?(\+|or more)"), 11
_TIME = re.compile(r"(s|sec(ond)?|m|min(ute)?|h|hr|hour|d|day|w|wk|week|mo|month|y|yr|year)s?\b")
_NON_ANSWER = re.compile(
    r"((do(es)?|did) ?n[o']?t know|dk|not sure|unsure|can(no|')?t (say|choose|remember)|no opinion"
    r"|refus(ed|al)|declined?|(prefers?|would rather|rather) not)( to)?( (say|answer|state|respond))?"
    r"|no (answer|response|reply)|not (applicable|asked|answered|ascertained|stated|known|reported|recorded)"
    r"|inapplicable|does not apply|iap|nap|n/?a|unknown|missing|skipped( on web)?|(valid|legitimate) skip"
    r"|weiß nicht|keine angabe|ne sait pas|no sabe"
)
_DEGREES = [
    *("slightly", "a little", "somewhat", "fairly", "moderately", "", "quite"),
    *("very", "strongly", "much", "extremely", "completely"),
]
_POLES = [
    pair.split("/")
    for pair in (
        *("disagree/agree", "dissatisfied/satisfied", "unsatisfied/satisfied", "unlikely/likely"),
        *("unimportant/important", "unhappy/happy", "oppose/support", "oppose/favor", "worse/better"),
        *("disapprove/approve", "negative/positive", "low/high", "bad/good"),
    )
]
_MIDDLES = (
    "neutral",
    "neither",
    "undecided",
    "same",
    "the same",
    "about the same",
    "no change",
    "unchanged",
    "average",
    "medium",
)
_SCALES = [
    scale.split(", ")
    for scale in (
        "no, none, very low, low, lower, medium, med, mid, moderate, middle, intermediate, upper, high, "
        "very high",
        "never, almost never, rarely, seldom, occasionally, sometimes, often, frequently, very often, "
        "usually, most of the time, almost always, always",
        "never, yearly, monthly, weekly, daily",
        "terrible, very poor, very bad, poor, bad, below average, fair, average, above average, good, "
        "very good, excellent, outstanding",
        "no, none, absent, normal, minimal, slight, mild, some, moderate, marked, severe, very severe, "
        "extreme",
        "not at all, not, not very, not too, slightly, a little, somewhat, fairly, pretty, moderately, "
        "quite, quite a bit, a lot, very, very much, extremely",
        "very small, small, medium, large, very large",
        "too little, about right, too much",
        "no, maybe, yes",
        "i, ii, iii, iv, v",
        "jan, feb, mar, apr, may, jun, jul, aug, sep, oct, nov, dec",
        "january, february, march, april, may, june, july, august, september, october, november, december",
    )
] + [
    [
        *(f"{degree} {low}".strip() for degree in reversed(_DEGREES)),
        *(*_MIDDLES, f"neither {low} nor {high}", f"neither {high} nor {low}"),
        *(f"{degree} {high}".strip() for degree in _DEGREES),
    ]
    for low, high in _POLES
]
_AMOUNT = re.compile(r"(-?)(\d+(?:[.,]\d+)*(?:e[+-]\d+)?|\binf\b)(k\b|st\b|nd\b|rd\b|th\b)?")
_BELOW = re.compile(r"[<≤]=?|\b(less|fewer|under|below|up to|at most|younger|before)\b")
_ABOVE = re.compile(r"[>≥]=?|\+|\b(more|greater|over|above|at least|older|plus|after|up)\b")
_JOINING = {"to", "than", "or", "and", "but", "between", "from", "old"}

EVENT_WORDS = ("1", "true", "yes")
_PRESENT = re.compile(
    r"yes\b.*|ja|oui|s[ií]|sim|tak|da|kyllä|cases?|checked|selected|pos(itive)?|present|dead|died|event"
    r"|default(ed)?|fraud|spam|churn(ed)?|diseased?|malignant|sick|survived"
)
_ABSENT = re.compile(
    r"false|non|nein|nee|nej|nei|n[ãa]o|nie|controls?|neg(ative)?|absent|none|healthy|normal|alive|censored"
    r"|(no|non|not|never|did not|without)\b.*"
)
_INITIALS = ({"n", "y"}, {"n", "j"}, {"n", "o"}, {"n", "s"}, {"f", "t"})


def _words(level: str) -> str:
    """In lower case, and without a number that its author put in front, as in "1 = Yes"."""
    text = loose(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", level)).replace("’", "'")
    numbered = _NUMBERED.fullmatch(text)
    return re.sub(r"[\s_.-]+", " ", numbered[3] if numbered else text).strip()


def is_non_answer(level: str) -> bool:
    """Whether it says only that the value is not known, as "Don't know/Refused" does."""
    text = re.sub(r"\(vol\w* ?\)", "", _words(level)).strip("()[] ")
    parts = re.split(r" ?[/,;] ?| or ", text)
    return bool(_NON_ANSWER.fullmatch(text)) or all(map(_NON_ANSWER.fullmatch, parts))


def affirmative(levels: Sequence[str]) -> int | None:
    """Which of two levels says that something happened, if their words tell."""
    texts = [_words(level) for level in levels]
    for place in (1, 0):
        if texts[place] in EVENT_WORDS:
            return place
    if set(texts) in _INITIALS:
        return int(texts[0] in "nf")
    signs = [
        bool(
            _PRESENT.fullmatch(own)
            or _ABSENT.fullmatch(other)
            or re.fullmatch(f"(un|non|in|dis){re.escape(own)}", other)
        )
        for own, other in (texts, texts[::-1])
    ]
    return signs.index(True) if sum(signs) == 1 else None


def rating_order(levels: Sequence[str], declared: bool = False) -> tuple[str, ...] | None:
    """From lowest to highest, or None if nothing but the alphabet orders them.

    The `declared` order of their type comes first, then their numbering, a usual scale of words, or bands.
    """
    if any(map(is_non_answer, levels)):
        return None
    own, found = tuple(levels), _by_numbering(levels) or _by_scale(levels) or _by_bands(levels)
    # A type is often alphabetical only because nobody gave it an order.
    is_accident = found and own != found[::-1] and list(own) in (sorted(own), sorted(own, key=loose))
    return own if declared and not is_accident else found


def _ranked(levels: Sequence[str], ranks: Sequence[float]) -> tuple[str, ...] | None:
    order = tuple(level for _, level in sorted(zip(ranks, levels, strict=True)))
    return order if len(set(ranks)) == len(levels) else None


def _by_numbering(levels: Sequence[str]) -> tuple[str, ...] | None:
    found = [match for level in levels if (match := _NUMBERED.fullmatch(loose(level)))]
    if len(found) < len(levels):
        return None
    numbers = [int(match[1]) for match in found]
    # With only a space or a hyphen after it, the number may be an amount, as in "2 hours".
    is_marked = all(match[2] not in " _-–" for match in found)
    in_turn = max(numbers) - min(numbers) < len(numbers) and not any(_TIME.match(match[3]) for match in found)
    return _ranked(levels, numbers) if is_marked or in_turn or _by_scale(levels) else None


def _by_scale(levels: Sequence[str]) -> tuple[str, ...] | None:
    whole = [_words(level) for level in levels]
    shared = set.intersection(*(set(text.split()) for text in whole))  # as in "low risk" and "high risk"
    for texts in (whole, [" ".join(w for w in text.split() if w not in shared) for text in whole]):
        for scale in _SCALES:
            if set(texts) <= set(scale):
                return _ranked(levels, [scale.index(text) for text in texts])
    return None


def _by_bands(levels: Sequence[str]) -> tuple[str, ...] | None:
    """Amounts or ranges of one unit that do not overlap, in the same order whatever 1.000 means."""
    if all(re.fullmatch(r"-?\d+(\.\d+)?", level) for level in levels):
        return _ranked(levels, [float(level) for level in levels])
    orders = set()
    for thousands in (True, False):
        bands = {level: band for level in levels if (band := _band(loose(level), thousands))}
        if len(bands) == len(levels) and len({unit for *_, unit in bands.values()} - {""}) <= 1:
            order = sorted(levels, key=bands.__getitem__)
            if all(a != b and a[1] <= b[0] for a, b in pairwise(bands[level][:2] for level in order)):
                orders.add(tuple(order))
    return orders.pop() if len(orders) == 1 else None


def _band(text: str, thousands: bool) -> tuple[float, float, str] | None:
    if text in ("none", "never"):
        return -math.inf, 0, ""
    text = re.sub(r"^[\[(]([^,]+),([^,]+)[\])]$", r"\1 to \2", text)
    text = re.sub(r"(?<=[\d%k])\s*[-–—]|(?<=[a-z])-", " to ", text.replace("−", "-"))
    # One end may be short for what the other spells out, as in 15-25k and 1960-64.
    text = re.sub(r"\b(\d\d?)(?= to \s*\D?\d{2,3}k\b)", r"\1k", text)
    text = re.sub(r"\b(\d\d)(\d\d to )\s*(\d\d)$", r"\1\2\g<1>\3", text)
    amounts, rest = list(_amounts(text, thousands)), _AMOUNT.sub(" ", text)
    if len(amounts) not in (1, 2) or not amounts[0] <= amounts[-1]:
        return None
    low, high = amounts[0], amounts[-1]
    if len(amounts) == 1 and _BELOW.search(rest):
        low = -math.inf
    elif len(amounts) == 1 and _ABOVE.search(rest):
        high = math.inf
    if len(amounts) == 1 and re.search(r"\bnot?\b", rest):
        return None
    unit = re.findall(r"[^\W\d_]+|[$£€¥%]", _ABOVE.sub(" ", _BELOW.sub(" ", rest)))
    return low, high, " ".join(sorted({re.sub(r"(?<=\w\w)s$", "", word) for word in unit} - _JOINING))


def _amounts(text: str, thousands: bool) -> Iterator[float]:
    for minus, digits, suffix in _AMOUNT.findall(text):
        number = read_number(digits)
        sizes = [size for size in (number.point, number.comma) if size is not None] if number else [math.nan]
        yield (-1 if minus else 1) * (max(sizes) if thousands else sizes[0]) * (1000 if suffix == "k" else 1)


def is_top_coded(cells: Collection[str]) -> bool:
    """A few whole numbers under an open last band, as in 0, 1, 2 and 3+."""
    others = [text for text in cells if not text.isdecimal()]
    top = _OPEN_BAND.fullmatch(others[0]) if len(others) == 1 and len(cells) <= _MOST_BANDS else None
    return top is not None and all(int(text) < int(top[1]) for text in cells if text.isdecimal())
