"""`regreport compare`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from regreport.cli.delivery import deliver
from regreport.cli.flags import MODEL, OUTPUT, QUESTION, READING, STYLE, Data, with_flags
from regreport.render.outputs import Outputs

if TYPE_CHECKING:
    from regreport.api.compare import Comparison
    from regreport.api.report import Report

_FORMULAS = 'Several formulas, or a range such as "y ~ poly(x, {1..9})".'
_SPLIT = "Percent of training, validation and test rows, as 60/20/20. The default, 80/20, cross-validates."
_PENALTY = "Try each formula with each of these. [none, ridge, lasso, elasticnet, lq, bayes]"


@with_flags(
    *OUTPUT,
    *QUESTION,
    *STYLE,
    *MODEL,
    *READING,
    without=("penalty", "script", "lambda_", "select", "criterion", "impute", "did", "quantile"),
)
def compare(
    data: Data,
    formulas: Annotated[list[str], typer.Argument(metavar="FORMULA...", help=_FORMULAS)],
    split: Annotated[str | None, typer.Option(metavar="SHARES", help=_SPLIT)] = None,
    penalty: Annotated[list[str] | None, typer.Option(metavar="NAME,...", help=_PENALTY)] = None,
    lambda_: Annotated[
        list[str] | None,
        typer.Option("--lambda", metavar="NUMBER,...", help="A candidate for each strength."),
    ] = None,
    **flags: Any,
) -> None:
    """Choose among several models on the same rows, and test the winner."""

    def work(keywords: dict[str, Any], outputs: Outputs) -> tuple["Comparison", "Report"]:
        from regreport.api.compare import plan_comparison

        plan = plan_comparison(formulas, split, {**keywords, "penalty": penalty, "lambda_": lambda_})
        opened = plan.open(data)
        outputs.protect([*opened.files, *plan.style.files, *filter(None, [plan.test_data])])
        comparison = plan.run(opened)
        return comparison, comparison.winner

    deliver(data, flags, work, "comparison")
