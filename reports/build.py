"""Rebuild the gallery: `python reports/build.py [FOLDER [NAME ...]]`. Its reports are the demos."""

import sys
from collections.abc import Sequence
from pathlib import Path

from regreport.api.demos import DEMOS, run_demo

INTRODUCTION = """\
# Gallery

Each report is one HTML file: download it and open it in a browser. `regreport demo NAME` writes the same
one, and `python reports/build.py` rebuilds them all, with this index. The commands in a report read NAME.csv,
which `regreport demo NAME --data NAME.csv` saves.

| Report | Shows | Data |
|---|---|---|
"""
LICENCE = "\nThe data comes with statsmodels, which marks each of these sets as public domain.\n"


def build(folder: Path, names: Sequence[str] = ()) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    lines = []
    for name, demo in DEMOS.items():
        if name in (names or DEMOS):
            run_demo(demo)[0].save(folder / f"{name}.html")
        shows, credit = (text[0].upper() + text[1:] for text in (demo.shows, demo.credit))
        lines.append(f"| [`{name}`]({name}.html): {demo.title} | {shows} | {credit} |\n")
    (folder / "README.md").write_text(INTRODUCTION + "".join(lines) + LICENCE, encoding="utf-8")


if __name__ == "__main__":
    build(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent, sys.argv[2:])
