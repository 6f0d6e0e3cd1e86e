"""Plans as kernels over columns of numbers, for NumPy, Numba (Con-C) and CUDA (GAIN).

`layout` says where each number is, and `columns` keeps them. `expressions` writes
tests on them, and `loops` whole kernels. Each engine runs one kind of kernel.
Nothing here is imported until a policy needs it.
"""
