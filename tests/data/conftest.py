import numpy as np
import pandas as pd
import pytest

from regreport.data.dataset import Roles
from regreport.data.loading import load_dataset
from regreport.data.read import delimited, files
from regreport.data.read.options import ReadOptions
from regreport.data.source import open_source


@pytest.fixture
def save(tmp_path):
    def save(content, name="table.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def load():
    """Loads the first name as the response and the others as predictors."""

    def load(data, *names, roles=None, options=None, **settings):
        with open_source(data, ReadOptions(**(options or {})), names) as source:
            response, *predictors = map(source.resolve, names)
            return load_dataset(source, Roles((response,), tuple(predictors), **(roles or {})), **settings)

    return load


@pytest.fixture
def stream(monkeypatch):
    """Calling it makes every file stream, in small pieces."""

    def stream():
        monkeypatch.setattr(files, "STREAM_BYTES", 0)
        monkeypatch.setattr(files, "STREAM_CELLS", 0)
        monkeypatch.setattr(delimited, "CHUNK_CHARACTERS", 20_000)
        monkeypatch.setattr("regreport.data.read.contents._MAX_BLOCK_ROWS", 700)

    return stream


@pytest.fixture
def survey():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=3000), "g": rng.choice(["a", "b", "c"], 3000)})
    frame["y"] = frame.x + rng.normal(size=3000)
    frame["t"] = np.arange(3000) // 2
    frame["firm"] = rng.choice([f"f{k}" for k in range(37)], 3000)
    frame.loc[[10, 2500], "x"] = np.nan
    frame.loc[2700:2702, "g"] = "rare"
    return frame
