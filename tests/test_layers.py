"""Which package may import which."""

import ast
import subprocess
import sys
from collections import defaultdict
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from itertools import takewhile
from operator import eq
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "custom_components" / "house_rules"
#: Each package may import only those before it.
LAYERS = [
    *("const", "logic", "monitor", "analysis", "model", "compiler", "loaders", "check"),
    *("bridge", "report", "history", "worker", "sandbox", "scenarios", "runtime"),
    *("config", "api", "cli"),
]
MODULES = {
    ".".join(path.relative_to(SOURCE).with_suffix("").parts): path
    for path in SOURCE.rglob("*.py")
}


def imports(path, root=SOURCE):
    package = ".".join(["ours", *path.relative_to(root).parts[:-1]])
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def imported_by(package):
    return {name for path in (SOURCE / package).rglob("*.py") for name in imports(path)}


def ours(names):
    return {name.split(".")[1] for name in names if name.startswith("ours.")}


def test_every_package_has_a_layer():
    assert {name.split(".")[0] for name in MODULES if "." in name} < {*LAYERS}


@pytest.mark.parametrize("package", [p for p in LAYERS if (SOURCE / p).is_dir()])
def test_imports_go_one_way(package):
    assert ours(imported_by(package)) <= {*LAYERS[: LAYERS.index(package) + 1]}


def test_they_do_so_inside_each_package_too():
    """The files and folders of one folder form no cycle."""
    graph = defaultdict(set)
    for module, path in MODULES.items():
        own = module.split(".")
        for name in imports(path):
            root, *other = name.split(".")
            shared = len([*takewhile(bool, map(eq, own, other, strict=False))])
            if root == "ours" and shared < min(len(own), len(other)):
                graph[tuple(own[: shared + 1])].add(tuple(other[: shared + 1]))
    assert len([*TopologicalSorter(graph).static_order()]) > len(LAYERS)


def test_the_cores_and_the_command_stand_alone():
    for package in ("logic", "monitor", "analysis"):
        names = imported_by(package)
        assert ours(names) <= {"logic", package}
        assert not [name for name in names if name.startswith("homeassistant")]
    assert ours(imported_by("cli")).isdisjoint({"runtime", "config", "api"})


def test_tests_import_nothing_from_benchmarks():
    assert not [
        (path.relative_to(ROOT), name)
        for path in (ROOT / "tests").rglob("*.py")
        for name in imports(path, ROOT)
        if name.partition(".")[0] == "benchmarks"
    ]


def test_the_monitor_needs_neither_home_assistant_nor_a_new_python():
    for package in ("logic", "monitor"):
        for path in (SOURCE / package).rglob("*.py"):
            ast.parse(path.read_text(), feature_version=(3, 12))
    # With -S, no installed package can be imported.
    load = "import house_rules.monitor.engine"
    subprocess.run([sys.executable, "-S", "-c", load], cwd=ROOT, check=True)


def test_automations_can_load_our_triggers_before_the_requirements_are_installed():
    load = (
        "import sys; sys.modules['pysat'] = sys.modules['z3'] = None; "
        "import homeassistant; "
        "from custom_components.house_rules import condition, trigger"
    )
    subprocess.run([sys.executable, "-c", load], cwd=ROOT, check=True)
