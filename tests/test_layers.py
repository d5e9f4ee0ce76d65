"""The import order of docs/architecture.md."""

import ast
from pathlib import Path

import regreport

LAYERS = [
    "core", "data", "design", "families", "estimators", "inference", "diagnostics", "analysis", "comparison",
    "auditing", "story", "render", "api", "cli",
]  # fmt: skip
ROOT = Path(regreport.__file__).parent


def imports():
    for path in ROOT.rglob("*.py"):
        layer = path.relative_to(ROOT).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and layer in LAYERS:
                yield layer, node.module, path.name


def test_a_layer_imports_only_from_those_before_it():
    inner = [(layer, module, name) for layer, module, name in imports() if module.startswith("regreport.")]
    assert len(inner) > 500
    assert [found for found in inner if LAYERS.index(found[1].split(".")[1]) > LAYERS.index(found[0])] == []


def test_words_and_pictures_use_no_distribution_and_no_pass_over_the_rows():
    assert [f for f in imports() if f[0] in ("story", "render") and f[1].startswith("scipy.s")] == []
    assert [path.name for path in (ROOT / "story").rglob("*.py") if ".reduce(" in path.read_text()] == []
