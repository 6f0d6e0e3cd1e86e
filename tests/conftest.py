"""Makes `custom_components` ours before the test plugin mounts its own."""

import custom_components.house_rules  # noqa: F401
