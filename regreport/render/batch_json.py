"""A batch as JSON."""

from regreport.batches.member import Row
from regreport.batches.summary import Summary
from regreport.render.result_json import FORMAT, Json, options_json, record, versions
from regreport.story.batch.report import CommandOf, shared_warnings
from regreport.story.batch.sentences import caveats, lead_sentences, repair_sentences, wording_of
from regreport.story.findings.repairs import phrases_of


def batch_json(batch: Summary, command_of: CommandOf) -> Json:
    return record(
        format=FORMAT,
        data={"name": batch.data},
        formula=batch.formula,
        each=batch.each,
        options=options_json(batch.options),
        text=" ".join(lead_sentences(batch, plain=False)),
        caveats=[*caveats(batch, plain=False), *shared_warnings(batch)],
        batch=[row_json(batch, row, command_of(row)) for row in batch.rows],
        heterogeneity=batch.heterogeneity,
        reliable_heterogeneity=batch.reliable_heterogeneity,
        ratio_heterogeneity=batch.ratio_heterogeneity,
        repairs=phrases_of(batch.run.repair.steps),
        repairs_summary=repair_sentences(batch),
        seed=batch.options.seed,
        versions=versions(),
    )


def row_json(batch: Summary, row: Row, command: str | None) -> Json:
    figure, wording = row.figure, wording_of(row, plain=False)
    return record(
        term=row.job.term,
        **{
            name: getattr(figure, name)
            for name in ("estimate", "std_error", "conf_low", "conf_high", "p_value")
        },
        p_adjusted=batch.adjusted[row.job.term],
        rating=row.rating,
        failed=[row.reason] if row.reason else row.failed,
        reason=row.reason or None,
        rows_used=row.rows_used,
        kind=None if row.reason else row.kind,
        text=wording.text or row.reason,
        caveats=[*wording.caveats, *wording.warnings],
        comparisons=row.parts,
        ratio=row.ratio,
        formula=row.job.formula,
        options=options_json(row.job.options),
        command=command,
    )
