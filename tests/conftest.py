import logging

# Makes `custom_components` ours before the test plugin mounts its own.
import custom_components.house_rules  # noqa: F401

# The plugin has the recorder's thread print its queries, even between tests.
logging.getLogger("sqlalchemy.engine").setLevel(logging.WARNING)
