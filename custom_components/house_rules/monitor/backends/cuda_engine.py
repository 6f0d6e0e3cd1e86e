"""Runs kernels on an NVIDIA GPU, through CuPy. The GEAS paper calls this GAIN.

The columns live on the device, and only what has been written since is uploaded.
Threads claim places for their results with an atomic counter, so that only the
results themselves come back.
"""

from typing import Any

import cupy
import numpy as np

from ..plan import Plan
from .columns import Array, KernelInput, Slots
from .cuda_source import OPTIONS, CudaKernels
from .kernel_builder import KernelBuilder
from .kernel_layout import SIZES

_BLOCK = 256
#: Enough threads to keep the largest device busy.
_THREADS = 1 << 20
_FEW_RESULTS = 1024
#: Copying everything is quicker unless fewer than one place in this many has changed.
_SPARSE = 16


class CudaEngine:
    """An engine that runs one plan's kernels on a GPU, on a copy of the columns."""

    def __init__(self, plan: Plan, _kernel_builder: KernelBuilder) -> None:
        self.kernels = CudaKernels(plan)
        self._kernel = cupy.RawKernel(self.kernels.source, "run", options=OPTIONS)
        self._kernel.compile()  # CuPy keeps its own cache on disk.
        self._out = cupy.empty(1 << 16, np.int32)
        self._host: Array | None = None
        self._device: Any = None
        self._version = 0

    @staticmethod
    def probe() -> None:
        """Raise an error if there is no GPU to use."""
        if not cupy.cuda.runtime.getDeviceCount():
            raise RuntimeError("there is no CUDA device")

    def search(self, number: int, seeds: Slots, columns: KernelInput) -> Slots:
        """Run a search, and return the slots of its results, one after another."""
        self._upload(columns)
        search, lanes = self.kernels.searches[number], 1
        if search.widest:
            rows = int(columns.array[SIZES, search.widest.number])
            lanes = max(1, min(rows, _THREADS // len(seeds)))
        items, slots = len(seeds) * lanes, cupy.asarray(seeds.astype(np.int32))

        def launch(out: Any) -> None:
            scalars = number, columns.array.shape[1], items, lanes, out.size
            arguments = self._device, slots, out, *map(np.int32, scalars)
            self._kernel((-(-items // _BLOCK),), (_BLOCK,), arguments)

        if not search.matches:
            launch(flags := cupy.zeros(columns.array.shape[1], np.int32))
            return np.flatnonzero(cupy.asnumpy(flags))
        while True:
            self._out[:1].fill(0)
            launch(self._out)
            # Most searches have few results, which come back together with the count.
            out = cupy.asnumpy(self._out[:_FEW_RESULTS])
            end = 1 + int(out[0]) * len(search.reports)
            if end <= self._out.size:
                out = out if end <= len(out) else cupy.asnumpy(self._out[:end])
                return np.array(out[1:end], np.int64)
            self._out = cupy.empty(2 * end, np.int32)

    def _upload(self, columns: KernelInput) -> None:
        """Bring the device's copy up to date, by whole places if few have changed."""
        array, behind = columns.array, columns.version - self._version
        self._version = columns.version
        if array is self._host and not behind:
            return
        if array is self._host and behind == 1:
            places = np.concatenate(columns.written)
            if len(places) * _SPARSE < array.shape[1]:
                self._device[:, cupy.asarray(places)] = cupy.asarray(array[:, places])
                return
        self._host, self._device = array, cupy.array(array)
