"""The import order of docs/architecture.md."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import regreport
from regreport.families.catalogue import FAMILIES

LAYERS = [
    "core", "data", "design", "families", "estimators", "imputation", "inference", "diagnostics", "findings",
    "analysis", "comparison", "auditing", "batches", "refitting", "story", "render", "api", "cli",
]  # fmt: skip
ROOT = Path(regreport.__file__).parent


@pytest.fixture(scope="module")
def nodes():
    """Of each file's syntax tree."""
    return {path: list(ast.walk(ast.parse(path.read_text()))) for path in ROOT.rglob("*.py")}


def module_of(path):
    return ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__")


def layer_of(module):
    return (
        "findings"
        if module.startswith("regreport.story.findings")
        else module.partition(".")[2].split(".")[0]
    )


def imports(nodes):
    for path in nodes:
        layer = layer_of(module_of(path))
        for node in nodes[path]:
            if isinstance(node, ast.ImportFrom) and layer in LAYERS:
                yield layer, node.module, path.name


def test_a_layer_imports_only_from_those_before_it(nodes):
    inner = [
        (layer, module, name) for layer, module, name in imports(nodes) if module.startswith("regreport.")
    ]
    assert len(inner) > 500
    assert [found for found in inner if LAYERS.index(layer_of(found[1])) > LAYERS.index(found[0])] == []


def test_no_imports_form_a_circle(nodes):
    """Imports inside functions, and those for types alone, count too."""
    trees = {module_of(path): own for path, own in nodes.items()}
    needs = {
        module: {
            whole if (whole := f"{node.module}.{alias.name}") in trees else node.module
            for node in tree
            if isinstance(node, ast.ImportFrom) and node.module.startswith("regreport")
            for alias in node.names
        }
        for module, tree in trees.items()
    }
    assert set(TopologicalSorter(needs).static_order()) == set(trees)


def is_statistic(node):
    """A product of matrices, linear algebra, a moment, a quantile or a pass over the rows."""
    names = {
        "linalg",
        "mean",
        "average",
        "std",
        "var",
        "median",
        "quantile",
        "nanquantile",
        "corrcoef",
        "reduce",
    }
    called = (
        node.func if isinstance(node, ast.Call) else node if getattr(node, "attr", "") == "linalg" else None
    )
    return isinstance(node, ast.MatMult) or getattr(called, "attr", "") in names


def test_words_and_pictures_compute_no_statistic(nodes):
    assert [
        f for f in imports(nodes) if f[0] in ("findings", "story", "render") and f[1].startswith("scipy.s")
    ] == []
    # render/plot/ only lays marks out, and thins dots by their density on the page.
    paths = [*(ROOT / "story").rglob("*.py"), *(ROOT / "render").glob("*.py")]
    assert [path.name for path in paths if any(map(is_statistic, nodes[path]))] == []


def test_only_audits_ask_for_a_family_by_name_or_class(nodes):
    """They translate other libraries' names. The rest ask what a family can do."""
    classes = {family.__name__ for family in FAMILIES.values()}

    def asks(node):
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "isinstance":
            return any(getattr(part, "id", "") in classes for part in ast.walk(node))
        return isinstance(node, ast.Compare) and (
            "family" in ast.unparse(node)
            and any(getattr(p, "value", "") in [*FAMILIES] for p in ast.walk(node))
        )

    asking = {path.relative_to(ROOT).parts[0] for path in nodes if any(map(asks, nodes[path]))}
    assert asking == {"families", "auditing"}
