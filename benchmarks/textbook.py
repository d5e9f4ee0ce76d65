"""Agreement with the usual diagnosis of textbook regressions: python -m benchmarks.textbook [further]"""

import sys
import warnings
from multiprocessing import Pool
from pathlib import Path

import regreport
from benchmarks.real import table
from regreport.cli.process import tune_process


def cases(*which):
    lines = Path(__file__).with_name("_".join(["textbook", *which]) + ".txt").read_text().splitlines()
    return [tuple(part.strip() for part in line.split("|")) for line in lines if not line.startswith("#")]


def fitted(source, formula, options, *_):
    return regreport.fit(table(*source.split()), formula, **dict(pair.split("=") for pair in options.split()))


def holds(report, expected):
    if expected == "clean":
        return not report.failed
    if expected.isdigit():
        return int(expected) in report.checks["outliers"].rows
    if expected.startswith("~"):
        return report.checks[expected[1:]].verdict in ("fail", "note")
    return bool(set(expected.lstrip("-").split("/")) & set(report.failed)) != expected.startswith("-")


def disagreement(case):
    report = fitted(*case)
    missed = [expected for expected in case[3].split() if not holds(report, expected)]
    return f"{case[0]}, {case[1]}: expected {' '.join(missed)}; failed {report.failed}" if missed else ""


if __name__ == "__main__":
    tune_process()
    warnings.simplefilter("ignore")
    with Pool(2) as pool:
        found = pool.map(disagreement, cases(*sys.argv[1:2]), 1)
    print(*filter(None, found), sep="\n")
    print(f"{found.count('')} of {len(found)} agree")
