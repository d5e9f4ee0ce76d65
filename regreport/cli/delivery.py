"""The outputs that a command was asked for: claimed before the work, and written after it."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import typer

from regreport.api.gates import checks_named
from regreport.cli.flags import OUTPUT, as_keywords
from regreport.cli.messages import warn
from regreport.core.errors import OptionError
from regreport.render.outputs import STANDARD_STREAM, TABLE_FORMATS, Output, Outputs

if TYPE_CHECKING:
    from regreport.api.report import Report
    from regreport.api.result import Result
    from regreport.diagnostics.findings import Check

CHECK_FAILED = 1
FILES = {"output": ".html", "json": ".json", "rows": ".csv", "script": ".py"}


class Models(Protocol):
    """The model, or the models, that a result is about."""

    @property
    def gates(self) -> Mapping[str, "Check"]: ...

    @property
    def script(self) -> str: ...

    def failures(self, *checks: str) -> list["Check"]: ...

    def rows_as_csv(self) -> Iterator[str]: ...


# From the keywords that are not about output to the result, and its models.
# It must hand the files that it reads to `Outputs.protect` as soon as it knows them.
Work = Callable[[dict[str, Any], Outputs], tuple["Result", Models]]


def deliver(
    data: str, flags: dict[str, Any], work: Work, kind: str = "report", recommended: bool = False
) -> None:
    keywords = as_keywords(flags)
    wanted = {item.keyword: keywords.pop(item.keyword) for item in OUTPUT if item.keyword in keywords}
    fail_on = checks_named(wanted["fail_on"]) if "fail_on" in wanted else ()
    if "open" in wanted or "json" not in wanted:
        wanted.setdefault("output", f"{_stem(data)}-{kind}.html")
    requests = [_table_request(text) for text in wanted.get("table", ())]
    with Outputs([data]) as outputs:
        files = {
            name: outputs.claim(wanted[name], suffix) for name, suffix in FILES.items() if name in wanted
        }
        tables = [(key, suffix, outputs.claim(path)) for key, suffix, path in requests]
        result, report = work(keywords, outputs)
        exported: Report | None = getattr(report, "recommended", None) if recommended else None
        _write(files, tables, result, exported or result, exported or report)
        failures = report.failures(*wanted["fail_on"]) if fail_on else []
        warnings = list(_idle_gates(wanted["fail_on"], report)) if fail_on else []
        is_free = not any(output.is_standard_output for output in outputs.claimed)
        if not is_free and not (
            "json" in files and files["json"].is_standard_output
        ):  # JSON carries its own warnings
            from regreport.api.result import summary_warnings

            warnings += [f"Warning: {text}" for text in summary_warnings(result)]
    # The files are written, and a closed or full stream changes no verdict. Rich exits on a broken pipe.
    with suppress(OSError, SystemExit):
        if is_free:
            result.print_summary()
    result.close()
    for output in outputs.claimed:
        if output.target:
            warn(f"Wrote {output.name}")
    if "open" in wanted:
        _open_in_browser(files["output"])
    for sentence in warnings:
        warn(sentence)
    for check in failures:
        warn(f"Failed {check.name}: {check.summary}")
    if failures:
        raise typer.Exit(CHECK_FAILED)


def _idle_gates(words: Iterable[str], report: Models) -> Iterator[str]:
    """A check that was named but not made would otherwise look as if it had passed."""
    for name in checks_named(words, with_any=False):
        if name not in report.gates:
            yield f"Warning: --fail-on {name} has no effect, as that check does not apply to this report."
        elif report.gates[name].verdict == "skipped":
            yield f"Warning: --fail-on {name} has no effect, as it was skipped. {report.gates[name].summary}"


def _write(
    files: dict[str, Output],
    tables: list[tuple[str, str, Output]],
    result: "Result",
    source: "Result",
    report: Models,
) -> None:
    from regreport.api.result import written
    from regreport.render.result_json import json_text

    for key, suffix, file in tables:
        file.write(written(source, suffix, key))
    if "script" in files:
        files["script"].write(report.script)
    if "output" in files:
        files["output"].write(written(result, Path(files["output"].name).suffix))
    if "json" in files:
        files["json"].write(json_text(result.to_dict()))
    if "rows" in files:
        for piece in report.rows_as_csv():
            files["rows"].write(piece)


def _stem(data: str) -> str:
    name = "data" if data == STANDARD_STREAM else Path(data).absolute().name
    stem = Path(re.sub(r"\.(gz|bz2|xz|zst|zip)$", "", name, flags=re.IGNORECASE)).stem
    return re.sub(r"[*?\[\]]", "", stem).strip("-_. ") or "data"


def _table_request(text: str) -> tuple[str, str, str]:
    key, _, path = text.partition("=")
    suffix = ".md" if path == STANDARD_STREAM else Path(path).suffix.lower()
    if suffix not in TABLE_FORMATS:
        raise OptionError(
            f"--table takes a key and a .md, .tex, .csv or .docx file, as in coefficients=table.tex, not "
            f'"{text}".'
        )
    return key, suffix, path


def _open_in_browser(page: Output) -> None:
    import webbrowser

    if not (page.target and webbrowser.open(page.target.as_uri())):
        warn(f"No browser could be started. Open {page.name} yourself.")
