"""Simulated problems for the tests of penalties."""

import numpy as np
import pandas as pd

from regreport.core.options import Options
from regreport.data.loading import load_dataset
from regreport.data.source import open_source
from regreport.design.loading import load_for
from regreport.inference.fit import fit_model

RESPONSES = {"gaussian": "y", "binomial": "event", "multinomial": "kind"}


def simulated(rows=120, columns=5, seed=0):
    """Correlated columns of unequal sizes, three of which matter, with a response of each family."""
    random = np.random.default_rng(seed)
    z = random.normal(size=(rows, columns)) + 0.8 * random.normal(size=(rows, 1))
    signal = z[:, :3] @ [1.5, -1.0, 0.5]
    x = z * random.uniform(0.5, 3, columns) + random.normal(size=columns)
    return (
        pd.DataFrame(x)
        .add_prefix("x")
        .assign(
            y=4 + 2 * signal + 2 * random.normal(size=rows),
            event=(signal + random.logistic(size=rows) > 0.3).astype(int),
            kind=np.array(list("abc"))[np.digitize(signal + random.logistic(size=rows), [-1, 1])],
            w=random.uniform(0.5, 4, rows),
        )
    )


def columns_of(frame):
    return frame.filter(regex=r"^x\d+$")


def formula_of(frame, family="gaussian", intercept=True):
    return f"{RESPONSES[family]} ~ {'' if intercept else '0 + '}{' + '.join(columns_of(frame))}"


def fit_of(frame, formula=None, loading=None, **options):
    """`loading` holds keywords of `load_dataset`, such as the rows in a block."""
    source = open_source(frame)
    dataset, (parsed,), resolved = load_for(source, [formula or formula_of(frame)], Options(**options))
    if loading:
        dataset = load_dataset(source, dataset.roles, resolved.seed, **loading)
    return fit_model(dataset, parsed, resolved)


def standardized(frame, weight=None):
    """The standardized columns, with their means and population standard deviations."""
    x = columns_of(frame).to_numpy()
    mean = np.average(x, axis=0, weights=weight)
    spread = np.sqrt(np.average((x - mean) ** 2, axis=0, weights=weight))
    return (x - mean) / spread, mean, spread
