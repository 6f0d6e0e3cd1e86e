"""Lets `python -m house_rules.cli` stand in for the installed command."""

import sys

from . import main

sys.exit(main())
