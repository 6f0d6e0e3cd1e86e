"""Workers for a child process that start at once: they need no Home Assistant."""

import os
import sys

from custom_components.house_rules.analysis.report.findings import Report
from custom_components.house_rules.worker.delta_pickle import Payload


class Echo:
    """Answers with the question, and with which of its items it has met before."""

    def __init__(self):
        self.met = []

    def __call__(self, items, _tell):
        print("noise")  # noqa: T201
        again = [any(item is other for other in self.met) for item in items]
        self.met = items
        return Payload((items, again))


class Inside:
    def __call__(self, _question, _tell):
        return Payload((sys.path, os.nice(0), [*sys.modules]))


class Busy:
    """Says that it has begun, and never lets go of the GIL."""

    def __call__(self, _question, _tell):
        print(os.getpid(), flush=True)  # noqa: T201
        return Payload(sum(range(10**13)))


class Idle:
    def __call__(self, _job, _tell):
        return Payload(Report())
