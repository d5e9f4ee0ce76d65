"""`regreport refit`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import typer

from regreport.cli.delivery import deliver
from regreport.cli.flags import MODEL, OUTPUT, READING, STYLE, Data, with_flags
from regreport.render.outputs import Outputs

if TYPE_CHECKING:
    from regreport.api.refit import Refit

_FAIL_ON = (
    "Exit with status 1 if answer, coefficients, verdicts, shift, held_out or levels has changed; change "
    "means any of them. It takes the checks of fit too."
)
OWN = (
    *(replace(item, help=_FAIL_ON, group=None) for item in OUTPUT if item.keyword == "fail_on"),
    *(item for item in OUTPUT if item.keyword != "fail_on"),
    *(item for item in MODEL if item.keyword in ("where", "drop_rows")),
)


@with_flags(*OWN, *STYLE, *READING)
def refit(
    result: Annotated[str, typer.Argument(metavar="RESULT", help="A result written by --json.")],
    data: Data,
    recommended: Annotated[
        bool, typer.Option("--recommended", help="Refit the saved recommended model, if there is one.")
    ] = False,
    **flags: Any,
) -> None:
    """Fit a saved result's model to new rows, and say what has changed."""

    def work(keywords: dict[str, Any], outputs: Outputs) -> tuple["Refit", "Refit"]:
        from regreport.api.refit import Request
        from regreport.api.saved import load, saved_earlier

        outputs.protect([result])
        request = Request(saved_earlier(load(result), recommended), data, keywords)
        outputs.protect([*request.data.files, *request.style.files])
        report = request.run()
        return report, report

    deliver(data, flags, work, "refit")
