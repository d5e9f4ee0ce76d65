"""The checks that `--fail-on` and `assert_ok` name."""

from __future__ import annotations

from collections.abc import Iterable
from importlib import import_module

from regreport.core.names import known


def checks_named(words: Iterable[str], with_any: bool = True) -> tuple[str, ...]:
    """Each word is a check, several joined by commas, or `any`."""
    from regreport.story.findings.topics import check_names  # which --help must not wait for

    for module in ("auditing.case", "story.since.findings"):  # which bring every check with them
        import_module(f"regreport.{module}")
    names = [
        known(name.strip().lower().replace("-", "_"), (*check_names(), "any"), "check")
        for word in words
        for name in str(word).strip(", ").split(",")
    ]
    if with_any and "any" in names:
        return check_names()
    return tuple(name for name in dict.fromkeys(names) if name != "any")
