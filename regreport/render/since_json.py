"""What has changed since a saved result, as JSON."""

from regreport.refitting.changes import Since
from regreport.render.result_json import Json, record
from regreport.story.since.findings import changed, changes_of, remarks
from regreport.story.since.report import headline


def since_json(since: Since, command: str | None) -> Json:
    checks, earlier = changes_of(since), since.earlier
    unused = "" if any(move.class_ for move in since.coefficients) else "class"
    return record(
        data={"name": earlier.data, "rows_used": earlier.rows, "same_rows": since.same_rows},
        model="recommended" if earlier.is_recommended else "asked",
        text=headline(since),
        changed=[check.name for check in changed(checks)],
        checks={name: {"verdict": own.verdict, "summary": own.summary} for name, own in checks.items()},
        answer=[
            {
                name: value
                for name, value in record(move, by=now.by).items()
                if name not in ("label", "comparable")
            }
            for move, (_, now) in zip(since.answer, since.figures, strict=True)
        ],
        coefficients=[record(move, without=unused) for move in since.coefficients],
        verdicts=since.verdicts,
        stability=since.stability,
        predictions=since.forecast,
        levels=since.levels,
        groups=since.groups,
        columns=since.columns and record(since.columns, without="reference"),
        remarks=list(remarks(since)),
        command=command,
    )
