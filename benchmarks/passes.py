"""How many times a streamed file is read to its end: `python -m benchmarks.passes`."""

import tempfile
from pathlib import Path
from unittest.mock import patch

import regreport
from benchmarks.tables import write
from regreport.data.read.parquet import ParquetPart

ROWS, COLUMNS = 2_000_000, 20  # too large to be kept between passes
JOBS = {
    "Least squares, no fault": ("sparse", {}),
    "Least squares, a curve and a fan": ("faulty", {}),
    "Cross-validated lasso": ("sparse", {"penalty": "lasso"}),
    "Logistic": ("binary", {}),
}


def count_passes(path: Path, options: dict[str, str]) -> tuple[int, int]:
    """For the estimates alone, and for the whole report."""
    rows, read = 0, ParquetPart.read

    def counted(part, names):
        nonlocal rows
        for table in read(part, names):
            rows += len(table)
            yield table

    with patch.object(ParquetPart, "read", counted):
        report = regreport.fit(path, "y ~ .", **options)
        fitting = rows
        report.to_html()
    return round(fitting / ROWS), round(rows / ROWS)


def main() -> None:
    print("| Model | Estimates | Whole report |\n| --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rows.parquet"
        for job, (kind, options) in JOBS.items():
            write(kind, ROWS, COLUMNS, str(path))
            print("| {} | {} | {} |".format(job, *count_passes(path, options)), flush=True)


if __name__ == "__main__":
    main()
