"""Trains two models on two streams with the stream-ordered allocator.

The foreach kernels take a large struct whose unused slots hold pointers to freed tensors.
"""

import os

os.environ["PYTORCH_CUDA_ALLOC_CONF"] = "backend:cudaMallocAsync"

import torch
from torch_common import backward, batch, perceptron, show, side_stream

models = [perceptron(width=96, depth=2), perceptron(width=256, depth=4)]
inputs = [batch(), batch()]
streams = [side_stream(), side_stream()]

for _ in range(6):
    for stream, model, values in zip(streams, models, inputs, strict=True):
        with torch.cuda.stream(stream):
            backward(model, values)
            weights = list(model.parameters())
            with torch.no_grad():
                steps = torch._foreach_mul([weight.grad for weight in weights], -0.1)
                torch._foreach_add_(weights, steps)

torch.cuda.synchronize()
print(torch.cuda.get_allocator_backend())
for model in models:
    show("weights", *model.parameters())
