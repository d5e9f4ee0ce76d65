"""`regreport predict`."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from regreport.cli.flags import READING, Data, as_keywords, with_flags
from regreport.cli.messages import warn
from regreport.core.errors import OptionError
from regreport.core.words import count
from regreport.render.outputs import STANDARD_STREAM, Outputs

if TYPE_CHECKING:
    import pandas as pd


@with_flags(*READING)
def predict(
    result: Annotated[str, typer.Argument(metavar="RESULT", help="A result written by --json.")],
    data: Data,
    output: Annotated[
        str, typer.Option("-o", "--output", metavar="FILE", help="The CSV; - is standard output.")
    ] = STANDARD_STREAM,
    recommended: Annotated[
        bool, typer.Option("--recommended", help="Use the repaired model in place of your own.")
    ] = False,
    level: Annotated[
        float | None, typer.Option(metavar="NUMBER", help="The level of the intervals; by default the fit's.")
    ] = None,
    **flags: Any,
) -> None:
    """Predict new rows from a saved result, with intervals, as CSV."""
    from regreport.api.predict import notes_for, open_new_rows, prediction_tables
    from regreport.api.saved import load, saved_predictor
    from regreport.render.rows import csv_pieces

    tally: Counter[str] = Counter()
    with Outputs([result, data]) as outputs:
        file = outputs.claim(output, ".csv")
        saved = load(result)
        model = saved.recommended if recommended else saved
        if model is None:
            raise OptionError(f"{result} recommends no other model. Leave out --recommended.")
        predictor = saved_predictor(model)
        opened = open_new_rows(predictor, data, as_keywords(flags))
        outputs.protect(opened.files)
        for piece in csv_pieces(_counted(prediction_tables(predictor, opened.source, level), tally)):
            file.write(piece)
    opened.close()
    for note in notes_for(predictor, opened.source):
        warn(note)
    for what, rows in (+tally).items():
        warn(f"{what}: {count(rows, 'row')}. See the note column.")
    if file.target:
        warn(f"Wrote {output}")


def _counted(tables: Iterable["pd.DataFrame"], tally: Counter[str]) -> Iterator["pd.DataFrame"]:
    for table in tables:
        tally["Outside the training range"] += int(table["outside_range"].sum())
        tally["Not predicted"] += int(table["prediction"].isna().sum())
        yield table
