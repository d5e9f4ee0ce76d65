import re
import shlex
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from regreport.core.document import Chart, Code, Section, Table, walk
from regreport.render.html import render_page
from regreport.story.report import tell, tell_summary
from regreport.story.sections.methods import methods_paragraph
from tests.render.browser import printed_pages
from tests.story.tales import analyse, prose, table

DATA = table()
JARGON = r"p-value|RESET|Breusch|Shapiro|Jarque|heterosked"
CASES = [
    ("y ~ x + g", {}, "Your model fails no check"),
    ("y ~ 1", {}, "with no predictors"),
    ("y ~ x + twice", {}, "No estimate exists for twice"),
    ("y ~ x + lone", {"cov": "HC3"}, "Row 8 has leverage one"),
    ("exact ~ x", {}, "The fit is perfect"),
    ("y ~ 0 + x", {}, "R² is then measured about zero"),
    ("y ~ x + gappy", {"weights": "w"}, "Rows with no value for gappy"),
    ("y ~ x", {"cluster": "k"}, "With only 12 clusters"),
    ("grown ~ x", {}, "medians, not means"),
    ("sqrt(grown) ~ bs(x, df=4) + g", {"variance": "g"}, "4 B-spline functions of x"),
    ("crossed ~ x + z", {}, "somewhat optimistic"),
    ("wild ~ x", {}, "marked with an asterisk"),
    ("wild ~ x", {"robust": "mm"}, "2 rows got no weight"),
    ("y ~ x + g", {"ar1": True, "time": "t"}, "AR(1)"),
    ("y ~ x + z", {"penalty": "lasso"}, "lasso"),
    ("yes ~ z", {}, "the chance that yes is yes"),
    ("kind ~ z", {}, "which of 3 classes"),
]


@pytest.mark.parametrize(("formula", "options", "sentence"), CASES)
def test_every_kind_of_fit_is_told(formula, options, sentence):
    analysis = analyse(DATA, formula, **options)
    document = tell(analysis, "student")
    assert sentence in prose(document.sections)
    assert not re.search(r"\bnan\b|\binf\b| – ", prose(document.sections))
    assert not re.search(JARGON, prose(document.sections[:1]))
    for kind in (Section, Table, Chart):
        keys = [part.key for part in walk(document) if isinstance(part, kind)]
        assert len(keys) == len(set(keys))
    assert all(part.look_for and part.shows for part in walk(document) if isinstance(part, Chart))
    assert "<math" in render_page(document)
    client = prose(tell(analysis, "client").sections)
    assert not re.search(f"{JARGON}|p [<=]|residual|standard error|leverage|outlying|bell|spread", client)


def test_the_summary_alone_draws_nothing():
    document = tell_summary(analyse(DATA, "y ~ x"), "Mine")
    assert (document.title, len(document.sections)) == ("Mine", 1)
    assert not any(isinstance(part, Chart) for part in walk(document))


def test_tables_keep_unrounded_numbers_and_the_command_can_be_pasted(tmp_path):
    DATA.to_csv(path := str(tmp_path / "my data.csv"), index=False)
    analysis = analyse(path, "arch ~ x")
    parts = list(walk(tell(analysis)))
    tables = {part.key: part for part in parts if isinstance(part, Table)}
    assert tables["typed-coefficients"].values[1][1] == pytest.approx(np.polyfit(DATA.x, DATA.arch, 1)[0])
    assert "recommended" in tables["repairs"].rows[tables["repairs"].highlight][0]
    commands = [
        shlex.split(part.text)[:-2]
        for part in parts
        if isinstance(part, Code) and part.title == "As a command"
    ]
    assert ["regreport", "fit", path, analysis.repairs.recommended.fit.design.formula.text] in commands


def test_the_methods_paragraph_counts_the_rows():
    paragraph = methods_paragraph(analyse(DATA, "y ~ x + gappy", cov="HC3"))
    assert "fitted to 117 rows" in paragraph and "3 were excluded" in paragraph and "HC3" in paragraph


def test_a_wide_model_stays_small():
    generator = np.random.default_rng(0)
    data = pd.DataFrame(generator.normal(size=(700, 31))).add_prefix("x").assign(g=np.arange(700) % 70)
    document = tell(analyse(data, "x0 ~ . - g + factor(g)"))
    assert max(len(part.panels) for part in walk(document) if isinstance(part, Chart)) <= 6
    assert len(prose(document.sections[:1])) < 3000


def test_a_client_is_not_told_that_rows_set_aside_are_well_predicted():
    analysis = analyse(DATA.assign(y=DATA.y + 60 * (DATA.index == 6)), "y ~ x + g")
    text = prose(tell(analysis, "client").sections)
    assert "Predictions Treat this as rough" in text and "See row 7" in text


def test_the_client_report_prints_on_two_pages(tmp_path):
    long = {name: f"{name}_as_measured_at_the_second_visit" for name in ("x", "z", "g", "k", "t")}
    data = DATA.assign(bad=DATA.grown * (1 + 4 * (DATA.index < 2))).rename(columns=long)
    analysis = analyse(data, f"bad ~ {' + '.join(long.values())} + gappy")
    (page := tmp_path / "client.html").write_text(render_page(tell(analysis, "client")), encoding="utf-8")
    assert analysis.failed and len(printed_pages(page, "Letter")) <= 2


def test_the_typed_model_is_quoted_without_being_rated():
    """Its variants would cost passes over the rows."""
    analysis = analyse(DATA, "grown ~ x")
    assert analysis.recommended and "Taken at face value" in prose(tell(analysis).sections)
    assert "cross_check" in vars(analysis.recommended)
    assert not {"variants", "cross_check"} & set(vars(analysis))


def test_telling_needs_no_heavy_library():
    code = (
        "import sys; from tests.story.tales import *; from regreport.story.report import tell;"
        "tell(analyse(table(), 'grown ~ x')); print({'matplotlib', 'statsmodels.api'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
