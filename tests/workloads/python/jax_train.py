"""Trains a small network under jax.jit, then reads a result with a driver call of its own.

JAX picks its streams itself, so a wrong one can only come from such code beside it.
"""

import ctypes
import functools

import jax
import jax.numpy as jnp
import numpy as np
from workload import chosen_fault, show

NON_BLOCKING = 1


def loss(weights, inputs):
    hidden = inputs
    for layer in weights:
        hidden = jnp.tanh(hidden @ layer)
    return jnp.mean((hidden - inputs) ** 2)


# Autotuning picks kernels by their timing, and they round differently.
@functools.partial(jax.jit, compiler_options={"xla_gpu_autotune_level": 0})
def train_step(weights, inputs):
    gradients = jax.grad(loss)(weights, inputs)
    return [layer - 0.1 * gradient for layer, gradient in zip(weights, gradients, strict=True)]


def check(status):
    assert status == 0, f"CUDA error {status}"


def download(array, on_default_stream):
    driver = ctypes.CDLL("libcuda.so.1")
    context, stream = ctypes.c_void_p(), ctypes.c_void_p()
    check(driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0))
    check(driver.cuCtxSetCurrent(context))
    if not on_default_stream:
        check(driver.cuStreamCreate(ctypes.byref(stream), NON_BLOCKING))

    result = np.empty(array.shape, array.dtype)
    target = ctypes.c_void_p(result.ctypes.data)
    source = ctypes.c_uint64(array.block_until_ready().unsafe_buffer_pointer())
    size = ctypes.c_size_t(result.nbytes)
    # planted: wrong-stream
    check(driver.cuMemcpyDtoHAsync_v2(target, source, size, stream))
    check(driver.cuStreamSynchronize(stream))
    return result


fault = chosen_fault("wrong-stream")
assert jax.default_backend() == "gpu"
random = np.random.default_rng(1)
weights = [jax.device_put(random.standard_normal((64, 64), np.float32) / 8) for _ in range(4)]
for _ in range(20):
    weights = train_step(weights, random.standard_normal((32, 64), np.float32))

# Small integers multiply exactly in whichever kernel the autotuner picks.
integers = random.integers(8, size=(64, 64)).astype(np.float32)
show("product", np.asarray(jnp.matmul(integers, integers)))
show("weights", *jax.device_get(weights))
show("first layer", download(weights[0], on_default_stream=fault is not None))
