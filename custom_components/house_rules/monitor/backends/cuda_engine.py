"""Runs kernels on an NVIDIA GPU, through CuPy. The GEAS paper calls this GAIN.

The columns live on the device, and only what has been written since is uploaded.
Threads claim places for their results with an atomic counter, so that only the
results themselves come back.
"""

from collections.abc import Sequence
from typing import Any

import cupy
import numpy as np

from ..plan import Plan
from .columns import Array, Columns
from .cuda_source import OPTIONS, CudaKernels
from .kernel_builder import KernelBuilder

_BLOCK = 256
#: Enough threads to keep the largest device busy.
_THREADS = 1 << 20


class CudaEngine:
    """An engine that runs one plan's kernels on a GPU, on a copy of the columns."""

    def __init__(self, plan: Plan, _kernel_builder: KernelBuilder) -> None:
        self.kernels = CudaKernels(plan)
        self._kernel = cupy.RawKernel(self.kernels.source, "run", options=OPTIONS)
        self._kernel.compile()  # CuPy keeps its own cache on disk.
        self._out = cupy.empty(1 << 16, np.int32)
        self._host: Array | None = None
        self._device: Any = None

    @staticmethod
    def probe() -> None:
        """Raise an error if there is no GPU to use."""
        if not cupy.cuda.runtime.getDeviceCount():
            raise RuntimeError("there is no CUDA device")

    def search(self, number: int, seeds: Sequence[int], columns: Columns) -> list[int]:
        """Run a search, and return the slots of its results, one after another."""
        self._upload(columns)
        search, lanes = self.kernels.searches[number], 1
        if search.widest:
            rows = len(columns.slots[search.widest.number].rows)
            lanes = max(1, min(rows, _THREADS // len(seeds)))
        items, slots = len(seeds) * lanes, cupy.asarray(np.array(seeds, np.int32))

        def launch(out: Any) -> None:
            scalars = number, columns.array.shape[1], items, lanes, out.size
            arguments = self._device, slots, out, *map(np.int32, scalars)
            self._kernel((-(-items // _BLOCK),), (_BLOCK,), arguments)

        if not search.matches:
            launch(flags := cupy.zeros(columns.array.shape[1], np.int32))
            return _download(cupy.flatnonzero(flags))
        while True:
            self._out[:1].fill(0)
            launch(self._out)
            end = 1 + _download(self._out[:1])[0] * len(search.reports)
            if end <= self._out.size:
                return _download(self._out[1:end])
            self._out = cupy.empty(2 * end, np.int32)

    def _upload(self, columns: Columns) -> None:
        if columns.array is not self._host:  # It is new, or it has grown.
            self._host, self._device = columns.array, cupy.array(columns.array)
        elif columns.written:
            places = np.ravel_multi_index(
                np.transpose(columns.written), self._host.shape
            )
            values = self._host.ravel()[places]
            self._device.ravel()[cupy.asarray(places)] = cupy.asarray(values)
        columns.written = []


def _download(array: Any) -> list[int]:
    numbers: list[int] = cupy.asnumpy(array).tolist()
    return numbers
