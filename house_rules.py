"""The integration's packages, importable without Home Assistant.

Importing `custom_components.house_rules.monitor` first runs the integration's
`__init__`, which imports Home Assistant. `house_rules.monitor` is the same code
without that step, and is what the wheel installs. Use one spelling per process: each
loads its own copy.
"""

from pathlib import Path

__path__ = [str(Path(__file__).parent / "custom_components" / "house_rules")]
