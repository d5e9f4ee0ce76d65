"""`regreport audit`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from regreport.cli.delivery import deliver
from regreport.cli.flags import MODEL, OUTPUT, READING, STYLE, Data, Flag, with_flags
from regreport.core.errors import OptionError
from regreport.core.options import listed
from regreport.render.outputs import Outputs

if TYPE_CHECKING:
    from regreport.api.report import Report

OWN = (
    Flag("event", "LEVEL", "The outcome that the probabilities are of; by default 1, true or yes."),
    Flag("time", "COLUMN", "The order of the rows; periods and runs of errors are then sought."),
    Flag("cluster", "COLUMN", "Groups of related rows, which the checks then allow for."),
    Flag("score", "COLUMN", "In place of --predicted: a ranking that is no probability."),
    Flag("by", "COLUMN,...", "A table for each segment or period.", list[str]),
    Flag("reference", "FILE", "An earlier sample, against which stability is measured."),
    Flag("challenger", "COLUMN", "A rival's predictions for the same rows."),
    Flag(
        "require", "RULE", 'Such as "auc >= 0.7". One unmet means exit status 1. May be repeated.', list[str]
    ),
    *(item for item in MODEL if item.keyword in ("family", "weights", "id", "seed", "level")),
)


@with_flags(*OUTPUT, *STYLE, *OWN, *READING, without=("script",))
def audit(
    data: Data,
    observed: Annotated[str, typer.Option(metavar="COLUMN", help="What really happened.")],
    predicted: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN", help="Numbers or probabilities. Repeat it for each of several classes."
        ),
    ] = None,
    **flags: Any,
) -> None:
    """Check someone else's predictions, and find where they are wrong."""

    def work(keywords: dict[str, Any], outputs: Outputs) -> tuple["Report", "Report"]:
        from regreport.api.audit import audit_input, audit_settings, scored_by
        from regreport.api.inputs import Input
        from regreport.design.loading import mentioned

        options, reading, style, request = audit_settings(keywords)
        if not (given := listed(scored_by(predicted, request) or ())):
            raise OptionError("Name the predictions with --predicted, or a scorecard with --score.")
        opened = Input(data, reading, (observed, *given, *mentioned([], options)))
        outputs.protect([*opened.files, *style.files, *filter(None, [request.reference])])
        known = opened.source.columns
        names = [part for name in given for part in ([name] if name in known else name.split(","))]
        report = audit_input(opened, observed, names, options, style, request)
        return report, report

    if flags["require"]:
        flags["fail_on"] = [*(flags["fail_on"] or ()), "requirements"]
    deliver(data, flags, work)
