"""`regreport fit`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from regreport.cli.delivery import deliver
from regreport.cli.flags import MODEL, OUTPUT, QUESTION, READING, STYLE, Data, with_flags
from regreport.render.outputs import Outputs

if TYPE_CHECKING:
    from regreport.api.report import Report


@with_flags(*OUTPUT, *QUESTION, *STYLE, *MODEL, *READING)
def fit(
    data: Data,
    formula: Annotated[
        str, typer.Argument(metavar="FORMULA", help='Such as "mpg ~ weight + factor(origin)".')
    ],
    recommended: Annotated[
        bool,
        typer.Option(
            "--recommended",
            help="Take --table, --rows and --script from the recommended model, if there is one.",
            rich_help_panel="Output",
        ),
    ] = False,
    **flags: Any,
) -> None:
    """Fit a model, check it, try the repairs and write the report.

    Example: regreport fit trial.csv "weight ~ diet + age" --focus diet --open
    """

    def work(keywords: dict[str, Any], outputs: Outputs) -> tuple["Report", "Report"]:
        from regreport.api.inputs import Input, settings_from
        from regreport.api.report import fit_input
        from regreport.design.loading import mentioned

        test_data = keywords.pop("test_data", None)
        options, reading, style = settings_from(keywords)
        opened = Input(data, reading, mentioned([formula], options))
        outputs.protect([*opened.files, *style.files, *filter(None, [test_data])])
        report = fit_input(opened, formula, options, style, test_data)
        return report, report

    deliver(data, flags, work, recommended=recommended)
