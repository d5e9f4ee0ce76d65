"""Data and helpers that the tests of the report share."""

import numpy as np
import pandas as pd

from regreport.analysis import Analysis
from regreport.core.document import Bullets, Chart, Facts, Findings, Paragraph, walk_parts
from regreport.core.options import Options
from regreport.data.source import open_source
from regreport.design.loading import load_for
from regreport.inference.fit import fit_model


def table(rows=120, seed=3):
    generator = np.random.default_rng(seed)
    x, z, noise = generator.uniform(1, 60, rows), generator.normal(size=rows), generator.normal(size=rows)
    g = np.resize(["a", "b", "None"], rows)
    wild = noise + 40 * (np.arange(rows) < 2)
    return pd.DataFrame({
        "x": x, "z": z, "g": g, "twice": 2 * x, "t": generator.permutation(rows), "k": np.arange(rows) % 12,
        "w": np.where(np.arange(rows) == 5, 0, generator.uniform(0.5, 2, rows)),
        "lone": 1.0 * (np.arange(rows) == 7),
        "gappy": np.where(np.arange(rows) % 40 == 9, np.nan, z),
        "y": 20 + 0.5 * x + 3 * (g == "b") + noise,
        "grown": np.exp(1 + 0.05 * x + 0.2 * noise),
        "arch": 50 - (x - 30) ** 2 / 20 + noise,
        "crossed": x * z / 5 + noise,
        "wild": x / 2 + wild,
        "exact": 3 + 2 * x,
        "yes": np.where(z + generator.logistic(size=rows) > 0, "yes", "no"),
        "kind": np.array(["p", "q", "r"])[np.digitize(z + generator.logistic(size=rows), [-0.7, 0.7])],
    })  # fmt: skip


def analyse(data, formula, **options):
    dataset, (parsed,), chosen = load_for(open_source(data), [formula], Options(**options))
    return Analysis(fit_model(dataset, parsed, chosen), data if isinstance(data, str) else None)


def prose(parts):
    """Every sentence in the parts, as one text."""
    found = []
    for part in walk_parts(parts):
        match part:
            case Paragraph():
                found.append(part.text)
            case Bullets():
                found += part.items
            case Facts():
                found += [f"{fact.label} {fact.value} {fact.detail}" for fact in part.items]
            case Findings():
                found += [f"{item.title} {item.text}" for item in part.items]
            case Chart():
                found += [part.title, part.look_for, part.shows]
    return "\n".join(found)
