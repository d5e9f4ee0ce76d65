"""`regreport audit`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from regreport.cli.delivery import deliver
from regreport.cli.flags import MODEL, OUTPUT, READING, STYLE, Data, Flag, with_flags
from regreport.render.outputs import Outputs

if TYPE_CHECKING:
    from regreport.api.report import Report

OWN = (
    Flag("event", "LEVEL", "The outcome that the probabilities are of; by default 1, true or yes."),
    Flag("time", "COLUMN", "The order of the rows; periods and runs of errors are then sought."),
    Flag("cluster", "COLUMN", "Groups of related rows, which the checks then allow for."),
    *(item for item in MODEL if item.keyword in ("family", "weights", "id", "seed", "level")),
)


@with_flags(*OUTPUT, *STYLE, *OWN, *READING, without=("script",))
def audit(
    data: Data,
    observed: Annotated[str, typer.Option(metavar="COLUMN", help="What really happened.")],
    predicted: Annotated[
        list[str],
        typer.Option(
            metavar="COLUMN", help="Numbers or probabilities. Repeat it for each of several classes."
        ),
    ],
    **flags: Any,
) -> None:
    """Check someone else's predictions, and find where they are wrong."""

    def work(keywords: dict[str, Any], outputs: Outputs) -> tuple["Report", "Report"]:
        from regreport.api.audit import audit_input, audit_settings
        from regreport.api.inputs import Input
        from regreport.design.loading import mentioned

        options, reading, style = audit_settings(keywords)
        opened = Input(data, reading, (observed, *predicted, *mentioned([], options)))
        outputs.protect([*opened.files, *style.files])
        known = opened.source.columns
        names = [part for name in predicted for part in ([name] if name in known else name.split(","))]
        report = audit_input(opened, observed, names, options, style)
        return report, report

    deliver(data, flags, work)
