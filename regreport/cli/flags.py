"""Options that several commands share. Each reaches its command as the keyword of the same name."""

import inspect
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Annotated, Any, TypeVar

import typer
from typer.core import TyperCommand

from regreport.cli.messages import warn
from regreport.core.options import CHOICES, flag

MOST_USED = ("focus", "family", "cluster", "time", "output", "open", "audience", "json")
Command = TypeVar("Command", bound=Callable[..., None])
Data = Annotated[
    str,
    typer.Argument(metavar="DATA", help="A data file, a folder or glob of them, or - for standard input."),
]


@dataclass(frozen=True)
class Flag:
    keyword: str
    metavar: str  # empty for a switch
    help: str
    kind: Any = str
    spellings: tuple[str, ...] = ()
    group: str | None = None  # its heading in the help

    def parameter(self) -> inspect.Parameter:
        spellings = self.spellings or (flag(self.keyword),)
        option = typer.Option(
            *spellings,
            metavar=self.metavar or None,
            help=self.help,
            show_default=False,
            rich_help_panel=self.group,
        )
        kind, default = (self.kind | None, None) if self.metavar else (bool, False)
        annotated: Any = Annotated  # built at run time, which a type checker cannot follow
        return inspect.Parameter(
            self.keyword, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotated[kind, option]
        )


class GroupedHelp(TyperCommand):
    """Plain help, with the options under the headings of their purposes and the commonest first."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Two of `--where` or `--absorb` read as if both would count."""
        for option, times in Counter(self.make_parser(ctx).parse_args(list(args))[2]).items():
            if times > 1 and not (option.multiple or getattr(option, "is_flag", False)):
                warn(f"Warning: {option.opts[-1]} was given {times} times, and only the last one counts.")
        return super().parse_args(ctx, args)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        groups: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Most used": []}
        places = {name: place for place, name in enumerate(MOST_USED)}
        for parameter in sorted(self.get_params(ctx), key=lambda own: places.get(own.name or "", -1)):
            if line := parameter.get_help_record(ctx):
                own = getattr(parameter, "rich_help_panel", None) if parameter.name != "help" else "Output"
                usual = own if own and parameter.name not in MOST_USED else "Most used"
                groups.setdefault(
                    "Arguments" if parameter.param_type_name == "argument" else usual, []
                ).append(line)
        for place, (heading, lines) in enumerate(groups.items()):
            if place == 2:
                formatter.write_paragraph()
                formatter.write_text("Those are enough for most reports. The rest follow, by purpose.")
            with formatter.section(heading):
                formatter.write_dl(lines)


def grouped(heading: str, *flags: Flag) -> tuple[Flag, ...]:
    return tuple(replace(item, group=heading) for item in flags)


def _choice(keyword: str, help: str) -> Flag:
    return Flag(keyword, "NAME", f"{help} [{', '.join(CHOICES[keyword])}]")


OUTPUT = grouped(
    "Output",
    Flag(
        "output",
        "FILE",
        "The report, as .html or .docx; by default <data name>-report.html.",
        str,
        ("-o", "--output"),
    ),
    Flag("open", "", "Open the report in a browser."),
    Flag("json", "FILE", "The result as JSON; - is standard output. Without -o, no HTML is drawn."),
    Flag("rows", "FILE", "Each row's fitted value, residual and influence, as CSV."),
    Flag(
        "table",
        "KEY=FILE",
        "One of the report's tables as .md, .tex, .csv or .docx. May be repeated.",
        list[str],
    ),
    Flag("script", "FILE", "A statsmodels or scikit-learn script that reproduces the fit."),
    Flag("fail_on", "CHECK,...", "Exit with status 1 if one of these checks fails; or any.", list[str]),
)
STYLE = grouped(
    "Style",
    Flag("title", "TEXT", "The report's title."),
    Flag("audience", "NAME", "Who will read the report. [analyst, student, client]"),
    Flag("template", "DIR", "A folder of templates that override the built-in ones."),
)
MODEL = (
    *grouped(
        "The response",
        _choice("family", "The kind of model; by default it follows from the response."),
        Flag("event", "LEVEL", "The outcome modelled; by default the affirmative level, such as 1 or yes."),
        Flag("horizon", "TIME", "For Surv(): the time by which the chance of no event is given.", float),
        _choice("link", "How the mean follows from the predictors."),
        Flag("quantile", "Q", "Model this quantile of the response, such as 0.5, and not its mean.", float),
        Flag("exposure", "COLUMN", "The time or size over which each count was taken."),
        Flag("trials", "COLUMN", "The number of trials, where the response counts events."),
        _choice("zeros", "Give the zeros a part of their own; with poisson, negbin or (a hurdle) gamma."),
        Flag("zero_terms", "TERMS", "The terms of that part, as in 'a + b'; by default the formula's."),
    ),
    *grouped(
        "Rows, groups and weights",
        Flag("cluster", "COLUMN", "Groups of related rows, such as visits of one person; or two, as A,B."),
        Flag("time", "COLUMN", "The order of the rows, for serial errors and forward validation."),
        Flag("absorb", "COLUMN,...", "Fixed effects, swept out and not listed."),
        Flag("did", "UNIT,TIME", "Differences in differences, for a 0/1 focus that units take up."),
        Flag("id", "COLUMN", "Labels for the rows."),
        Flag("weights", "COLUMN", "Inverse-variance weights."),
        Flag("freq", "COLUMN", "Each row stands for this many identical rows."),
        Flag("sampling_weights", "COLUMN", "A survey's weights; --cluster is then its sampling unit."),
        Flag("strata", "COLUMN", "A survey's strata."),
        Flag("where", "COLUMN=LEVEL", "Use only the rows at this level of a column."),
        Flag("drop_rows", "N,...", "Leave these rows out, counting from 1."),
        Flag(
            "impute", "M", "Use the rows with gaps in their predictors: pool M imputations, such as 20.", int
        ),
    ),
    *grouped(
        "Errors and repairs",
        _choice("cov", "The kind of standard errors."),
        Flag("bootstrap", "N", "Errors and intervals from this many resamples of the rows or clusters.", int),
        Flag("variance", "COLUMN", "Weight by a model of how the spread follows this column, or fitted."),
        _choice("robust", "Resist outliers (mm) or allow heavy tails (t)."),
        Flag("ar1", "", "Let each error carry part of the one before it; needs --time."),
        Flag("firth", "", "Firth's bias-reduced logistic fit, which stays finite under separation."),
        Flag("level", "NUMBER", "The level of the intervals; by default 0.95.", float),
    ),
    *grouped(
        "Validation and selection",
        Flag("folds", "K", "Folds of the cross-validation, or loo to leave out each row; by default 10."),
        Flag("test_data", "FILE", "Rows of your own to test the model on."),
        Flag("cutoff", "P", "The probability above which the event is predicted.", float),
        _choice("select", "Choose among the formula's terms."),
        _choice("criterion", "What --select minimizes; by default aic."),
        Flag("seed", "N", "Fixes every random choice; by default 0.", int),
    ),
    *grouped(
        "Penalties",
        _choice("penalty", "Shrink the coefficients."),
        Flag("lambda_", "NUMBER", "The penalty's strength; by default cross-validation chooses.", float),
        Flag("l1_ratio", "NUMBER", "The lasso's share of an elastic net.", float),
        Flag("q", "NUMBER", "The power of the lq penalty.", float),
        Flag("no_standardize", "", "Penalize the coefficients in their own units."),
        Flag("penalize_intercept", "", "Penalize the intercept too."),
    ),
    *grouped(
        "Gradient descent",
        _choice("solver", "How the fit is found."),
        _choice("loss", "What gradient descent minimizes."),
        Flag("step", "NUMBER", "Gradient descent's step size.", float),
        Flag("starts", "N", "How many starting points gradient descent tries.", int),
    ),
)
QUESTION = grouped(
    "The question",
    Flag("focus", "COLUMN", "The predictor, or the term, whose effect you want to know."),
    Flag("contrast", '"B - A"', "The two levels of the focus whose comparison leads."),
    Flag("by", "COLUMN", "Give the answer for each level of this column, or at its quartiles."),
    Flag("prespecified", "", "The model was fixed in advance, so no repair replaces it."),
    Flag("hypotheses", "TEST", 'Such as "a = b", or jointly "a = 0, b = 0". May be repeated.', list[str]),
)
READING = grouped(
    "Reading the file",
    Flag("sep", "TEXT", "The separator between cells."),
    Flag("decimal", "SIGN", "The decimal mark: . or ,"),
    Flag("encoding", "NAME", "The text's encoding, such as cp1252."),
    Flag("header_row", "N", "The row that holds the column names, counting from 1.", int),
    Flag("na", "TEXT", "A cell that means missing. May be repeated.", list[str]),
    Flag("sheet", "NAME", "The workbook's sheet."),
    Flag("dates", "ORDER", "The order of day, month and year in dates. [dmy, mdy, ymd]"),
    Flag("scheduler", "ADDRESS", "Run on this Dask cluster; local starts one."),
)


def with_flags(*flags: Flag, without: Iterable[str] = ()) -> Callable[[Command], Command]:
    """Show Typer these options in place of the command's `**keywords`."""

    def decorate(command: Command) -> Command:
        signature = inspect.signature(command)
        own = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
        shared = [item.parameter() for item in flags if item.keyword not in without]
        vars(command)["__signature__"] = signature.replace(parameters=[*own, *shared])
        return command

    return decorate


def as_keywords(flags: dict[str, Any]) -> dict[str, Any]:
    """The flags that were given, as the Python API spells them."""
    given = {name: value for name, value in flags.items() if value is not None and value is not False}
    if given.pop("no_standardize", False):
        given["standardize"] = False
    return given
