import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from regreport.core import document as d
from regreport.core.errors import RegreportError
from regreport.render.html import render_fragment, render_page
from tests.render.samples import chart, full_document, panel, residual_panel, single

ROOT = Path(__file__).parents[2]
MARKUP = '"><script>alert(1)</script>{{ 7 * 7 }}\x00\x1b\ud800'


def test_walk_visits_nested_parts_in_reading_order():
    first, second, third = map(d.Paragraph, "abc")
    inner = d.Section("inner", "Inner", [second])
    columns = d.Columns([first], [inner])
    document = single(columns, third)
    assert list(d.walk(document)) == [document.sections[0], columns, first, inner, second, third]


def test_same_input_gives_same_bytes():
    assert render_page(full_document(5000)) == render_page(full_document(5000))


@pytest.mark.parametrize("render", [render_page, render_fragment])
def test_users_text_stays_text_everywhere(render):
    points = d.Points(np.zeros(1), np.zeros(1), legend=MARKUP, names=[MARKUP], labelled=1)
    axis = d.Axis(MARKUP, categories=[MARKUP])
    parts = [
        d.Paragraph(MARKUP),
        d.Bullets([MARKUP], MARKUP),
        d.Facts([d.Fact(MARKUP, MARKUP, MARKUP)]),
        d.Findings([d.Finding("fail", MARKUP, MARKUP, MARKUP, MARKUP)], MARKUP),
        d.Table(MARKUP, MARKUP, [MARKUP], [[MARKUP]], note=MARKUP),
        d.Chart(MARKUP, MARKUP, [panel(points, x=axis, y=axis, title=MARKUP)], MARKUP, MARKUP),
        d.Code(MARKUP, MARKUP),
        d.Equation("x", MARKUP),
    ]
    sections = [d.Section(MARKUP, MARKUP, parts), d.Section("b", MARKUP, [], "pass", folded=True)]
    html = render(d.Document(MARKUP, MARKUP, sections))
    assert "<script" not in html
    assert "&lt;script&gt;alert(1)&lt;/script&gt;{{ 7 * 7 }}\ufffd\ufffd\ufffd" in html
    assert not re.search("[\x00\x1b\ud800]", html)


def test_every_link_has_one_target():
    html = render_page(full_document())
    ids = re.findall(r' id="([^"]+)"', html)
    assert len(ids) == len(set(ids))
    assert {"linearity", "methods"} <= set(re.findall(r'href="#([^"]+)"', html)) <= set(ids)


def test_two_fragments_share_no_id():
    first, second = (set(re.findall(r' id="([^"]+)"', render_fragment(full_document(n)))) for n in (50, 51))
    assert first
    assert first.isdisjoint(second)


def test_only_the_client_has_no_contents():
    document = full_document(50)
    assert "<nav" in render_page(document)
    assert "<nav" not in render_page(replace(document, audience="client"))


def test_equations_become_mathml():
    assert "<mfrac>" in render_page(single(d.Equation(r"\frac{1}{2}")))


@pytest.mark.parametrize(("rows", "panels"), [(20_000, 1), (2_700, 1), (2_700, 4), (900, 3)])
def test_many_large_charts_stay_under_the_size_limit(rows, panels):
    crowded = residual_panel(rows)
    named = replace(crowded.marks[0], names=[f"row {row}" for row in range(rows)])
    crowded = replace(crowded, marks=[named, *crowded.marks[1:]])
    assert len(render_page(single(*[chart(*[crowded] * panels)] * 25)).encode()) < 1_500_000


def test_a_page_does_not_import_matplotlib():
    script = (
        "import sys; from regreport.render.html import render_page; from tests.render import samples;"
        "render_page(samples.full_document(4000)); print('matplotlib' in sys.modules)"
    )
    result = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert result.stdout == "False\n", result.stderr


def test_the_manuals_house_style(tmp_path):
    manual = (ROOT / "docs/templates.md").read_text(encoding="utf-8")
    for name, text in re.findall(r"`house/(\S+)`:\n\n```\w+\n(.*?)```", manual, re.DOTALL):
        (tmp_path / name).write_text(text, encoding="utf-8-sig")
    html = render_page(full_document(50), tmp_path)
    assert "Internal use only" in html
    assert "Made with regreport" not in html
    assert html.count('class="house-table"') == html.count("<table>") == 1
    assert "--rr-accent: #7a1f5c" in html


def test_a_whole_file_can_be_replaced(tmp_path):
    (tmp_path / "chart.html").write_text("<p>No figure: {{ part.title }}</p>")
    assert "No figure: a &lt; b" in render_page(single(chart(panel(), title="a < b")), tmp_path)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("page.html", b"\n{% block %}", "page.html, line 2"),
        ("page.html", b"{{ missing }}", "'missing' is undefined"),
        ("page.html", b"{{ 1 / 0 }}", "division by zero"),
        ("page.html", b'{% include "logo.svg" %}', "no template logo.svg"),
        ("page.html", b'{% extends "page.html" %}', "default/page.html"),
        ("house.css", b"\xff\xfe", "UTF-8"),
        ("pgae.html", b"", "overrides nothing"),
    ],
)
def test_a_broken_template_is_explained(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(RegreportError, match=message):
        render_page(single(), tmp_path)


def test_a_missing_template_folder_is_explained(tmp_path):
    with pytest.raises(RegreportError, match="does not exist"):
        render_page(single(), tmp_path / "absent")
