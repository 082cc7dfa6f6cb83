"""A JAX loop of uploads, small computations and downloads, with several in flight at once."""

from collections import deque

import jax
import numpy as np
from workload import show

IN_FLIGHT = 4

assert jax.default_backend() == "gpu"
double = jax.jit(lambda values: values * 2 + 1)
random = np.random.default_rng(1)
pending = deque()
results = []

for step in range(200):
    elements = 1 << (8 if step % 2 else 16)
    result = double(jax.device_put(random.standard_normal(elements, np.float32)))
    result.copy_to_host_async()
    pending.append(result)
    if len(pending) > IN_FLIGHT:
        results.append(np.array(pending.popleft()))

show("results", *results, *jax.device_get(list(pending)))
