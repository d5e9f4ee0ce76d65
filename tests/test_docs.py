"""Each page's examples, run in order in an empty folder as a reader would."""

import re
import shlex
from pathlib import Path

import pytest
import typer

import regreport
from regreport.api.demos import DEMOS
from regreport.cli.app import app, run
from regreport.core import limits
from regreport.design.expressions import SETTINGS

ROOT = Path(__file__).parent.parent
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
    for path in [ROOT / "README.md", ROOT / "reports/README.md", *sorted(ROOT.glob("docs/*.md"))]
}
# A block that follows a line such as "`house/house.css`:" is a file for the reader to save.
BLOCK = re.compile(r"(?:^`(?P<file>[\w/.]+)`:\n\n)?^```(?P<language>\w*)\n(?P<text>.*?)^```", re.M | re.S)
COMMAND = re.compile(r"(?:^|&& \.venv/bin/)regreport (.+)", re.M)
WITH_EXAMPLES = [
    name
    for name, text in PAGES.items()
    if any(block["language"] == "python" or COMMAND.search(block["text"]) for block in BLOCK.finditer(text))
]


def audit_inputs():
    """What the page on audits takes for granted that its reader has."""
    import statsmodels.api as sm
    from sklearn.linear_model import LinearRegression

    table = DEMOS["engel"].load()
    x, y = table[["income"]], table["food"]
    estimator = LinearRegression().fit(x, y)
    votes = DEMOS["vote"].load().sample(frac=1, random_state=0, ignore_index=True)
    votes["default"] = 1 * (votes.vote == "Dole")
    scores = sm.Logit(votes.default, sm.add_constant(votes.own_views)).fit(disp=0).predict()
    votes[["default"]].assign(score=scores, date=votes.index).to_csv("scores.csv", index=False)
    return {
        "regreport": regreport, "results": sm.OLS(y, sm.add_constant(x)).fit(),
        "estimator": estimator, "X": x, "y": y, "X_test": x[::2], "y_test": y[::2],
        "p": estimator.predict(x), "table": table,
    }  # fmt: skip


@pytest.mark.parametrize("page", WITH_EXAMPLES)
def test_the_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names, ran = audit_inputs() if page == "docs/audit.md" else {}, 0
    for block in BLOCK.finditer(PAGES[page]):
        if block["file"]:
            Path(block["file"]).parent.mkdir(exist_ok=True)
            Path(block["file"]).write_text(block["text"], encoding="utf-8")
        elif block["language"] == "python":
            exec(compile(block["text"], page, "exec"), names)
            ran += 1
        elif block["language"] == "sh":
            for command in COMMAND.findall(block["text"].replace("\\\n", " ")):
                status = run(shlex.split(command, comments=True))
                assert status == 0, (command, capsys.readouterr().err)
                ran += 1
        elif block["language"] == "console":
            printed = " ".join(capsys.readouterr().out.split())
            for excerpt in block["text"].split("...\n"):
                assert " ".join(excerpt.split()) in printed
    assert ran


def test_every_link_leads_somewhere():
    broken = []
    for page, text in PAGES.items():
        for target, _, anchor in (link.partition("#") for link in re.findall(r"\]\((?!http)([^)]+)\)", text)):
            path = (ROOT / page).parent / target if target else ROOT / page
            headings = (
                re.findall(r"^#+ (.+)", path.read_text("utf-8"), re.M) if anchor and path.exists() else []
            )
            slugs = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
            if not path.exists() or (anchor and anchor not in slugs):
                broken.append(f"{page}: {target}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page_and_gives_the_test_line_of_ci():
    readme = PAGES["README.md"]
    assert [page for page in PAGES if page.startswith("docs/") and f"]({page})" not in readme] == []
    (line,) = re.findall(r"^python -m venv.*pytest.*", readme, re.M)
    assert f"\n{line} || exit\n" in (ROOT / ".ci/run").read_text()


def test_every_option_demo_function_and_limit_is_documented():
    commands = typer.main.get_command(app).commands.values()
    options = {name for c in commands for item in c.params for name in item.opts[:1] if name.startswith("--")}
    manual = "".join(PAGES[f"docs/{name}.md"] for name in ("commands", "comparing", "audit"))
    assert [name for name in options if not re.search(rf"{name}(?![\w-])", manual)] == []
    assert [name for name in DEMOS if f"`{name}`" not in PAGES["docs/commands.md"]] == []
    formulas = PAGES["docs/formulas.md"]
    assert [name for name in SETTINGS if not re.search(rf"`{name}[(`]", formulas)] == []
    stated = {name: value for name, value in vars(limits).items() if name.startswith("MAX_")}
    assert [name for name, value in stated.items() if f"| {value:,} |" not in formulas] == []
