"""Files that appear together and whole, or not at all, and never in place of an input."""

import os
import secrets
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, Self

from regreport.core.errors import OutputError

STANDARD_STREAM = "-"
ENDING_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
# Suffixes that promise a format. Any other, such as .txt, may hold anything.
_FORMATS = {".html": "HTML", ".htm": "HTML", ".json": "JSON", ".csv": "CSV", ".py": "Python"}
_DOCUMENTS = {".pdf", ".doc", ".docx", ".odt", ".rtf", ".pptx", ".md", ".tex", ".ipynb", ".r"}
_IMAGES = {".png", ".jpg", ".jpeg", ".svg"}
_TABLES = {".xls", ".xlsx", ".xlsm", ".ods", ".tsv", ".parquet", ".feather", ".arrow", ".dta", ".sav"}
_PACKED = {".xml", ".yaml", ".jsonl", ".rds", ".pkl", ".gz", ".bz2", ".xz", ".zst", ".zip"}
_OTHER_FORMATS = _DOCUMENTS | _IMAGES | _TABLES | _PACKED
_HINTS = {
    (".html", ".json"): ", or use --json for the result",
    (".html", ".csv"): ", or use --rows or --table for a CSV",
    (".html", ".doc"): ", or with .docx for Word",
    (".html", ".pdf"): ", and print the page from a browser",
}
TABLE_FORMATS: dict[str, Any] = {".md": "markdown", ".tex": "latex", ".csv": "csv", ".docx": "word"}
FilePath = str | os.PathLike[str]


class Output:
    """Text that waits in a draft. A file's draft lies beside it, so that one rename publishes it."""

    def __init__(self, path: FilePath, cleanup: ExitStack) -> None:
        self.name = os.fspath(path)
        self.target: Path | None = None  # None for standard output, a pipe or a device
        with self._explained():
            given = Path(self.name).expanduser()
            if self.name != STANDARD_STREAM:
                self._check(given)
                if given.is_file() or not given.exists():
                    self.target = Path(os.path.realpath(given))
            self._draft = self._open_draft(cleanup)

    @property
    def is_standard_output(self) -> bool:
        return self.name in (STANDARD_STREAM, "/dev/stdout")

    def write(self, content: str | bytes) -> None:
        with self._explained():
            self._draft.write(content.encode("utf-8", "replace") if isinstance(content, str) else content)
            self._draft.flush()

    def publish(self) -> None:
        with self._explained():
            if self.target:
                self._draft.close()
                if self.target.exists():
                    shutil.copymode(self.target, self._draft.name)
                os.replace(self._draft.name, self.target)
                return
            self._draft.seek(0)
            if self.name == STANDARD_STREAM:
                shutil.copyfileobj(self._draft, sys.stdout.buffer)
                sys.stdout.buffer.flush()
            else:
                with open(self.name, "wb") as device:
                    shutil.copyfileobj(self._draft, device)

    def _check(self, path: Path) -> None:
        if path.is_dir() or self.name.endswith(("/", os.sep)):
            raise OutputError(f'Cannot write "{self.name}": it is a folder. Name a file in it.')
        if not path.parent.is_dir():
            raise OutputError(f"Cannot write {self.name}: there is no folder {path.parent}. Create it first.")
        if path.exists() and not os.access(path, os.W_OK):
            raise OutputError(f"Cannot write {self.name}: it is read-only. Choose another name.")

    def _open_draft(self, cleanup: ExitStack) -> BinaryIO:
        if self.target is None:
            return cleanup.enter_context(tempfile.TemporaryFile())
        path = self.target.with_name(f".regreport-{secrets.token_hex(6)}.tmp")
        cleanup.callback(path.unlink, missing_ok=True)
        return cleanup.enter_context(path.open("xb"))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:
            raise
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", None) or error
            raise OutputError(f"Cannot write {self.name}: {reason}. Choose another place.") from None


class Outputs:
    """Claim each path before the work starts. All are published when the `with` block ends well."""

    def __init__(self, inputs: Iterable[FilePath] = ()) -> None:
        self.claimed: list[Output] = []
        self._inputs = list(inputs)
        self._cleanup = ExitStack()

    def claim(self, path: FilePath, suffix: str | None = None) -> Output:
        """`suffix` is the usual one for what will be written; a name that promises another is refused."""
        output = Output(path, self._cleanup)
        for other in self.claimed:
            if output.is_standard_output and other.is_standard_output:
                raise OutputError("Only one output can go to standard output. Name a file for the others.")
            if output.target and output.target == other.target:
                raise OutputError(f"Two outputs would both be written to {output.name}. Rename one.")
        self.claimed.append(output)
        self.protect(())
        if suffix is not None:
            _check_suffix(output.name, suffix)
        return output

    def protect(self, inputs: Iterable[FilePath]) -> None:
        """Refuse any output that is one of these files, under whatever name or link."""
        self._inputs += inputs
        guarded = set(map(_identity, self._inputs)) - {None}
        for output in self.claimed:
            if output.target and _identity(output.target) in guarded:
                raise OutputError(f"Writing {output.name} would overwrite the input. Choose another name.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            if failure is None:
                self._publish()
        finally:
            with _uninterrupted(), suppress(OSError):
                self._cleanup.close()

    def _publish(self) -> None:
        with _uninterrupted():
            for output in self.claimed:
                if output.target:
                    output.publish()
        for output in self.claimed:
            if not output.target:
                with suppress(BrokenPipeError):  # a reader that stops early, as head does, is no failure
                    output.publish()


def write_whole(path: FilePath, text: str | bytes, inputs: Iterable[FilePath] = ()) -> None:
    with Outputs(inputs) as outputs:
        outputs.claim(path).write(text)


def _check_suffix(name: str, suffix: str) -> None:
    given, format = Path(name).suffix.lower(), _FORMATS[suffix]
    if (suffix, given) == (".html", ".docx"):
        return
    if given in _OTHER_FORMATS or _FORMATS.get(given, format) != format:
        hint = _HINTS.get((suffix, given), "")
        raise OutputError(
            f"Cannot write {name}: this output is {format}, not {given}. End the name with {suffix}{hint}."
        )


def _identity(path: FilePath) -> tuple[int, int] | None:
    try:
        status = os.fstat(0) if path == STANDARD_STREAM else os.stat(os.path.expanduser(path))
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino


@contextmanager
def _uninterrupted() -> Iterator[None]:
    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, *ENDING_SIGNALS):
                if previous := signal.getsignal(number):
                    restore.callback(signal.signal, number, previous)
                    signal.signal(number, signal.SIG_IGN)
        yield
