"""As much of CuPy as the CUDA engine uses, on the processor.

The very same kernel source is compiled as C++, and its threads run one by one.
"""

import ctypes
import subprocess
import tempfile
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np

array, asarray, asnumpy = np.array, np.array, np.array
empty, zeros, flatnonzero = np.empty, np.zeros, np.flatnonzero
cuda = SimpleNamespace(runtime=SimpleNamespace(getDeviceCount=lambda: 1))

PRELUDE = """
#define __device__ static inline
#define __global__
#define fabs __builtin_fabs
#define sqrt __builtin_sqrt
static struct { int x; } blockIdx, blockDim, threadIdx;
static int atomicAdd(int* counter, int more) { return (*counter += more) - more; }
static double __longlong_as_double(long long bits) {
    double value;
    __builtin_memcpy(&value, &bits, sizeof value);
    return value;
}
"""
# Backwards, so that nothing can come to depend on the order of threads.
LAUNCH = """
extern "C" void launch(
    int blocks, int threads, double* d, int* seeds, int* out,
    int a, int b, int c, int e, int f
) {
    blockDim.x = threads;
    for (blockIdx.x = blocks - 1; blockIdx.x >= 0; blockIdx.x--)
        for (threadIdx.x = threads - 1; threadIdx.x >= 0; threadIdx.x--)
            run(d, seeds, out, a, b, c, e, f);
}
"""


@cache
def build(source):
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "kernel.so")
        command = ["c++", "-xc++", "-shared", "-fPIC", "-ffp-contract=off", "-"]
        program = PRELUDE + source + LAUNCH
        subprocess.run([*command, "-o", library], input=program, text=True, check=True)
        return ctypes.CDLL(str(library))


class RawKernel:
    def __init__(self, source, name, options):
        assert (name, options) == ("run", ("--fmad=false",))
        self.source = source

    def compile(self):
        build(self.source)

    def __call__(self, grid, block, arguments):
        kinds = [argument.dtype for argument in arguments]
        assert kinds == [np.float64] + [np.int32] * 7
        assert all(argument.flags.c_contiguous for argument in arguments)
        values = [
            ctypes.c_void_p(each.ctypes.data) if each.ndim else int(each)
            for each in arguments
        ]
        build(self.source).launch(*grid, *block, *values)
