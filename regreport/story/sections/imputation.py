"""What was imputed and how, as a journal asks to be told."""

from regreport.core.document import Section, Table
from regreport.core.words import cell, listing, only_if, percent
from regreport.data.dataset import Dataset
from regreport.inference.fit import Fit
from regreport.inference.missing_information import imputed_of
from regreport.story.findings.families import words_of
from regreport.story.findings.imputing import imputed_clause, too_few_draws


def imputation_methods(fit: Fit) -> list[str]:
    if (found := imputed_of(fit)) is None:
        return []
    groups = only_if(fit.dataset.roles.cluster or fit.dataset.roles.groups, "its groups")
    others = only_if(found.auxiliary, f"the auxiliary {listing(found.auxiliary, 15)}")
    response = words_of(fit.family).imputed_from
    return [
        f"{imputed_clause(fit.dataset)} by chained equations with predictive mean matching, assuming that "
        "they are missing at random. The imputation used "
        f"{listing([response, 'the terms of the model', *groups, *others])}.",
        "Estimates were pooled by Rubin's rules, with Barnard and Rubin's degrees of freedom, and joint "
        "tests by the D1 statistic. Checks used the first completed table.",
    ]


def imputed_note(dataset: Dataset) -> str:
    """Follows a count of the rows used."""
    return f"; {len(dataset.imputed_rows):,} had gaps that were filled" if dataset.imputation else ""


def imputation_results(fit: Fit) -> list[str]:
    if (found := imputed_of(fit)) is None:
        return []
    most = percent(found.most_missing)
    return [f"{imputed_clause(fit.dataset)}; the fraction of missing information was at most {most}."]


def imputation_notes(fit: Fit) -> list[str]:
    if (found := imputed_of(fit)) is None:
        return only_if(
            fit.options.impute, "No predictor has a gap that can be filled, so nothing was imputed."
        )
    parts = "the variance components, " if fit.design.formula.random else ""
    return [
        f"{imputed_clause(fit.dataset)}, and the fits pooled. Up to {percent(found.most_missing)} of "
        "the information on a coefficient is missing, which the intervals allow for. Model statistics are "
        f"means over the completed tables; {parts}the checks and plots of rows are of the first.",
        *too_few_draws(fit),
    ]


def information_section(fit: Fit) -> Section | None:
    if (found := imputed_of(fit)) is None:
        return None
    headings = {(own.term, own.class_): own.heading for own in fit.coefficients}
    rows = [
        [headings[row.term, row.class_], cell(row.share, 2), cell(row.degrees)]
        for row in found.missing_information
    ]
    note = "The share of the information on each coefficient that the gaps take from complete data."
    header = ["Term", "Missing information", "Degrees of freedom"]
    table = Table("missing_information", "Missing information", header, rows, note=note)
    return Section("missing-information", "What the gaps cost", [table], folded=True)
