"""Prints the errors of the Hessian-vector products in a library made from fit.c or fit.f90, as JSON."""

import ctypes
import json
import math
import random
import sys

N = 9
library, second = ctypes.CDLL(sys.argv[1]), sys.argv[2]
is_fortran = hasattr(library, "f_")


def call(name, *arrays):
    size = ctypes.c_int(N)
    buffers = [(ctypes.c_double * len(array))(*array) for array in arrays]
    library[name + "_" * is_fortran](ctypes.byref(size) if is_fortran else size, *buffers)
    return [list(buffer) for buffer in buffers]


def dot(a, b):
    return math.fsum(p * q for p, q in zip(a, b, strict=True))


def gradient(x, wanted):
    if second.startswith("f_b"):
        return call("f_b", x, [0] * N, wanted, [0], [1])[1]
    return [call("f_d", x, [i == k for i in range(N)], wanted, [0], [0])[4][0] for k in range(N)]


def product(x, wanted, v):
    if second == "f_b_d":
        return call(second, x, v, [0] * N, [7] * N, wanted, [0], [1])[3]
    if second == "f_b_dv":
        wide = [value for element in v for value in (0, 1, element)]
        return call(second, x, wide, [0] * N, [7] * 3 * N, wanted, [0], [1])[3][2::3]
    return call(second, x, [0] * N, v, wanted, [0], [0], [1])[1]


def errors(x, wanted):
    step = 1e-6
    v, w = ([random.uniform(-1, 1) for _ in range(N)] for _ in range(2))
    hv, hw = product(x, wanted, v), product(x, wanted, w)
    ahead, behind = (gradient([a + s * b for a, b in zip(x, v, strict=True)], wanted) for s in (step, -step))
    differences = [(a - b) / (2 * step) for a, b in zip(ahead, behind, strict=True)]
    size = math.hypot(*differences)
    return {"symmetry": abs(dot(hv, w) - dot(hw, v)) / size, "differences": math.dist(hv, differences) / size}


random.seed(1)
point = [random.uniform(0.5, 1.5) for _ in range(N)]
perfect = call("model", point, [0] * N)[1]
print(json.dumps({"misfit": errors(point, [1] * N), "perfect fit": errors(point, perfect)}))
