"""Examples on real data. Every table ships with statsmodels, which marks each as public domain."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

    from regreport.api.report import Report
    from regreport.api.result import Result

DEFAULT = "engel"


@dataclass(frozen=True)
class Demo:
    name: str
    shows: str
    title: str
    credit: str
    load: Callable[[], "pd.DataFrame"]
    formula: str
    keywords: Mapping[str, Any] = field(default_factory=dict)
    command: str = "fit"

    @property
    def file(self) -> str:
        """What the report's commands call the data."""
        return f"{self.name}.csv"


def _table(name: str) -> "pd.DataFrame":
    return import_module(f"statsmodels.datasets.{name}").load_pandas().data


def _engel() -> "pd.DataFrame":
    return _table("engel").rename(columns={"foodexp": "food"})


def _carbon_dioxide() -> "pd.DataFrame":
    weekly = _table("co2")["co2"].loc[:"1990"]
    years = weekly.groupby(weekly.index.year).agg(["mean", "count"]).rename_axis("year")
    # The level swings with the seasons, so a year with long gaps has no fair mean.
    return years.loc[years["count"] >= 45, "mean"].round(2).rename("co2").reset_index()


def _states() -> "pd.DataFrame":
    names = {"violent": "violent_crime", "hs_grad": "graduates", "single": "single_parents"}
    return _table("statecrime").reset_index().rename(columns=names)


def _seasons() -> "pd.DataFrame":
    weekly = _table("co2")["co2"].loc["2000"]
    return weekly.set_axis(weekly.index.day_of_year).rename_axis("day").reset_index()


def _strikes() -> "pd.DataFrame":
    table, followed = _table("strikes"), 90
    columns = {
        "days": table["duration"].clip(upper=followed),
        "settled": table["duration"] <= followed,
        "output": (100 * table["iprod"]).round(3),
    }
    return table.assign(**columns)[list(columns)]


def _voters() -> "pd.DataFrame":
    names = {
        "PID": "party", "selfLR": "own_views", "ClinLR": "clinton_views", "DoleLR": "dole_views",
        "TVnews": "tv_news", "educ": "education", "age": "age", "income": "income", "popul": "town_size",
    }  # fmt: skip
    survey = _table("anes96")
    return (
        survey[list(names)].rename(columns=names).assign(vote=survey["vote"].map({0: "Clinton", 1: "Dole"}))
    )


def _republicans() -> "pd.DataFrame":
    voters = _voters()
    strong = (voters["party"] == 6).map({True: "yes", False: "no"})
    return voters.drop(columns=["party", "vote"]).assign(strong_republican=strong)


def _employment() -> "pd.DataFrame":
    names = {"TOTEMP": "employed", "GNPDEFL": "prices", "UNEMP": "unemployed", "POP": "population"}
    return _table("longley").rename(columns={**names, "ARMED": "armed_forces"}).rename(columns=str.lower)


def _insured() -> "pd.DataFrame":
    """The plans that differ only in the share of the bill that the patient pays."""
    rows = _table("randhie").query("idp == 0")
    health = rows[["hlthg", "hlthf", "hlthp"]].assign(none=0.5).idxmax(axis=1)
    return rows.assign(
        visits=rows["mdvis"],
        plan=rows["lncoins"].round().map({0: "free care", 3: "pays 25%", 4: "pays 50%", 5: "pays 95%"}),
        health=health.map({"none": "excellent", "hlthg": "good", "hlthf": "fair", "hlthp": "poor"}),
        limited=(rows["physlm"] > 0.5).map({True: "yes", False: "no"}),
    )[["visits", "plan", "health", "limited"]].reset_index(drop=True)


def _two_plans() -> "pd.DataFrame":
    return _insured().query("plan in ('free care', 'pays 95%')").reset_index(drop=True)


def _visit_rates() -> "pd.DataFrame":
    groups = _insured().groupby(["plan", "health", "limited"])["visits"]
    return groups.agg(visits="sum", person_years="size").reset_index()


_RAND = (
    "the RAND Health Insurance Experiment, as used by Cameron and Trivedi (2005). Its rows are "
    "person-years, with no ids to cluster by"
)
_ABSTRACT = "the Statistical Abstract of the United States, 2009"
_ANES = "the American National Election Studies, 1996"
_ALL = (
    Demo(
        "engel",
        "a fan of growing spread, with its weighted and transformed refits",
        "Food spending and income in Belgium, 1857",
        "Engel's household budgets, as used by Koenker and Bassett (1982)",
        _engel,
        "food ~ income",
    ),
    Demo(
        "co2",
        "a straight line through a curve",
        "Carbon dioxide at Mauna Loa, 1959 to 1990",
        "yearly means of the weekly record of Keeling and Whorf (2004)",
        _carbon_dioxide,
        "co2 ~ year",
    ),
    Demo(
        "states",
        "one outlier, and the fits with and without its pull",
        "Violent crime and schooling in the states of the US, 2009",
        _ABSTRACT,
        lambda: _states()[["state", "violent_crime", "graduates"]],
        "violent_crime ~ graduates",
        {"id": "state"},
    ),
    Demo(
        "longley",
        "predictors that overlap too much to be told apart",
        "Employment in the US, 1947 to 1962",
        "Longley (1967)",
        _employment,
        "employed ~ prices + gnp + unemployed + armed_forces + population + year",
    ),
    Demo(
        "seasons",
        "choosing the degree of a polynomial, from too stiff to too flexible",
        "Carbon dioxide at Mauna Loa through the year 2000",
        "the weekly record of Keeling and Whorf (2004)",
        _seasons,
        "co2 ~ poly(day, {1..14})",
        command="compare",
    ),
    Demo(
        "poverty",
        "a lasso, with its path and validation curve",
        "Poverty in the states of the US, 2009",
        _ABSTRACT,
        _states,
        "poverty ~ .",
        {"penalty": "lasso", "id": "state"},
    ),
    Demo(
        "audit",
        "an audit of a scikit-learn pipeline whose class weights distort its probabilities",
        "Audit of a classifier of strong Republicans, 1996",
        _ANES,
        _republicans,
        "strong_republican ~ own_views + clinton_views + dole_views + education + age + income + town_size",
        command="audit",
    ),
    Demo(
        "vote",
        "a logistic model fitted by gradient descent",
        "Voting for Dole or Clinton, 1996",
        _ANES,
        lambda: _voters()[["vote", "own_views", "age", "income"]],
        "vote ~ own_views + age + income",
        {"solver": "gd"},
    ),
    Demo(
        "trial",
        "a randomized trial with a question, and whether its answer holds up",
        "Does paying part of the bill mean fewer visits to the doctor?",
        _RAND,
        _insured,
        "visits ~ plan + health + limited",
        {"family": "negbin", "focus": "plan", "prespecified": True, "cov": "HC3"},
    ),
    Demo(
        "rates",
        "counts with an exposure, which vary more than a Poisson model allows",
        "Visits to the doctor for each person-year",
        _RAND,
        _visit_rates,
        "visits ~ plan + health + limited",
        {"family": "poisson", "exposure": "person_years"},
    ),
    Demo(
        "visits",
        "a hurdle model, whose answer is split into whether and how often",
        "Does paying for care stop people going, or make them go less often?",
        _RAND,
        _two_plans,
        "visits ~ plan + health + limited",
        {"family": "negbin", "zeros": "hurdle", "focus": "plan"},
    ),
    Demo(
        "strikes",
        "times to an event, some of them unfinished, in a Cox model",
        "Are strikes settled sooner when industry is busy?",
        "Kennan (1985), on US manufacturing. Here each strike is followed for 90 days, and output is in "
        "percent above the expected",
        _strikes,
        "Surv(days, settled) ~ output",
        {"focus": "output"},
    ),
    Demo(
        "firms",
        "a panel, with a random intercept for each firm",
        "Investment by eleven US firms, 1935 to 1954",
        "Grunfeld (1950), as completed by Kleiber and Zeileis (2008)",
        lambda: _table("grunfeld"),
        "log(invest) ~ log(value) + log(capital) + (1 | firm)",
    ),
    Demo(
        "quantiles",
        "a quantile regression, with the effect across the quantiles beside the mean's",
        "What the highest spenders pay for food, Belgium, 1857",
        "Engel's household budgets, as used by Koenker and Bassett (1982)",
        _engel,
        "food ~ income",
        {"quantile": 0.9, "focus": "income"},
    ),
)
DEMOS = {demo.name: demo for demo in _ALL}


def _audit_pipeline(demo: Demo, keywords: Mapping[str, Any]) -> "Report":
    """Every third row is held out."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    from regreport.api.audit import audit
    from regreport.design.formula import names_in

    table, (response, *predictors) = demo.load(), names_in(demo.formula)
    held = table.index % 3 == 0
    train, test = ((rows[predictors], rows[response]) for rows in (table[~held].reset_index(), table[held]))
    model = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced"))
    return audit(model.fit(*train), *train, *test, **keywords)


def run_demo(demo: Demo, **keywords: Any) -> tuple["Result", "Report"]:
    """The result, and the report of the model that it is about."""
    from regreport.api.compare import plan_comparison
    from regreport.api.inputs import Input, settings_from
    from regreport.api.report import fit_input
    from regreport.data.read.options import ReadOptions

    if demo.command == "audit":
        audited = _audit_pipeline(demo, {"title": demo.title, **keywords})
        return audited, audited
    data = Input(demo.load(), ReadOptions())
    contents = replace(data.source.contents, notes=(f"The data is in the public domain: {demo.credit}.",))
    data.source, data.path = replace(data.source, name=demo.file, contents=contents), demo.file
    data.fetch = f"regreport demo {demo.name} --data {demo.file}"
    keywords = {"title": demo.title, **demo.keywords, **keywords}
    if demo.command == "compare":
        comparison = plan_comparison(demo.formula, None, keywords).run(data)
        return comparison, comparison.winner
    options, _, style = settings_from(keywords)
    report = fit_input(data, demo.formula, options, style)
    return report, report
