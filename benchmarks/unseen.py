"""The share of recommendations that meet rules written before they were run.

    python -m benchmarks.unseen [unseen|development]

Each line of those two .jsonl files has a real model, and a model-labelled rule for the advice that one would
sign. Mend the stages on the development set. A miss that was looked at no longer counts as unseen.
"""

import json
import re
import sys
import warnings
from multiprocessing import Pool
from pathlib import Path

import regreport
from benchmarks.real import table
from regreport.cli.process import tune_process


def meets(rule, result):
    failed, advice = set(result["failed"]), result["recommended"]
    if not set(rule.get("must_name", ())) <= failed or failed & set(rule.get("must_not_fail", ())):
        return False
    if "any_of" in rule:
        return any(meets(other, result) for other in rule["any_of"])
    if not advice:
        return rule.get("none_ok", False)
    formula, options = advice["formula"], advice["options"]
    changed = {name for name in options if options[name] != result["model"]["options"].get(name)}
    allowed = {"impute", *rule.get("options_allowed", changed)}
    # A random term serves wherever clustering by its column would.
    groups = re.findall(r"\| (.+?)\)", formula) if "cluster" not in options else []
    return (
        all(re.search(pattern, formula) for pattern in rule.get("formula_must", ()))
        and not any(re.search(pattern, formula) for pattern in rule.get("formula_must_not", ()))
        and changed <= allowed | ({"zeros"} if "family" in allowed else set())
        and all(
            options.get(name) in values or (name == "cluster" and any(group in values for group in groups))
            for name, values in rule.get("option_values", {}).items()
        )
        and len(advice["repairs"]) <= rule.get("max_steps", len(advice["repairs"]))
    )


def is_signed(case):
    """A refusal is a miss."""
    try:
        report = regreport.fit(table(*case["table"].split(" ", 1)), case["formula"], **case["options"])
    except regreport.RegreportError:
        return False
    return meets(case["accept"], report.to_dict())


if __name__ == "__main__":
    tune_process()
    warnings.simplefilter("ignore")
    name = [*sys.argv, "unseen"][1]
    cases = list(map(json.loads, Path(__file__).with_name(f"{name}.jsonl").read_text().splitlines()))
    with Pool(2) as pool:
        signed = pool.map(is_signed, cases, 1)
    for case, is_met in zip(cases, signed, strict=True):
        if name != "unseen" and not is_met:
            print(f"{case['table']}: {case['why']}")
    print(f"{sum(signed)} of {len(cases)}")
