"""The figure behind the choice of a transform."""

from regreport.analysis import Analysis
from regreport.core.document import Axis, Chart, Line, Mark, Panel, Rule
from regreport.core.words import listing, number, sentences
from regreport.diagnostics.naming import level_text, sample_note

FAMILIAR_POWERS = {-1.0: "the inverse", 0.0: "the logarithm", 0.5: "the square root", 1.0: "no transform"}


def box_cox_chart(analysis: Analysis) -> Chart | None:
    found, fit = analysis.box_cox, analysis.fit
    if found is None:
        return None
    inside = [name for power, name in FAMILIAR_POWERS.items() if found.low <= power <= found.high]
    shows = sentences(
        f"The best power is {number(found.power, 2)}, with a {level_text(fit)} interval from "
        f"{number(found.low, 2)} to {number(found.high, 2)}.",
        f"That allows {listing(inside, conjunction='or')}."
        if inside
        else "That holds none of the familiar powers −1, 0, ½ and 1. A familiar power close by is easier to "
        "read, and is judged by the checks like any other repair.",
    )
    marks: list[Mark] = [
        Line(found.powers, found.profile),
        Rule("y", found.cutoff, legend=f"{level_text(fit)} limit"),
        Rule("x", found.power, "model"),
    ]
    look_for = (
        f"How well each power of {fit.outcome.name} suits the model as typed: 1 is no transform, ½ "
        "the square root, 0 the logarithm and −1 the inverse. Powers where the curve is above the level "
        "line fit about equally well."
    )
    panel = Panel(Axis("Power λ"), Axis("Log-likelihood, less its maximum"), marks)
    return Chart(
        "box-cox",
        "Choosing a transform for the model as typed (Box-Cox)",
        [panel],
        look_for,
        sentences(shows, sample_note(fit)),
    )
