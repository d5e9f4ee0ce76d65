"""The share of recommendations that meet rules written before they were run: python -m benchmarks.unseen

Each line of unseen.jsonl has a real model, and a model-labelled rule for the advice that one would sign.
"""

import json
import re
import warnings
from collections import Counter
from pathlib import Path

import regreport
from benchmarks.real import table


def meets(rule, result):
    failed, advice = set(result["failed"]), result["recommended"]
    if not set(rule.get("must_name", ())) <= failed or failed & set(rule.get("must_not_fail", ())):
        return False
    if "any_of" in rule:
        return any(meets(other, result) for other in rule["any_of"])
    if not advice:
        return rule.get("none_ok", False)
    options = advice["options"]
    changed = {name for name in options if options[name] != result["model"]["options"].get(name)}
    return (
        all(re.search(pattern, advice["formula"]) for pattern in rule.get("formula_must", ()))
        and changed - {"impute", "zeros"} <= set(rule.get("options_allowed", changed))
        and all(options.get(name) in values for name, values in rule.get("option_values", {}).items())
        and len(advice["repairs"]) <= rule.get("max_steps", 3)
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    tally = Counter()
    for case in map(json.loads, Path(__file__).with_suffix(".jsonl").read_text().splitlines()):
        result = regreport.fit(table(*case["table"].split()), case["formula"], **case["options"]).to_dict()
        tally[case["draw"], is_met := meets(case["accept"], result)] += 1
        if not is_met:
            print(f"{case['table']}: {case['why']}")
    for draw in sorted({draw for draw, _ in tally}):
        print(f"Draw {draw}: {tally[draw, True]} of {tally[draw, True] + tally[draw, False]}")
