"""Two streams run inference at once on one model, whose weights both only read."""

import torch
from torch_common import batch, perceptron, show, side_stream

model = perceptron()
inputs = [batch(), batch()]
streams = [side_stream(), side_stream()]
outputs = []

with torch.no_grad():
    for _ in range(5):
        for stream, values in zip(streams, inputs, strict=True):
            with torch.cuda.stream(stream):
                outputs.append(model(values))

torch.cuda.synchronize()
show("outputs", *outputs)
