"""Two models of unequal size train at once, each on a stream of its own."""

import torch
from torch_common import batch, perceptron, show, side_stream, train_step

models = [perceptron(width=96, depth=2), perceptron(width=512, depth=4)]
inputs = [batch(), batch()]
streams = [side_stream(), side_stream()]

for _ in range(6):
    for stream, model, values in zip(streams, models, inputs, strict=True):
        with torch.cuda.stream(stream):
            train_step(model, values)

torch.cuda.synchronize()
for model in models:
    show("weights", *model.parameters())
