"""Print each dependency pinned to the lowest version that pyproject.toml allows, as pip's constraints."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text())["project"]
for requirement in project["dependencies"]:
    name, floor = re.match(r"([\w.-]+)>=([\w.]+)", requirement).groups()
    print(f"{name}=={floor}")
