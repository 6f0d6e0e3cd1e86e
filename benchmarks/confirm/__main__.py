"""Apart from the jobs, which the sandbox could not import from `__main__`."""

from . import main

main()
