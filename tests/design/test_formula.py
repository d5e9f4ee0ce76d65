import random
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from formulaic import model_matrix

from regreport.core.errors import DataError, FormulaError, RegreportError
from regreport.design.formula import parse_formula
from tests.fitting import column, fitted, mixed_frame, r_data

FRAME = mixed_frame().assign(h=lambda d: np.where(d.t % 2, "u", "v"))


def matrix(formula, frame=FRAME):
    fit = fitted(frame, formula)
    return pd.DataFrame(fit.sample.x, fit.sample.row, fit.design.names).sort_index().reset_index(drop=True)


@pytest.mark.parametrize(
    "terms",
    [
        "a * g",
        "0 + g * h",
        "g:h",
        "a:g",
        "g / a",
        "g + g:h:a",
        "0 + a:g + h",
        "(a + b + g)^2 - a:b",
        "C(firm) + np.log(a)",
        "I(a ** 2) + center(b) + scale(a)",
        "poly(a, 3) * h",
        "poly(a, 2, raw=True)",
        "bs(a, df=5)",
    ],
)
def test_columns_and_names_are_those_of_formulaic(terms):
    expected = model_matrix(terms, FRAME.astype({"g": object, "h": object}))
    pd.testing.assert_frame_equal(matrix(f"y ~ {terms}"), pd.DataFrame(expected).astype(float), atol=1e-10)


def test_natural_spline_spans_formulaics():
    ours, theirs = matrix("y ~ cr(a, df=4)"), model_matrix("cr(a, df=4, constraints='center')", FRAME)
    assert np.linalg.matrix_rank(np.hstack([ours, theirs]), tol=1e-8) == ours.shape[1] == 5


def test_bases_replay_as_in_r():
    cars = r_data("mtcars")
    design = fitted(cars, "mpg ~ 0 + poly(hp, 3) + bs(hp, df=5)").design
    rows = design.matrix(pd.DataFrame({"hp": [110.0, 400.0]}))
    # R: poly(mtcars$hp, 3)[1, ]; bs(mtcars$hp, df = 5)[1, ]; predict(poly(mtcars$hp, 3), 400)
    assert rows[0, :3] == pytest.approx([-0.0961055110921, -0.0423177894034, 0.1515120947117])
    assert rows[0, 3:] == pytest.approx([0.276429810231, 0.625805124997, 0.0977649761692, 8.86025913e-8, 0])
    assert rows[1, :3] == pytest.approx([0.663570079142, 1.490643024590, 2.611612156978])


def test_local_bases_follow_their_definitions():
    centres = np.linspace(FRAME.a.min(), FRAME.a.max(), 4)
    distance = (FRAME.a.to_numpy()[:, None] - centres) / (centres[1] - centres[0])
    assert matrix("y ~ 0 + gaussian(a, 4)").to_numpy() == pytest.approx(np.exp(-(distance**2) / 2))
    expected = 1 / (1 + np.exp(-(FRAME.a.to_numpy()[:, None] - [2, 5]) / 0.5))
    assert matrix("y ~ 0 + sigmoid(a, centers=[2, 5], width=0.5)").to_numpy() == pytest.approx(expected)


def test_caret_is_a_power_with_a_powers_precedence():
    assert matrix("y ~ 0 + I(2 * a^2 + 1)").iloc[:, 0].to_numpy() == pytest.approx(2 * FRAME.a**2 + 1)


def test_conditions_combine_as_in_r():
    found = matrix("y ~ 0 + I(a > 3 & g == 'q' | b < 40)").iloc[:, 0]
    assert (found == ((FRAME.a > 3) & (FRAME.g == "q") | (FRAME.b < 40))).all()


def test_awkward_names_are_columns():
    names = {"a": "class", "b": "Sepal.Length", "w": "unit price", "t": "log", "firm": "Intercept"}
    frame = FRAME.rename(columns=names)
    found = fitted(frame, "y ~ class + Sepal.Length + log(`unit price`) + log + Intercept")
    plain = fitted(FRAME, "y ~ a + b + log(w) + t + firm")
    assert column(found, "estimate") == pytest.approx(column(plain, "estimate"))
    assert len(set(found.design.names)) == 6


def test_reference_level_can_be_chosen():
    assert fitted(FRAME, "y ~ C(g, ref='r')").design.labels[1:] == ("g: p vs r", "g: q vs r")


def test_a_column_of_numbers_and_words_can_be_a_factor():
    frame = FRAME.assign(rooms=np.resize(["1", "2", "2", "1", "3", "1", "2", "3", "3", "4+"], len(FRAME)))
    assert fitted(frame, "y ~ C(rooms)").design.labels[-1] == "rooms: 4+ vs 1"


def test_dot_leaves_out_the_response_and_columns_with_a_role():
    fit = fitted(FRAME[["y", "a", "b", "w"]], "log(y) ~ . - b", weights="w")
    assert fit.design.names == ("Intercept", "a")


def test_expanded_text_parses_back():
    formula = parse_formula('log(`a b` + 1) ~ 0 + x * poly(`c``d`, 2) + I(g == "it\'s") + I(x^2)')
    again = parse_formula(formula.expanded)
    assert (again.response, again.terms, again.intercept) == (formula.response, formula.terms, False)


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("y ~ I(__import__('os').getpid())", "cannot call __import__"),
        ("y ~ I(a.sum())", "cannot call a.sum"),
        ("y ~ I((a).real)", "Cannot read|real"),
        ("y ~ I([a for a in b])", "for"),
        ("y ~ I(a[0])", "something other"),
        ("y ~ {a + 1}", "Cannot read {"),
        ("y ~ log(a, 2)", r"does not match log\(x\)"),
        ("y ~ a +", "a term on both sides"),
        ("y ~ (a", "not closed"),
        ("y = a", "one ~"),
        ("y ~ a b", "`a b`"),
        ("y ~ a^2", r"I\(a\^2\)"),
        ("y ~ y + a", "both sides"),
        ("y ~ log(g)", "holds text"),
        ("y ~ log(poly(a, 2))", "several columns"),
        ("y ~ poly(a, 26)", "from 1 to 25"),
        ("y ~ " + "log(" * 21 + "a" + ")" * 21, "more than 20 deep"),
        ("y ~ " + "a + " * 20_000 + "a", "longer than"),
    ],
    ids=lambda text: text[:30],
)
def test_refusals_name_the_cause(formula, words):
    with pytest.raises(RegreportError, match=words):
        fitted(FRAME, formula)


def test_logarithm_of_zero_names_the_row():
    with pytest.raises(DataError, match="row 8, where a is 0"):
        fitted(FRAME.assign(a=FRAME.a.mask(FRAME.index == 7, 0)), "y ~ log(a)")


def test_any_text_gives_a_fit_or_a_refusal():
    pieces = "a b g y . + + + - * : / ^ 2 0 1 ( ) ) log( I( poly( C( bs( cr( gaussian( , = df raw"
    pieces += " `a` ' 'p' [ ] ~ | == 1e999"
    generator, outcomes = random.Random(0), set()
    for _ in range(1_500):
        text = "y ~ " + " ".join(generator.choices(pieces.split(), k=generator.randint(1, 7)))
        try:
            parse_formula(text, ["a", "b"])
            outcomes.add(type(fitted(FRAME.head(30), text).coefficients))
        except RegreportError as error:
            outcomes.add(type(error))
    assert {tuple, FormulaError} <= outcomes


@pytest.mark.skipif(sys.platform != "linux", reason="it caps memory with setrlimit")
def test_explosive_formulas_are_refused_under_a_cap_on_memory_and_time():
    script = """
import resource, numpy as np, pandas as pd, regreport
frame = pd.DataFrame(np.random.default_rng(0).normal(size=(6000, 41))).add_prefix("x")
frame = frame.rename(columns={"x40": "y"})
frame = frame.assign(a=np.arange(6000) % 1500, b=np.arange(6000) % 1499, c=np.arange(6000) % 2500)
regreport.fit(frame, "y ~ x1")
taken = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (taken + 2**29, taken + 2**29))
resource.setrlimit(resource.RLIMIT_CPU, (40, 40))
for terms in [".^8", "(x1 + x2)^99999", "*".join(f"x{i}" for i in range(40)), "C(a):C(b)", "C(c)",
              "poly(x1, 1e9)", "gaussian(x1, 1e9)", "bs(x1, df=200):bs(x2, df=200)", "I(9^9^9^9 * x1)"]:
    try:
        regreport.fit(frame, "y ~ " + terms)
    except regreport.RegreportError:
        print("refused")
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.stdout.split() == ["refused"] * 9, run.stderr
