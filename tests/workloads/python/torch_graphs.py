"""Captures a training step and a forked computation in CUDA graphs, and replays them."""

import torch
from torch_common import batch, perceptron, show, side_stream, train_step

model = perceptron()
inputs = batch()

warm_up = side_stream()
with torch.cuda.stream(warm_up):
    for _ in range(2):
        train_step(model, inputs)
torch.cuda.current_stream().wait_stream(warm_up)

training = torch.cuda.CUDAGraph()
with torch.cuda.graph(training):
    train_step(model, inputs)

forked = torch.cuda.CUDAGraph()
with torch.cuda.graph(forked):
    branch = side_stream()
    with torch.cuda.stream(branch):
        sines = inputs.sin()
    cosines = inputs.cos()
    torch.cuda.current_stream().wait_stream(branch)
    products = sines * cosines

for _ in range(5):
    inputs.copy_(batch())
    training.replay()
    forked.replay()

graphed = torch.cuda.make_graphed_callables(perceptron(), (batch(),))
for _ in range(3):
    train_step(graphed, batch())

show("graphed", *graphed.parameters())
show("weights", *model.parameters())
show("products", products)
