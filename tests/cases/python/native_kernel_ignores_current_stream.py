# what: Array code runs on a non-blocking current stream, but the package's own compiled kernel
# always goes to stream 0.
# kind: race
# severity: warning
# culprit: fill_integrals
# needs: cupy
import cupy
import numpy
from case import BACKLOG, want_bug

bug, N = want_bug(), 128
native = cupy.RawModule(
    code=r"""
extern "C" __global__ void backlog(long long cycles) {
  for (long long t = clock64(); clock64() - t < cycles;) {}
}
extern "C" __global__ void integrals(double* out, const double* exponents, int n) {
  out[blockIdx.x * n + threadIdx.x] += exponents[blockIdx.x] * exponents[threadIdx.x];
}"""
)
backlog, integrals = native.get_function("backlog"), native.get_function("integrals")


def fill_integrals(exponents):
    out = cupy.zeros((N, N))
    stream = cupy.cuda.Stream.null if bug else cupy.cuda.get_current_stream()
    with stream:
        integrals((N,), (N,), (out, exponents, numpy.int32(N)))
    return out


def energy(scale):
    backlog((1,), (1,), (numpy.int64(BACKLOG),))
    exponents = cupy.full(N, 0.5) * scale
    density = cupy.ones((N, N))
    return float((fill_integrals(exponents) * density).sum())


with cupy.cuda.Stream(non_blocking=True):
    wrong = sum(energy(2.0 * cycle) != (N * cycle) ** 2 for cycle in range(1, 5))
cupy.cuda.Device().synchronize()
print(f"wrong cycles {wrong}, want 0")
