"""An analysis worker that goes wrong on request."""

import os
import signal
import time
from pathlib import Path

from custom_components.house_rules.runtime.conflicts.analysis_worker import (
    AnalysisWorker,
)

FAULTS = {
    "crash": lambda: os.kill(os.getpid(), signal.SIGSEGV),
    "kill": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "hang": lambda: time.sleep(600),
    "raise": lambda: 1 / 0,
}


class Fragile(AnalysisWorker):
    """Fails as the file `fault` in the configuration folder says, and deletes it.

    The file `late_fault` does the same after the first partial answer.
    """

    def __call__(self, request, tell):
        def fail(name):
            if (path := Path(request.configuration.folder, name)).exists():
                fault = FAULTS[path.read_text()]
                path.unlink()
                fault()

        def tell_and_fail(payload):
            tell(payload)
            fail("late_fault")

        fail("fault")
        return super().__call__(request, tell_and_fail)
