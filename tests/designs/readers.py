"""What every design's report must give, whatever its numbers."""

import numpy as np

import regreport
from regreport.core.document import walk
from regreport.story.report import tell


def whole_product(report, data, folder):
    """Tells it to each reader, saves it, predicts from the saved result, and returns the script's scope."""
    for audience in ("analyst", "student", "client"):
        parts = list(walk(tell(report._analysis, audience)))
        assert "headline" in [getattr(part, "key", "") for part in parts]
    report.save(folder / "report.docx")
    report.save(folder / "result.json")
    own, saved = report.predict(data), regreport.load(folder / "result.json").predict(data)
    assert np.isfinite(own["prediction"]).any()
    np.testing.assert_allclose(saved["prediction"], own["prediction"])
    data.to_csv(folder / "data.csv", index=False)
    scope = {}
    exec(report.script.replace("'data.csv'", repr(str(folder / "data.csv"))), scope)
    return scope
