"""What a user can say about how to read a file."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass

from regreport.core.errors import OptionError
from regreport.data.parse.dates import ORDERS

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "whitespace": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True)
class ReadOptions:
    """Each option is worked out from the file when it is None."""

    sep: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header_row: int | None = None  # 1-based, counting empty lines
    na: Sequence[str] | None = None
    sheet: str | int | None = None  # a name, or a 1-based position
    dates: str | None = None  # "dmy", "mdy" or "ymd"
    scheduler: str | None = None  # a Dask scheduler's address, or "local"

    def __post_init__(self) -> None:
        if self.sep is not None:
            sep = _SEPARATOR_NAMES.get(str(self.sep).lower(), str(self.sep))
            if len(sep) != 1 or not sep.isascii() or sep in '"\r\n\0':
                raise OptionError(f'--sep must be one character, "tab" or "space", not {self.sep!r}.')
            object.__setattr__(self, "sep", sep)
        if self.decimal not in (None, ".", ","):
            raise OptionError(f'--decimal must be "." or ",", not {self.decimal!r}.')
        if self.dates not in (None, *ORDERS):
            raise OptionError(
                f"--dates must be dmy (day first), mdy (month first) or ymd (year first), not {self.dates!r}."
            )
        if self.header_row is not None and (not isinstance(self.header_row, int) or self.header_row < 1):
            raise OptionError(f"--header-row counts from 1, so it cannot be {self.header_row!r}.")
        if self.na is not None:
            markers = [self.na] if isinstance(self.na, str | int | float) else self.na
            object.__setattr__(self, "na", tuple(str(marker).strip() for marker in markers))
        if self.encoding is not None:
            try:
                codecs.decode(codecs.encode("a", self.encoding), self.encoding).encode()
                "a".encode(self.encoding)
            except (LookupError, TypeError, ValueError):
                raise OptionError(
                    f"--encoding {self.encoding!r} is not known. Try utf-8, windows-1252 or utf-16."
                ) from None
