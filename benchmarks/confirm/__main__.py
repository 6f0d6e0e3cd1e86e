"""The entry point. The jobs are elsewhere, as the sandbox cannot import `__main__`."""

from . import main

main()
