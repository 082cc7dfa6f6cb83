"""CuPy on two streams joined by an event: ufuncs, a raw kernel, a product and an FFT."""

import cupy
import numpy as np
from workload import chosen_fault, show

SIZE = 256

fault = chosen_fault("wrong-stream")
clamp = cupy.RawKernel(
    """extern "C" __global__ void clamp(float *values) {
        float *value = &values[blockIdx.x * blockDim.x + threadIdx.x];
        *value = fminf(*value, 1.0f);
    }""",
    "clamp",
)
random = np.random.default_rng(1)
producer = cupy.cuda.Stream(non_blocking=True)
consumer = cupy.cuda.Stream(non_blocking=True)

for _ in range(3):
    with producer:
        matrix = cupy.asarray(random.standard_normal((SIZE, SIZE), dtype=np.float32))
        clamp((SIZE,), (SIZE,), (matrix,))
        product = matrix @ matrix
        ready = producer.record()
    with consumer:
        consumer.wait_event(ready)
        spectrum = cupy.fft.rfft(product + 1)
        show("spectrum", spectrum.get())

if fault:
    # planted: wrong-stream
    product += 1
cupy.cuda.Device().synchronize()
