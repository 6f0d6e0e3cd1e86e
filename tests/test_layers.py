"""Which package may import which."""

import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "custom_components" / "house_rules"
#: What the sandbox borrows from the layer above it.
BORROWED = (
    "ours.runtime.child.",
    "ours.runtime.parcels.",
    "ours.runtime.opaque.",
    "ours.runtime.variables.",
    "ours.runtime.acting.guard.",
    "ours.runtime.conduct.observer.",
)


def imports(path):
    package = ".".join(["ours", *path.relative_to(SOURCE).parts[:-1]])
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize(
    ("package", "ours"),
    [
        ("logic", set()),
        ("monitor", {"logic"}),
        ("analysis", {"logic"}),
        ("home", {"logic", "monitor", "analysis", "const"}),
        ("sandbox", {"logic", "monitor", "analysis", "home", "const"}),
        ("runtime", {"logic", "monitor", "analysis", "home", "sandbox", "const"}),
        ("cli", {"logic", "monitor", "analysis", "home", "sandbox", "const"}),
    ],
)
def test_imports_go_one_way(package, ours):
    names = {n for path in (SOURCE / package).rglob("*.py") for n in imports(path)}
    if package == "sandbox":
        names = {name for name in names if not name.startswith(BORROWED)}
    assert {n.split(".")[1] for n in names if n.startswith("ours.")} <= {package, *ours}
    if package in ("logic", "monitor", "analysis"):
        assert not [name for name in names if name.startswith("homeassistant")]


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
