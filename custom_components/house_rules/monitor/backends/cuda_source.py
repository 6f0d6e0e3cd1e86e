"""A plan's kernels in CUDA C. Writing them needs neither CuPy nor a GPU."""

from .kernel_loops import LoopKernels

# A fused multiply and add rounds once where Python rounds twice.
OPTIONS = ("--fmad=false",)

_PROGRAM = """\
#define UNKNOWN __longlong_as_double(0x7ff8000000000000LL)

__device__ double divide(double a, double b) {{ return b != 0 ? a / b : UNKNOWN; }}
__device__ double least(double a, double b) {{ return a < b || a != a ? a : b; }}
__device__ double greatest(double a, double b) {{ return a > b || a != a ? a : b; }}
__device__ double only_finite(double a) {{ return a - a == 0 ? a : UNKNOWN; }}
__device__ double square(double a) {{ return a * a; }}

{functions}

extern "C" __global__ void run(
    double* d, const int* seeds, int* out,
    int search, int width, int items, int lanes, int room
) {{
    int item = blockIdx.x * blockDim.x + threadIdx.x;
    if (item >= items) return;
    // Neighbouring threads take neighbouring lanes, and so read neighbouring slots.
    int seed = seeds[item / lanes], lane = item % lanes;
{dispatch}}}
"""
_DISPATCH = (
    "    if (search == {0}) search{0}(d, width, seed, lane, lanes, out, room);\n"
)


class CudaKernels(LoopKernels):
    """The source of a kernel called `run`."""

    syntax = {  # noqa: RUF012
        "true": "true",
        "nan": "UNKNOWN",
        "and": "({} && {})",
        "or": "({} || {})",
        "not": "(!{})",
        "if": "({} ? {} : {})",
        "/": "divide({}, {})",
        "abs": "fabs({})",
        "min": "least({}, {})",
        "max": "greatest({}, {})",
        "square": "square({})",
        "root": "sqrt({})",
        "finite": "only_finite({})",
        "whole": "(int)({})",
        "at": "d[{}LL * width + {}]",
        "float": "double {} = {};",
        "int": "int {} = {};",
        "set": "{} = {};",
        "return": "return {};",
        "claim": "long long at = atomicAdd(out, 1);",
        "when": "if ({}) {{",
        "while": "while ({}) {{",
        "for": "for (int {0} = {1}, end{0} = {2}; {0} < end{0}; {0} += {3}) {{",
        "function": "__device__ {} {}({}) {{",
        "end": "\n}}",
        "array": "double* d, int width",
        "array argument": "d, width",
        "slot": "int {}",
        "search parameters": (
            "double* d, int width, int seed, int lane, int lanes, int* out, int room"
        ),
    }

    @property
    def source(self) -> str:
        """The whole program."""
        dispatch = "".join(map(_DISPATCH.format, range(len(self.searches))))
        return _PROGRAM.format(functions=self.functions, dispatch=dispatch)
