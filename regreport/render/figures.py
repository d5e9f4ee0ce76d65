"""Charts as matplotlib figures."""

from typing import TYPE_CHECKING

from regreport.core.document import Chart
from regreport.render.plot.layout import lay_out

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def draw(chart: Chart) -> "Figure":
    """The chart with one Axes per panel. It is unknown to pyplot and independent of `rcParams`."""
    from regreport.render.plot.axes import chart_figure

    return chart_figure(chart.title, lay_out(chart))
