import io
import re
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.path import Path

from regreport.core import document as d
from regreport.render.figures import draw
from regreport.render.plot.layout import lay_out
from regreport.render.plot.shapes import Dots, Fill
from regreport.render.plot.svg import panel_svg
from tests.render.samples import awkward_panels, chart, panel, residual_panel

pytestmark = pytest.mark.filterwarnings("error")

DEGENERATE = [
    [],
    [1.0],
    [0.0] * 4000,
    [np.nan] * 2000,
    [np.inf, -np.inf, np.nan, 1, 2],
    [-1.7e308, 1.7e308],
    [5e-324, 1e-320],
    [1e-280, 1e280],
    [1, 1 + 2e-16],
    [1, 1 + 1e-12],
    [-3, -2],
]
AXES = [d.Axis(style=style) for style in ("number", "percent", "date", "integer")]
AXES += [d.Axis(log=True), d.Axis(limits=(1, 1)), d.Axis(limits=(np.nan, 2)), d.Axis(limits=(5, -5))]


def laid_out(*marks, **options):
    return lay_out(chart(panel(*marks, **options)))[0]


def every_mark(values):
    v = np.array(values, dtype=float)
    rules = [d.Rule(axis, at) for axis in "xy" for at in values[:1]]
    few = v[:50]
    points = d.Points(v, v, names=["a"] * len(v), labelled=2)
    return [
        points,
        d.Line(v, v, markers=True),
        d.Band(v, v, v),
        d.Intervals(*[few] * 4),
        d.Bars(few, few),
        *rules,
    ]


def pixels(figure):
    figure.canvas.draw()
    return bytes(figure.canvas.buffer_rgba())


@pytest.mark.parametrize("values", DEGENERATE, ids=lambda values: str(values[:2]))
def test_degenerate_data_gives_valid_svg(values):
    for axis in AXES:
        svg = panel_svg(laid_out(*every_mark(values), x=axis, y=axis), "text")
        assert ElementTree.fromstring(svg).get("aria-label") == "text"
        assert not re.search(r"nan|inf|\d{20}", svg)


def test_degenerate_data_is_drawn_by_matplotlib():
    panels = [panel(*every_mark(values), x=d.Axis(log=True)) for values in DEGENERATE[:7]]
    figure = draw(chart(*panels))
    figure.draw_without_rendering()
    assert len(figure.axes) == 7


@pytest.mark.parametrize(
    ("axis", "expected"),
    [
        (d.Axis(limits=(-20_000, 40_000)), {-20_000: "−20,000", 0: "0", 40_000: "40,000"}),
        (d.Axis(limits=(0, 3e6)), {500_000: "0.5M", 3e6: "3.0M"}),
        (d.Axis(limits=(1980, 2020)), {1980: "1980"}),
        (d.Axis(limits=(0, 0.02), style="percent"), {0.005: "0.5%"}),
        (d.Axis(limits=(0, 2), style="integer"), {0: "0", 1: "1", 2: "2"}),
        (d.Axis(limits=(1e-3, 1e3), log=True), {1e-3: "0.001", 1e3: "1,000"}),
        (d.Axis(limits=(1e-9, 5e-9)), {2e-9: "2.0e−9"}),
        # 2000-01-01 is day 10,957 and 2020-01-01 is day 18,262.
        (d.Axis(limits=(10_000, 19_000), style="date"), {10_957: "2000", 18_262: "2020"}),
        (d.Axis(limits=(18_260, 18_264), style="date"), {18_262: "2020-01-01"}),
    ],
)
def test_tick_labels_state_their_values(axis, expected):
    ticks = {tick.lines[0]: tick.value for tick in laid_out(y=axis).y_ticks}
    assert [ticks.get(label) for label in expected.values()] == pytest.approx(list(expected), rel=1e-9, abs=0)


def test_a_named_point_is_drawn_and_titled_where_it_belongs():
    axis = d.Axis(limits=(0, 10))
    points = d.Points(np.array([np.nan, 2.0, 11]), np.array([1.0, 7, 1]), names=["gap", "here", "outside"])
    svg = ElementTree.fromstring(panel_svg(laid_out(points, x=axis, y=axis), ""))
    (circle,) = svg.iter("circle")
    assert (circle.get("cx"), circle.get("cy"), circle.findtext("title")) == ("20.0%", "30.00%", "here")
    assert [path.get("d") for path in svg.iter("path")] == ["m200 300h0"]


def test_the_first_category_is_on_top():
    layout = laid_out(y=d.Axis(categories=["first", "second"]))
    assert layout.y.position([0, 1]).tolist() == [0.75, 0.25]


def test_a_crowd_becomes_density_and_keeps_its_straggler():
    x, y = np.random.default_rng(0).normal(size=(2, 50_000))
    x[777], y[777] = 9, -9
    layout = laid_out(d.Points(x, y, names=[str(row) for row in range(len(x))]))
    levels = [shape for shape in layout.shapes if isinstance(shape, Fill)]
    (dots,) = [shape.xy for shape in layout.shapes if isinstance(shape, Dots)]
    xy = np.column_stack([layout.x.position(x), layout.y.position(y)])
    assert len(levels) >= 4
    assert len(dots) < 1500
    assert xy[777].tolist() in dots.tolist()
    assert "777" in [name.text for name in layout.names]
    shaded = np.any([Path(ring).contains_points(xy) for ring in levels[0].rings], axis=0)
    assert np.count_nonzero(~shaded) <= len(dots)


def test_a_long_line_keeps_its_spike():
    y = np.zeros(100_000)
    y[54_321] = 1
    (line,) = laid_out(d.Line(np.arange(1e5), y), y=d.Axis(limits=(0, 1))).shapes
    assert len(line.paths[0]) < 1000
    assert line.paths[0][:, 1].max() == 1


def test_the_figure_is_in_data_coordinates():
    x, y = np.array([1.0, 10, 1000]), np.array([-5.0, 0, 20])
    (axes,) = draw(chart(panel(d.Points(x, y), x=d.Axis("Dose", log=True)))).axes
    assert (axes.get_xlabel(), axes.get_xscale()) == ("Dose", "log")
    np.testing.assert_allclose(axes.collections[0].get_offsets(), np.column_stack([x, y]), atol=1e-9)


def test_users_settings_are_neither_used_nor_changed():
    residuals = chart(residual_panel(50))
    expected = pixels(draw(residuals))
    theirs = {
        "font.size": 30,
        "text.usetex": True,
        "axes.facecolor": "red",
        "font.sans-serif": ["STIXGeneral"],
    }
    with matplotlib.rc_context(theirs):
        before = matplotlib.rcParams.copy()
        assert pixels(draw(residuals)) == expected
        assert dict.__eq__(matplotlib.rcParams, before)


def test_awkward_text_is_not_mathtext_and_stays_inside_the_figure():
    figure = draw(chart(*awkward_panels()[:4], title=r"$\nonsense{$ 价格"))
    figure.savefig(io.BytesIO(), format="png")
    drawn = figure.get_tightbbox()
    assert min(drawn.x0, drawn.y0) >= 0
    assert drawn.x1 <= figure.get_figwidth()
    assert drawn.y1 <= figure.get_figheight()
