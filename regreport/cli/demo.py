"""`regreport demo`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from regreport.api.demos import DEFAULT, DEMOS, run_demo
from regreport.cli.delivery import deliver
from regreport.cli.flags import OUTPUT, STYLE, with_flags
from regreport.core.names import known
from regreport.render.outputs import Outputs

if TYPE_CHECKING:
    from regreport.api.report import Report
    from regreport.api.result import Result

# \b keeps Typer from running the lines together.
DEMO_LIST = "\b\nDemos:\n" + "\n".join(f"  {name:<9}{demo.shows}" for name, demo in DEMOS.items())


@with_flags(*OUTPUT, *STYLE, without=("script",))
def demo(
    name: Annotated[str, typer.Argument(metavar="NAME", help="One of the demos below.")] = DEFAULT,
    data: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Also save the data as CSV, to run the report's commands."),
    ] = None,
    **flags: Any,
) -> None:
    """Write a report on real data that comes with the install."""
    chosen = DEMOS[known(name, DEMOS, "demo")]

    def work(keywords: dict[str, Any], outputs: Outputs) -> tuple["Result", "Report"]:
        if data is not None:
            outputs.claim(data, ".csv").write(chosen.load().to_csv(index=False))
        return run_demo(chosen, **keywords)

    deliver(chosen.name, flags, work)
