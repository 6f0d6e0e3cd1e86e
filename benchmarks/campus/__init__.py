"""Commands for the smart campus data set. Its reader is `tests.analysis.campus`."""
