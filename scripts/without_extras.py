"""A pytest plugin that hides the packages which Home Assistant OS does not have."""

import sys

# Importing a name that is None here raises ModuleNotFoundError.
sys.modules.update(dict.fromkeys(("z3", "numba", "cupy", "pyarrow")))  # type: ignore[arg-type]
