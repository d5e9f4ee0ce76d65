"""`regreport batch`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from regreport.cli.delivery import deliver
from regreport.cli.flags import MODEL, OUTPUT, QUESTION, READING, STYLE, Data, with_flags
from regreport.render.outputs import Outputs

if TYPE_CHECKING:
    from regreport.api.batch import Batch

_FORMULA = 'Such as "{a,b,c} ~ x + z" or "q{1..20} ~ x"; with --each, an ordinary one.'


@with_flags(
    *OUTPUT,
    *QUESTION,
    *STYLE,
    *MODEL,
    *READING,
    without=("test_data", "select", "criterion", "penalty", "lambda_", "hypotheses"),
)
def batch(
    data: Data,
    formula: Annotated[str, typer.Argument(metavar="FORMULA", help=_FORMULA)],
    each: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="One model for each level of this column.")
    ] = None,
    **flags: Any,
) -> None:
    """Fit one model for each response or group, and compare one effect across them."""

    def work(keywords: dict[str, Any], outputs: Outputs) -> tuple["Batch", "Batch"]:
        from regreport.api.batch import Request

        request = Request(data, formula, each, keywords)
        outputs.protect([*request.data.files, *request.style.files])
        found = request.run()
        return found, found

    deliver(data, flags, work, "batch")
